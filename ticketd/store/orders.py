"""The orders, for the floors above: locate, read, list and write."""

import importlib
import os
import zlib
from typing import TYPE_CHECKING

from ticketd.errors import Refused
from ticketd.protocol.situation import Situation
from ticketd.store.git import libgit2
from ticketd.store.home.home import Home
from ticketd.store.home.own_checkout import HomeMoved
from ticketd.store.listing import Listing, Row
from ticketd.store.locate import locate
from ticketd.store.order_file import Change, OrderFile

if TYPE_CHECKING:
    from ticketd.protocol.moves.plan import Move

__all__ = [
    "Change",
    "Listing",
    "OrderFile",
    "Row",
    "get_ready_to_write",
    "has_written",
    "locate",
    "rehearse",
    "require_own",
    "situation",
    "write",
    "written_parts",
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
    from ticketd.store.writing.repeats import Repeated

    require_own(home, file)
    home = home.part(_part_name(file))
    try:
        try:
            return writing.write(home, file, event, role, moves)
        except HomeMoved:
            home = home.refreshed()
            file = locate(home, file.name)
            return writing.write(home, file, event, role, moves)
    except Repeated:
        order = file.read()
        return Change(file, order, order, [], home.now())


def rehearse(home: Home, file: OrderFile, *moves: "Move") -> None:
    """Raises what each move would refuse the order as it is, and writes nothing."""
    order, at = file.read(), situation(home, file)
    for move in moves:
        move(order, at)


def _part_name(file: OrderFile) -> str:
    """Two files may share an ID, and a file's name may hold a title."""
    return f"{file.id}-{zlib.crc32(os.fsencode(file.name)):08x}"


def written_parts(home: Home) -> set[str]:
    """Those that earlier tries of the home's write have committed."""
    from ticketd.store.writing import repeats  # Slow to load, for a reader.

    return repeats.parts(home)


def has_written(home: Home, file: OrderFile) -> bool:
    """Whether an earlier try of the home's write has changed this order."""
    return _part_name(file) in written_parts(home)
