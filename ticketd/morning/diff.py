"""`diff`: an order's own change, or how it was fitted to the others."""

from ticketd.errors import Refused
from ticketd.landing import own_change
from ticketd.landing.ledger import Ledger
from ticketd.protocol import views
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits
from ticketd.store.git import merges
from ticketd.store.git.review import Diff
from ticketd.store.home.home import Home
from ticketd.store.orders import locate
from ticketd.supervisor import queue


def of(home: Home, order_id: str, fit: bool = False) -> tuple[Order, Diff]:
    order = locate(home, order_id).read()
    ledger = queue.ledger(home)
    start, end = _fit(ledger, order) if fit else _own(ledger, order)
    return order, Diff(ledger.commits.root, start, end, home.main.folder)


def to_json(order: Order, diff: Diff, stat: bool) -> views.Json:
    ends = {"start": diff.start, "end": diff.end}
    return {**views.order_name(order.id), **ends, "diff": diff.text(stat)}


def _own(ledger: Ledger, order: Order) -> tuple[str, str]:
    change = own_change.of(ledger, order)
    if change is None:
        message = f"{order.id} has no branch here, so there is no change to show."
        raise Refused("not-ready", message, f"Run: ticketd show {order.id}")
    return change.start, change.end


def _fit(ledger: Ledger, order: Order) -> tuple[str, str]:
    """From what git alone makes of the merge, with its conflict markers."""
    for fit in reversed(fits.of(order)):
        if ledger.commits.exists(fit.commit):
            return merges.merge(ledger.commits.root, fit.onto, fit.tip).tree, fit.commit
    hint = f"For its own change, run: ticketd diff {order.id}"
    raise Refused("not-ready", f"{order.id} has no fit.", hint)
