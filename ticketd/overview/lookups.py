"""Results for `list` and `show`. With no branch, they load and start nothing."""

from typing import TYPE_CHECKING

from ticketd.store.git import branches
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, Row

if TYPE_CHECKING:
    from ticketd.overview.accounts import Holds
    from ticketd.protocol.model import Order
    from ticketd.protocol.runs.results import Result


def result_of(home: Home, order: "Order") -> "Result | None":
    if not order.finished:
        return None
    listing = Listing(home)
    rows = listing.rows() if order.depends_on else []
    return _holds(home, listing, rows).ledger.result(order)


def results_with_a_branch(home: Home) -> "dict[str, Result]":
    """By the order's ID."""
    if not branches.may_have_work(home):
        return {}
    listing = Listing(home)
    rows = [row for row in listing.rows() if row.heading]
    holds = _holds(home, listing, rows)
    orders = [row.order() for row in rows if holds.has_branch(row)]
    found = {order.id: holds.ledger.result(order) for order in orders}
    return {order_id: result for order_id, result in found.items() if result}


def _holds(home: Home, listing: Listing, rows: list[Row]) -> "Holds":
    from ticketd.overview.accounts import Holds

    return Holds(home, listing, rows)
