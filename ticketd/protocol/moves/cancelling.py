"""`cancel`, and how `reopen` undoes it."""

from collections.abc import Sequence

from ticketd.errors import Refused
from ticketd.protocol.model import SUCCEEDED, By, Edit, Event, Order, SetField, Status
from ticketd.protocol.moves import asking_moves, proposals
from ticketd.protocol.situation import Situation

_REASON = "The order is cancelled."


def is_cancelled(order: Order) -> bool:
    """By the command. An order that is ABANDONED by hand has no such record."""
    recorded = [event.value for event in order.life if event.kind == "status"]
    return order.status == Status.ABANDONED and recorded[-1:] == [Status.ABANDONED]


def refuse_if_cancelled(order: Order, _: Situation) -> list[Edit]:
    """A worker that has not been ended yet must not bring the order back."""
    if is_cancelled(order):
        hint = "Stop working on it. Only `ticketd reopen` brings it back."
        raise Refused("order-finished", f"{order.id} is cancelled.", hint)
    return []


def cancel(order: Order, by: By, at: Situation) -> list[Edit]:
    """A chain's step, and an assumption, rest until the order is reopened.

    Withdrawing an assumption would make the restored result ready, unconfirmed.
    """
    edits: list[Edit] = []
    for question in order.awaited:
        if not question.asked.step:
            edits += asking_moves.withdraw(order, question.number, _REASON, at, by)
    if order.status != Status.ABANDONED:
        edits.append(SetField("status", Status.ABANDONED))
    return edits


def restore(order: Order, has_branch: bool) -> list[Edit]:
    """Work that was finished, and is still there, needs no worker again."""
    if not is_cancelled(order):
        return []
    if proposals.is_unapproved(order):
        return [SetField("status", Status.PROPOSED)]
    statuses = [event.value for event in order.life if event.kind == "status"]
    before = statuses[-2] if len(statuses) > 1 else None
    was_finished = has_branch and before in (*SUCCEEDED, Status.PARTIAL)
    return [SetField("status", before if was_finished else Status.PENDING)]


def shelved_check(events: Sequence[Event]) -> Event | None:
    """The one that had passed, if the last events are a `cancel` and its undoing."""
    match [(event.kind, event.value) for event in events[-3:]]:
        case [("check", "passed"), ("status", Status.ABANDONED), ("status", _)]:
            return events[-3]
    return None


def restore_check(order: Order, at: Situation) -> list[Edit]:
    """The check that stood when it was cancelled still vouches for its commit."""
    check = shelved_check(order.life)
    if not (check and order.finished and order.life[-1].value == order.status):
        return []
    return [order.new_event("check", "passed", at.now, **dict(check.facts))]
