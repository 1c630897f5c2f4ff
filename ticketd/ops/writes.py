"""Commit, and only then notify: the two steps of nearly every command that writes."""

from collections.abc import Sequence

from msgspec.structs import replace

from ticketd.ops import notify
from ticketd.protocol.moves import transitions
from ticketd.protocol.moves.plan import Move
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.store.orders import Change, OrderFile


def write(home: Home, file: OrderFile, event: str, role: str, *moves: Move) -> Change:
    """The change has the warnings of both steps."""
    change = orders.write(home, file, event, role, *moves)
    return replace(change, warnings=tuple(notify.changed(home, change)))


def fall_back(
    home: Home,
    file: OrderFile,
    numbers: Sequence[int],
    cause: str,
    role: str = "worker",
) -> Change:
    """Sets the order BLOCKED. The change has no edits if an answer came first."""
    return write(
        home,
        file,
        "fallback",
        role,
        lambda order, at: transitions.fall_back(order, numbers, cause, at),
    )
