"""Who waits for whom, in every active order."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from ticketd.channel import notices
from ticketd.ops import remote
from ticketd.ops.reading.inbox import lapsed_leases
from ticketd.ops.sessions import going_on
from ticketd.overview.accounts import Accounts, OrderAccount
from ticketd.protocol import chain, messages, views
from ticketd.protocol.model import (
    FINISHED,
    Answer,
    Order,
    Question,
    State,
    Status,
    standard_status,
)
from ticketd.protocol.moves import deadlines
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.accounting import Activity
from ticketd.protocol.runs.results import Result
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import aware
from ticketd.store.home.home import Home
from ticketd.store.listing import problems
from ticketd.store.orders import Listing, Row

_TURNS = ("user", "tower", "worker")


class Wait(Struct, frozen=True):
    who: str  # worker, answer, message, chain or order
    on: str  # user, tower or worker
    ref: str | None = None
    text: str = ""
    since: datetime | None = None
    due: datetime | None = None
    notes: tuple[str, ...] = ()
    lapsed: bool = False
    command: str | None = None  # Running it ends the wait.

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
            "text": self.text or self.command or "",
            "since": views.time(self.since),
            "waited_seconds": self.waited(now),
            "deadline": views.time(self.due),
            "seconds_left": self.left(now),
            "lapsed": self.lapsed,
            "notes": list(self.notes),
            "command": self.command,
        }


class OrderStanding(Struct, frozen=True):
    heading: views.Json
    account: OrderAccount
    finished: bool  # Under `work`, DONE is not finished until it is checked.
    waits: tuple[Wait, ...] = ()
    result: Result | None = None

    def to_json(self, now: datetime) -> views.Json:
        return self.heading | {
            "worker": self.account.worker_json(),
            "result": self.result.to_json() if self.result else None,
            "transcript": self.account.transcript,
            "waits": [each.to_json(now) for each in self.waits],
        }


class StatusBoard(Struct, frozen=True):
    orders: list[OrderStanding]  # Those that wait for the user first.
    warnings: list[str]


def board(home: Home, listing: Listing | None = None) -> StatusBoard:
    """A caller that asks again and again passes its `listing`."""
    warnings = remote.refresh(home, now=listing is None)
    listing = listing or Listing(home)
    rows = listing.rows(home)
    accounts = Accounts(home, listing, rows)
    lapsed = set()
    if any(row.live for row in rows):
        lapsed = lapsed_leases(home)
    others = going_on.other_machines(home)
    found = [
        _standing(home, row, accounts, lapsed, others) for row in rows if row.heading
    ]
    found.sort(key=_first_turn)
    trouble = notices.trouble(home, expects_replies=any(row.live for row in rows))
    warnings += [*problems(rows), *trouble, *home.settings.warnings]
    return StatusBoard(found, warnings)


def _standing(
    home: Home,
    row: Row,
    accounts: Accounts,
    lapsed: set[tuple[str, int]],
    others: list[str],
) -> OrderStanding:
    account, result = accounts.of(row), accounts.result(row)
    if standard_status(row.heading["status"]) in FINISHED and not row.in_hand:
        assumed = tuple(_assumptions(home, row)) if row.live else ()
        return OrderStanding(row.heading, account, True, assumed, result)
    waits = list(_stall(account))
    order = None
    if row.pickled:
        order, in_head = row.orders()
        at = Situation(home.now(), row.checkout.config)
        waits += _questions(order, in_head, at, accounts, lapsed)
        waits += _messages(order)
        waits += chains_held(order)
    if row.heading["status"] == Status.PROPOSED:
        command = f"ticketd approve {row.id}"
        waits.append(Wait("order", "user", command=command))
    if standard_status(row.heading["status"]) == Status.BLOCKED:
        waits += _renewal(order, account, accounts.who_renews(row))
    elif not account.stalled:
        waits += _next_worker(account, _takers(home, row, accounts, others))
    return OrderStanding(row.heading, account, False, tuple(waits), result)


def _assumptions(home: Home, row: Row) -> Iterator[Wait]:
    order = row.order()
    at = Situation(home.now(), row.checkout.config)
    for question in order.inbox:
        yield _unanswered(order, question, at, "user", lapsed=False)


def _first_turn(standing: OrderStanding) -> int:
    turns = [_TURNS.index(wait.on) for wait in standing.waits]
    return min(turns, default=len(_TURNS))


def _stall(account: OrderAccount) -> Iterator[Wait]:
    if account.stalled:
        since = None if account.need else account.worker.since
        command = None if account.need else account.command
        yield Wait("worker", "user", text=account.why, since=since, command=command)


def _questions(
    order: Order,
    in_head: Order | None,
    at: Situation,
    accounts: Accounts,
    lapsed: set[tuple[str, int]],
) -> Iterator[Wait]:
    committed = order.committed_inbox(in_head)
    for question in order.questions:
        if question.answer and question.undelivered:
            yield _undelivered(question.ref, question.answer)
        if question.settled:
            continue
        if question not in committed:
            on = "worker"
        elif accounts.is_for_the_user(order, question):
            on = "user"
        else:
            on = "tower"
        yield _unanswered(
            order, question, at, on, (order.id, question.number) in lapsed
        )


def _undelivered(ref: str, answer: Answer) -> Wait:
    note = "not delivered"
    if answer.revision > 1:
        note = f"revision {answer.revision} not delivered"
    text = views.sentence(answer)
    return Wait("answer", "worker", ref, text, answer.at, notes=(note,))


def _unanswered(
    order: Order, question: Question, at: Situation, on: str, lapsed: bool
) -> Wait:
    running = order.under_way
    due = None
    if running and (question.deadline or at.timeout(order)):
        due = deadlines.deadline(order, question, at)
    notes = {
        "not committed": on == "worker",
        "conflict": question.state == State.CONFLICT,
        "does not block": not question.blocks,
        "lease lapsed": lapsed and not order.supervised,
        f"assumed {views.assumption(question)}": bool(question.assumed),
    }
    return Wait(
        who="worker" if running and not question.assumed else "order",
        on=on,
        ref=question.ref,
        text=question.asked.text,
        since=question.asked.asked_at,
        due=due,
        notes=tuple(note for note, holds in notes.items() if holds),
        lapsed=lapsed,
    )


def _messages(order: Order) -> Iterator[Wait]:
    for each in messages.unseen(order):
        yield Wait("message", "worker", each.ref, each.text, each.at, notes=("unread",))


def chains_held(order: Order) -> Iterator[Wait]:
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


def _renewal(order: Order | None, account: OrderAccount, on: str) -> Iterator[Wait]:
    """While questions hold a BLOCKED order up, there is no command yet."""
    why = supervision.why_blocked(order) if order else None
    gave_up = f"work gave up: {why}"
    notes = (gave_up,) if why else ()
    if account.command:
        yield Wait("order", on, notes=notes, command=account.command)
    elif why:
        yield Wait("order", on, text=gave_up)


def _takers(home: Home, row: Row, accounts: Accounts, others: list[str]) -> list[str]:
    """Of the other machines at work, for a queued order that no `work` here takes."""
    account = accounts.of(row)
    if not (others and account.command and account.worker.state == Activity.QUEUED):
        return []
    if accounts.holds.for_good(row):
        return []
    return going_on.takers(home, row.order()) if row.pickled else others


def _next_worker(account: OrderAccount, takers: list[str]) -> Iterator[Wait]:
    worker, command = account.worker, account.command
    notes = [f"waits for {each}" for each in account.waits_for]
    if worker.why:
        notes.append(worker.why)
    if takers:
        notes.append(going_on.will_take(takers))
        command = None
    if worker.state == Activity.PAUSED and not worker.why:
        yield Wait("order", "user", since=worker.since, command=command)
    elif command or worker.state in (Activity.QUEUED, Activity.PAUSED):
        yield Wait("order", "worker", notes=tuple(notes), command=command)
