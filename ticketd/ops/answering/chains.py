"""The user stops a split chain, or lets it go on. Neither is a worker's move."""

from collections.abc import Sequence

from ticketd.ops import notify, roles
from ticketd.protocol.model import By
from ticketd.protocol.moves import chain_moves
from ticketd.protocol.moves.plan import Move
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.store.orders import locate


def hold(home: Home, order_id: str, chain: int) -> list[str]:
    """Returns the warnings."""
    roles.refuse_worker(home, "hold a chain")
    return _write(
        home, order_id, "answer", lambda order, at: chain_moves.hold(order, chain, at)
    )


def resume(home: Home, order_id: str, chain: int, items: Sequence[str]) -> list[str]:
    """Returns the warnings. It writes no receipt, as no worker is handed anything."""
    return _write(
        home,
        order_id,
        "resume",
        lambda order, at: chain_moves.resume(order, chain, items, at),
    )


def _write(home: Home, order_id: str, event: str, move: Move) -> list[str]:
    change = orders.write(home, locate(home, order_id), event, By.USER, move)
    return notify.changed(home, change)
