"""What a failed set-up or check has printed. It may hold secrets, so it is never
committed: the order records only the cause."""

from msgspec import Struct

from ticketd.protocol.model import Order
from ticketd.protocol.runs import supervision
from ticketd.store.state import Place, Table


class _Output(Struct, frozen=True):
    event: int  # The number of the event that records the cause.
    text: str


_OUTPUTS = Table("output", _Output)


def save(place: Place, order_id: str, event: int, text: str) -> None:
    _OUTPUTS.put(place, _Output(event, text), order_id)


def latest(place: Place, order: Order) -> str:
    """The output behind a fault of the order, unless a check has come since."""
    found = _OUTPUTS.get(place, order.id) if order.supervised else None
    if found is None:
        return ""
    check = supervision.latest(order, "check")
    if check and check.number > found.event:
        return ""
    faults = [fault.number for fault in supervision.faults(order)]
    return found.text if found.event in faults else ""
