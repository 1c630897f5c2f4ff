"""The repository, for the doors: they do not import the store."""

from ticketd.store.git.libgit2 import switch_on as read_in_process
from ticketd.store.home.home import Home, open_home
from ticketd.store.orders import Listing, OrderFile, Row, locate, written_parts
from ticketd.store.repo import system_clock

__all__ = [
    "Home",
    "Listing",
    "OrderFile",
    "Row",
    "locate",
    "open_home",
    "read_in_process",
    "system_clock",
    "written_parts",
]
