"""The orders, for the floors above: locate, read, list and write."""

import importlib
from typing import TYPE_CHECKING

from ticketd.errors import Refused
from ticketd.protocol.situation import Situation
from ticketd.store.git import libgit2
from ticketd.store.home.home import Home
from ticketd.store.home.own_checkout import HomeMoved
from ticketd.store.listing import Listing, Row
from ticketd.store.locate import locate
from ticketd.store.order_file import OrderFile
from ticketd.store.writing.change import Change

if TYPE_CHECKING:
    from ticketd.protocol.moves.plan import Move

__all__ = [
    "Change",
    "Listing",
    "OrderFile",
    "Row",
    "get_ready_to_write",
    "locate",
    "require_own",
    "situation",
    "write",
]


def situation(home: Home, file: OrderFile) -> Situation:
    return Situation(home.now(), file.checkout.config)


def get_ready_to_write() -> None:
    """For a process that has time now, and will have to be quick later."""
    importlib.import_module("ticketd.store.writing.moves")
    libgit2.switch_on()


def require_own(home: Home, file: OrderFile) -> None:
    """A worker that `work` has started may act on its own order alone."""
    own = home.environ.get("TICKETD_ORDER", "").strip()
    if home.role != "worker" or not (own and home.environ.get("TICKETD_WORK")):
        return
    if file.id != own and file.name != locate(home, own).name:
        message = f"The worker of {own} cannot change {file.id}."
        raise Refused("wrong-role", message, "Ask, or say so in your report.")


def write(home: Home, file: OrderFile, event: str, role: str, *moves: "Move") -> Change:
    """Makes the moves in one commit. When this returns, the whole order is in HEAD."""
    from ticketd.store.writing import moves as writing  # Slow to load, for a reader.

    require_own(home, file)
    try:
        return writing.write(home, file, event, role, moves)
    except HomeMoved:
        home = home.refreshed()
        return writing.write(home, locate(home, file.name), event, role, moves)
