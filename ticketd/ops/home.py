"""The repository, for the doors: they do not import the store."""

from ticketd.store.home.home import Home
from ticketd.store.home.opening import open_home
from ticketd.store.orders import Listing, OrderFile, Row, locate
from ticketd.store.repo import system_clock

__all__ = [
    "Home",
    "Listing",
    "OrderFile",
    "Row",
    "locate",
    "open_home",
    "system_clock",
]
