"""Changes to an order: the protocol's moves, carried out on the write path."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ticketd.errors import Unreadable
from ticketd.protocol import edit, names, plan, read
from ticketd.protocol.document import Document
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    USER_KINDS,
    Answered,
    Asked,
    Chain,
    Edit,
    Escalation,
    Fallback,
    Order,
    Record,
    SetField,
)
from ticketd.protocol.plan import Move
from ticketd.protocol.situation import Situation
from ticketd.store import commit, history, transaction, versions
from ticketd.store.checkout import OrderFile
from ticketd.store.commit import FileEdit, Plan
from ticketd.store.home import Home, HomeMoved


@dataclass(frozen=True)
class Change:
    file: OrderFile
    before: Order
    order: Order
    edits: Sequence[Edit]
    now: datetime
    warnings: tuple[str, ...] = ()


def situation(home: Home, file: OrderFile) -> Situation:
    return Situation(home.now(), file.checkout.config)


def write(home: Home, file: OrderFile, event: str, role: str, *moves: Move) -> Change:
    """Makes the moves in one commit. When this returns, the whole order is in HEAD."""
    try:
        return _write(home, file, event, role, *moves)
    except HomeMoved:
        home = home.refreshed()
        return _write(home, home.locate(file.id), event, role, *moves)


def _write(home: Home, file: OrderFile, event: str, role: str, *moves: Move) -> Change:
    def decide() -> tuple[list[Plan], Change]:
        data = file.data()
        try:
            document = Document(data)
            before = read.order_of(document, file.name, file.checkout.config.language)
        except Unreadable as error:
            raise error.within(file.name) from None
        hidden = [number for _, number in read.hidden_numbers(document)]
        at = Situation(
            home.now(),
            file.checkout.config,
            lambda held: versions.highest_ever(file, max([held, *hidden])),
        )
        edits = plan.edits_of(before, moves, at)
        edited = (
            edit.apply(document, before, edits, file.name, at.now)
            if edits
            else edit.Edited(data, before)
        )
        change = Change(file, before, edited.order, edits, at.now, edited.warnings)
        return _plans(
            home,
            change,
            data,
            edited.data,
            commit.message(_subject(change, event), event, role, home.door),
        )

    return transaction.transact(home, file.checkout, decide)


def _plans(
    home: Home, change: Change, old: bytes, new: bytes, message: str
) -> tuple[list[Plan], Change]:
    file = change.file

    def survives(data: bytes) -> bool:
        try:
            order = file.parse(data)
        except Unreadable:
            return False
        return order.status == change.order.status and Counter(
            change.order.records
        ) <= Counter(order.records)

    plans = []
    answered = [
        each.number
        for each in only(Answered, change.edits)
        if change.before.find(each.number)
    ]
    if answered or not change.edits:
        blob = history.GitProgram(file.checkout.root).blobs([f"HEAD:{file.relative}"])[
            0
        ]
        in_head = (
            change.before
            if commit.same_text(blob, old)
            else history.order_in(file, blob)
        )
        if not change.edits and in_head is change.before:
            return [], change
        if not all(in_head and in_head.find(number) for number in answered):
            # A question that was written by hand enters the history before its answer does.
            subject = f"{change.order.id} ask {names.refs(answered)}"
            plans.append(
                Plan(
                    [FileEdit(file.relative, old, old)],
                    commit.message(subject, "ask", "worker", home.door),
                )
            )
    edits = [FileEdit(file.relative, old, new)]
    # A Control Tower that answers through BAT's helper keeps its own books.
    if home.door != "bat" and any(map(_may_be_booked, change.edits)):
        from ticketd.protocol.entries import entries_of
        from ticketd.store import tower_logs

        if entries := list(
            entries_of(
                change.order, change.edits, bool(home.settings.texts("notifyUrl"))
            )
        ):
            booking = tower_logs.enter(
                file.checkout, entries, change.now, "\r\n" if b"\r\n" in old else "\n"
            )
            edits += booking.edits
            message += booking.trailer
            dirty = (
                [] if home.settings.remote else booking.dirty
            )  # A push takes them along.
            left = (
                f"{path} has uncommitted changes, so its new entry is not committed"
                " either."
                for path in dirty
            )
            change = replace(
                change, warnings=(*change.warnings, *booking.warnings, *left)
            )
    return [*plans, Plan(edits, message, survives)], change


def _may_be_booked(each: Edit) -> bool:
    """Spares a plain ask and a receipt the loading of the books' code."""
    return isinstance(each, Answered | Escalation | Fallback) or (
        isinstance(each, Asked) and each.kind in USER_KINDS
    )


def _subject(change: Change, event: str) -> str:
    """IDs and numbers only: a question's or an answer's text never enters a commit message."""
    numbers = [
        each.number
        for each in only(Record, change.edits)
        if not isinstance(each, Chain)
    ]
    numbers += [
        number
        for each in change.edits
        if isinstance(each, Fallback)
        for number in each.numbers
    ]
    statuses = [
        f"({each.value})"
        for each in change.edits
        if isinstance(each, SetField) and each.key == "status"
    ]
    return " ".join(
        filter(
            None,
            [change.order.id, event, names.refs(sorted(set(numbers))), *statuses[-1:]],
        )
    )
