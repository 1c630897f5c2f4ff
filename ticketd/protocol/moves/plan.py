"""Runs a command's moves, and adds what must follow, such as a chain's next step."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ticketd.protocol import effective, limits
from ticketd.protocol.model import (
    Asked,
    Edit,
    Event,
    Order,
    OrderRecord,
    Record,
    Renewal,
    Report,
    SetField,
)
from ticketd.protocol.moves import (
    assumptions,
    chain_moves,
    interview,
    proposals,
    transitions,
)
from ticketd.protocol.situation import Situation

Move = Callable[[Order, Situation], Sequence[Edit]]


def edits_of(order: Order, moves: Sequence[Move], at: Situation) -> list[Edit]:
    edits: list[Edit] = []
    before, status = order, order.status
    steps: list[Move] = [step for move in moves for step in (move, chain_moves.advance)]
    steps.append(interview.skip_optional)
    steps.append(assumptions.reopen_if_overruled)
    steps.append(lambda order, _: transitions.flag(order))
    steps.append(lambda order, at: _status_record(status, edits, order, at))
    for step in steps:
        more = step(order, at)
        if more:
            edits += more
            order = after(order, more)
    if proposals.approve not in moves:
        proposals.require_still_held(before, order)
    return _grouped_by_question(edits)


def _grouped_by_question(edits: list[Edit]) -> list[Edit]:
    """What is said of a new question is written right under it, before the next."""
    groups: list[list[Edit]] = []
    of_question: dict[int, list[Edit]] = {}
    for edit in edits:
        about_one = isinstance(edit, Record) and not isinstance(edit, OrderRecord)
        if isinstance(edit, Asked):
            of_question[edit.number] = [edit]
            groups.append(of_question[edit.number])
        elif isinstance(edit, Record) and about_one and edit.number in of_question:
            of_question[edit.number].append(edit)
        else:
            groups.append([edit])
    return [edit for group in groups for edit in group]


def _status_record(
    before: str | None, edits: Sequence[Edit], order: Order, at: Situation
) -> list[Edit]:
    """A copy of the file that lacks this record is known to have a stale status.

    It also gives a Renew its place among the log's messages.
    """
    if order.status in (None, before):
        return []
    facts = tuple(("renew", str(e.number)) for e in effective.only(Renewal, edits))
    return [Event(order.next_event, "status", str(order.status), facts, at=at.now)]


def surviving(records: Sequence[Record], edits: Sequence[Edit]) -> list[Record]:
    """The records that these edits leave in place: a new report replaces the old."""
    if not effective.only(Report, edits):
        return list(records)
    return [record for record in records if not isinstance(record, Report)]


def after(order: Order, edits: Sequence[Edit]) -> Order:
    """What the order will say once the edits are in its text."""
    first = limits.ORDER_LINES + len(order.records)
    added = (
        replace(record, line=first + n)
        for n, record in enumerate(effective.only(Record, edits))
    )
    records = (*surviving(order.records, edits), *added)
    fields = {edit.key: edit.value for edit in edits if isinstance(edit, SetField)}
    return replace(
        order,
        records=records,
        questions=effective.questions(records),
        status=fields.get("status", order.status),
        flagged=bool(fields.get(transitions.FLAG, order.flagged)),
        renew_count=int(fields.get("renew_count") or order.renew_count),
        renews=(
            *order.renews,
            *(edit.number for edit in edits if isinstance(edit, Renewal)),
        ),
    )
