"""The fallback: an order whose questions will get no answer in time becomes BLOCKED."""

from collections.abc import Sequence

from msgspec.structs import replace

from ticketd.ops import notify
from ticketd.protocol.moves import transitions
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.store.orders import Change, OrderFile


def fall_back(
    home: Home,
    file: OrderFile,
    numbers: Sequence[int],
    cause: str,
    role: str = "worker",
) -> Change:
    """The change has no edits if an answer came first."""
    change = orders.write(
        home,
        file,
        "fallback",
        role,
        lambda order, at: transitions.fall_back(order, numbers, cause, at),
    )
    return replace(change, warnings=tuple(notify.changed(home, change)))
