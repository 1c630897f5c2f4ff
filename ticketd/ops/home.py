"""The repository, for the doors: they do not import the store."""

from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home, system_clock
from ticketd.store.listing import Listing, Row
from ticketd.store.opening import open_home
from ticketd.store.touched import Touched

__all__ = [
    "Home",
    "Listing",
    "OrderFile",
    "Row",
    "Touched",
    "open_home",
    "system_clock",
]
