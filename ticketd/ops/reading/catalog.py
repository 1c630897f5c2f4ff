"""Every order, active and archived, for a door that looks again and again."""

from ticketd.protocol.situation import Situation
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, Row

__all__ = ["Catalog", "Row", "situation", "source"]


class Catalog(Listing):
    """Keeps the rows that it last listed, which saves the door a second scan."""

    active: list[Row]

    def rows(self, home: Home | None = None) -> list[Row]:
        self.active = super().rows(home)
        return self.active


def source(row: Row) -> str:
    """The order's Markdown."""
    return row.file.standing().union.version.document.text


def situation(home: Home, row: Row) -> Situation:
    return orders.situation(home, row.file)
