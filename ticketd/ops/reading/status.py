"""Who waits for whom, in every active order."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ticketd.channel import notices, stall_flags
from ticketd.ops import remote
from ticketd.ops.reading.inbox import committed_open, lapsed_leases
from ticketd.protocol import chain, transitions, views
from ticketd.protocol.model import FINISHED, Order, State, Status, standard_status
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
        return (
            max(0, int((now - aware(self.since, now)).total_seconds()))
            if self.since
            else None
        )

    def left(self, now: datetime) -> int | None:
        return max(0, int((self.due - now).total_seconds())) if self.due else None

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
    lapsed, needs = lapsed_leases(home) if live else set(), stall_flags.current(home)
    found = []
    for row in (row for row in rows if row.heading):
        waits = []
        if standard_status(row.heading["status"]) not in FINISHED:
            waits += (
                [Wait("worker", "user", text=needs[row.id])] if row.id in needs else []
            )
            order, in_head = live.get(row.name, (None, None))
            if order:
                waits += _questions(
                    order, in_head, Situation(home.now(), row.checkout.config), lapsed
                )
                waits += _chains(order)
            waits += _next_worker(row, order)
        found.append(Standing(row.heading, tuple(waits)))
    found.sort(
        key=lambda each: min(
            (_TURNS.index(wait.on) for wait in each.waits), default=len(_TURNS)
        )
    )
    return Board(found, [*warnings, *problems(rows), *notices.trouble(home)])


def _questions(
    order: Order, in_head: Order | None, at: Situation, lapsed: set[tuple[str, int]]
) -> Iterator[Wait]:
    committed = committed_open(order, in_head)
    for each in order.questions:
        if each.answer and each.undelivered:
            note = (
                f"revision {each.answer.revision} not delivered"
                if each.answer.revision > 1
                else "not delivered"
            )
            yield Wait(
                "answer",
                "worker",
                each.ref,
                views.sentence(each.answer),
                each.answer.at,
                notes=(note,),
            )
        elif not each.settled:
            gone = (order.id, each.number) in lapsed
            notes = {
                "not committed": each not in committed,
                "conflict": each.state == State.CONFLICT,
                "does not block": not each.blocks,
                "lease lapsed": gone,
            }
            running = order.status == Status.IN_PROGRESS
            yield Wait(
                "worker" if running else "order",
                (
                    "worker"
                    if each not in committed
                    else "user"
                    if each.user_only
                    else "tower"
                ),
                each.ref,
                each.asked.text,
                each.asked.asked_at,
                (
                    transitions.deadline(order, each, at)
                    if running and (each.deadline or at.timeout(order))
                    else None
                ),
                tuple(note for note, holds in notes.items() if holds),
                gone,
            )


def _chains(order: Order) -> Iterator[Wait]:
    for state in chain.progress(order):
        if state.state == chain.Stage.HELD:
            since = next(
                (each.answer.at for each in state.holds.values() if each.answer), None
            )
            on, note = (
                ("worker", "held for a smaller set")
                if state.narrowing
                else ("user", "held")
            )
            resume = f"ticketd resume {order.id} {state.chain.ref}"
            yield Wait(
                "chain",
                on,
                state.chain.ref,
                state.chain.text,
                since,
                notes=(f"{note}: {resume}",),
            )


def _next_worker(row: Row, order: Order | None) -> Iterator[Wait]:
    if standard_status(row.heading["status"]) in (Status.PENDING, Status.URGENT):
        yield Wait("order", "worker", text=f"ticketd start {row.id}")
    elif standard_status(row.heading["status"]) == Status.BLOCKED and not (
        order and transitions.holding_up(order)
    ):
        on = (
            "user"
            if 0 < row.checkout.config.max_retries <= row.heading["renew_count"]
            else "tower"
        )
        yield Wait("order", on, text=f"ticketd renew {row.id} --by {on}")
