"""What programs have printed, and the commands that a host has refused.

They may hold secrets, so they are never committed: the order records only the cause.
"""

from collections.abc import Sequence

from msgspec import Struct

from ticketd.protocol.model import Order
from ticketd.protocol.printed import NOTHING_PRINTED, Printed
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.endings import PAUSING, Ending
from ticketd.store.state import Place, Table


class _Output(Struct, frozen=True):
    printed: Printed = NOTHING_PRINTED
    refused: tuple[Printed, ...] = ()


_OUTPUTS = Table("output", _Output)


def save(
    place: Place, order: Order, printed: Printed, refused: Sequence[Printed] = ()
) -> None:
    """For the order's next event. So call it in the move that writes that event."""
    output = _Output(printed, tuple(refused))
    _OUTPUTS.put(place, output, f"{order.id} {order.next_event}")


def of_event(place: Place, order: Order, number: int) -> Printed:
    return _get(place, order, number).printed


def of_last_run(place: Place, order: Order) -> Printed:
    ended = supervision.latest(order, "ended")
    return of_event(place, order, ended.number) if ended else NOTHING_PRINTED


def _get(place: Place, order: Order, number: int) -> _Output:
    return _OUTPUTS.get(place, f"{order.id} {number}") or _Output()


def latest(place: Place, order: Order) -> Printed:
    """The output behind the order's last fault, unless a check has passed since.

    Or the host's error, while that is what keeps the order waiting.
    """
    outcome = supervision.last_outcome(order)
    if outcome and outcome.value in (*PAUSING, Ending.REJECTED):
        return of_event(place, order, outcome.number)
    for event in reversed(order.events if order.supervised else ()):
        if event.kind in ("check", "fit") or supervision.is_fault(event):
            return of_event(place, order, event.number)
    return NOTHING_PRINTED


def refusals(place: Place, order: Order) -> list[str]:
    """What the host has not let the order's workers do."""
    found = supervision.refusals(order)
    for event in order.events:
        if count := event.fact("refused"):
            known = [each.reveal() for each in _get(place, order, event.number).refused]
            found += known or [f"{count} that only the worker's machine can name"]
    return list(dict.fromkeys(found))
