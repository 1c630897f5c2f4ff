"""A PROPOSED order runs only once the user has approved it."""

from ticketd.errors import Refused
from ticketd.protocol.model import Edit, Order, SetField, Status
from ticketd.protocol.situation import Situation

_UNAPPROVED = (Status.PROPOSED, Status.ABANDONED)


def is_unapproved(order: Order) -> bool:
    """A proposal that was cancelled is one too, or `reopen` would approve it."""
    if order.status == Status.ABANDONED and order.proposed_by:
        recorded = (event.value for event in order.events if event.kind == "status")
        return all(status in _UNAPPROVED for status in recorded)
    return order.status == Status.PROPOSED


def approve(order: Order, _: Situation) -> list[Edit]:
    if order.status == Status.PROPOSED:
        return [SetField("status", Status.PENDING)]
    if order.status == Status.PENDING:
        return []
    message = f"{order.id} is {order.status}; only a PROPOSED order is approved."
    raise Refused("not-proposed", message, f"Run: ticketd show {order.id}")


def refusal(order: Order) -> Refused:
    message = f"{order.id} is only proposed, and the user has not approved it."
    return Refused("not-approved", message, f"They can run: ticketd approve {order.id}")


def require_still_held(before: Order, after: Order) -> None:
    if is_unapproved(before) and after.status not in _UNAPPROVED:
        raise refusal(before)
