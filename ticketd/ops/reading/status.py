"""Who waits for whom, in every active order."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ticketd.channel import notices, stall_flags
from ticketd.ops import remote
from ticketd.ops.reading.inbox import lapsed_leases
from ticketd.protocol import chain, transitions, views
from ticketd.protocol.model import (
    FINISHED,
    Answer,
    Order,
    Question,
    State,
    Status,
    standard_status,
)
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import aware
from ticketd.store.home import Home
from ticketd.store.listing import Listing, Row, problems, with_committed

_TURNS = ("user", "tower", "worker")


@dataclass(frozen=True)
class Wait:
    who: str  # worker, answer, chain or order
    on: str  # user, tower or worker
    ref: str | None = None
    text: str = ""
    since: datetime | None = None
    due: datetime | None = None
    notes: tuple[str, ...] = ()
    lapsed: bool = False

    def waited(self, now: datetime) -> int | None:
        if self.since is None:
            return None
        return max(0, int((now - aware(self.since, now)).total_seconds()))

    def left(self, now: datetime) -> int | None:
        if self.due is None:
            return None
        return max(0, int((self.due - now).total_seconds()))

    def to_json(self, now: datetime) -> views.Json:
        return {
            "who": self.who,
            "waits_for": self.on,
            "ref": self.ref,
            "text": self.text,
            "since": views.time(self.since),
            "waited_seconds": self.waited(now),
            "deadline": views.time(self.due),
            "seconds_left": self.left(now),
            "lapsed": self.lapsed,
            "notes": list(self.notes),
        }


@dataclass(frozen=True)
class Standing:
    heading: views.Json
    waits: tuple[Wait, ...]

    @property
    def finished(self) -> bool:
        return standard_status(self.heading["status"]) in FINISHED

    def to_json(self, now: datetime) -> views.Json:
        return self.heading | {"waits": [each.to_json(now) for each in self.waits]}


@dataclass(frozen=True)
class Board:
    orders: list[Standing]  # Those that wait for the user first.
    warnings: list[str]


def board(home: Home, listing: Listing | None = None) -> Board:
    """A caller that asks again and again passes its `listing`."""
    warnings = remote.refresh(home, now=listing is None)
    rows = (listing or Listing(home)).rows(home)
    live = {
        row.name: (order, in_head)
        for row, order, in_head in with_committed(row for row in rows if row.live)
    }
    lapsed = lapsed_leases(home) if live else set()
    stalls = stall_flags.current(home)
    found = []
    for row in rows:
        if not row.heading:
            continue
        waits = []
        if standard_status(row.heading["status"]) not in FINISHED:
            if row.id in stalls:
                waits.append(Wait("worker", "user", text=stalls[row.id]))
            order, in_head = live.get(row.name, (None, None))
            if order:
                at = Situation(home.now(), row.checkout.config)
                waits += _questions(order, in_head, at, lapsed)
                waits += _chains(order)
            waits += _next_worker(row, order)
        found.append(Standing(row.heading, tuple(waits)))
    found.sort(key=_first_turn)
    warnings += [*problems(rows), *notices.trouble(home), *home.settings.warnings]
    return Board(found, warnings)


def _first_turn(standing: Standing) -> int:
    turns = [_TURNS.index(wait.on) for wait in standing.waits]
    return min(turns, default=len(_TURNS))


def _questions(
    order: Order, in_head: Order | None, at: Situation, lapsed: set[tuple[str, int]]
) -> Iterator[Wait]:
    committed = transitions.committed_open(order, in_head)
    for question in order.questions:
        if question.answer and question.undelivered:
            yield _undelivered(question.ref, question.answer)
        elif not question.settled:
            has_lapsed = (order.id, question.number) in lapsed
            yield _unanswered(order, question, at, question in committed, has_lapsed)


def _undelivered(ref: str, answer: Answer) -> Wait:
    note = "not delivered"
    if answer.revision > 1:
        note = f"revision {answer.revision} not delivered"
    text = views.sentence(answer)
    return Wait("answer", "worker", ref, text, answer.at, notes=(note,))


def _unanswered(
    order: Order, question: Question, at: Situation, committed: bool, lapsed: bool
) -> Wait:
    if not committed:
        on = "worker"
    elif question.user_only:
        on = "user"
    else:
        on = "tower"
    running = order.status == Status.IN_PROGRESS
    due = None
    if running and (question.deadline or at.timeout(order)):
        due = transitions.deadline(order, question, at)
    notes = {
        "not committed": not committed,
        "conflict": question.state == State.CONFLICT,
        "does not block": not question.blocks,
        "lease lapsed": lapsed,
    }
    return Wait(
        who="worker" if running else "order",
        on=on,
        ref=question.ref,
        text=question.asked.text,
        since=question.asked.asked_at,
        due=due,
        notes=tuple(note for note, holds in notes.items() if holds),
        lapsed=lapsed,
    )


def _chains(order: Order) -> Iterator[Wait]:
    for state in chain.progress(order):
        if state.state != chain.Stage.HELD:
            continue
        times = (step.answer.at for step in state.holds.values() if step.answer)
        on, why = "user", "held"
        if state.narrowing:
            on, why = "worker", "held for a smaller set"
        ref, text = state.chain.ref, state.chain.text
        note = f"{why}: ticketd resume {order.id} {ref}"
        yield Wait("chain", on, ref, text, next(times, None), notes=(note,))


def _next_worker(row: Row, order: Order | None) -> Iterator[Wait]:
    status = standard_status(row.heading["status"])
    held_up = order is not None and transitions.holding_up(order)
    if status in (Status.PENDING, Status.URGENT):
        yield Wait("order", "worker", text=f"ticketd start {row.id}")
    elif status == Status.BLOCKED and not held_up:
        at_limit = 0 < row.checkout.config.max_retries <= row.heading["renew_count"]
        on = "user" if at_limit else "tower"
        yield Wait("order", on, text=f"ticketd renew {row.id} --by {on}")
