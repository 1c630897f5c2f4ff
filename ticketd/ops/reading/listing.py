"""The list of active orders, and the catalog of all for a door that looks often."""

from typing import Any

from ticketd.errors import bad_input
from ticketd.ops import remote
from ticketd.protocol import names, text
from ticketd.protocol.situation import Situation
from ticketd.protocol.statuses import (
    FINISHED,
    STATUS_WORDS,
    Status,
    normal_status,
    standard_status,
)
from ticketd.store import orders
from ticketd.store.checkout import file_names
from ticketd.store.history.versions import Progress, unshown
from ticketd.store.home.home import Home
from ticketd.store.listing import problems
from ticketd.store.orders import Listing, Row


def list_orders(
    home: Home, status: str | None = None, progress: Progress = unshown
) -> tuple[list[dict[str, Any]], list[str]]:
    """The orders without their questions, and warnings."""
    wanted = None if status is None else _known(status)
    warnings = remote.refresh(home, now=True)
    rows = Listing(home, progress).rows()
    found = [
        row.heading
        for row in rows
        if row.heading and wanted in _statuses(row.heading["status"])
    ]
    return found, warnings + problems(rows)


def _statuses(written: str | None) -> tuple[str | None, ...]:
    """The filters that an order passes: none, its own word, or its standard status."""
    return None, written, standard_status(written)


def _known(status: str) -> str:
    wanted = normal_status(status.strip())
    if wanted not in STATUS_WORDS:
        raise bad_input(f"The status must be one of: {', '.join(Status)}.")
    return wanted


def active_ids(home: Home) -> list[str]:
    """The IDs of the orders that are not finished."""
    headings, _ = list_orders(home)
    return [
        heading.get("stated_id", heading["id"])
        for heading in headings
        if standard_status(heading["status"]) not in FINISHED
    ]


def ids_by_file_name(home: Home) -> list[str]:
    """It opens no order, so it is quick enough for a shell's completion."""
    found = {
        names.id_of_file(name)
        for checkout in home.checkouts()
        for name in file_names(checkout.directory)
    }
    return sorted(order_id for order_id in found if order_id)


class Catalog(Listing):
    """Keeps the rows that it last listed, which saves the door a second scan."""

    active: list[Row]

    def rows(self, home: Home | None = None) -> list[Row]:
        self.active = super().rows(home)
        return self.active


def source(row: Row) -> str:
    """The order's Markdown."""
    if row.is_committed or not row.has_records:  # Then it takes no parsing.
        return text.decode(row.file.data())
    return row.file.standing().union.version.document.text


def situation(home: Home, row: Row) -> Situation:
    return orders.situation(home, row.file)
