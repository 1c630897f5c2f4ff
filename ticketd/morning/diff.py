"""`diff`: an order's own change, or how it was fitted to the others."""

from functools import lru_cache

from ticketd.errors import Refused
from ticketd.landing import own_change
from ticketd.landing.ledger import Ledger
from ticketd.protocol import views
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits
from ticketd.store.git import merges
from ticketd.store.git.review import ChangedFile, Diff
from ticketd.store.home.home import Home
from ticketd.store.orders import locate
from ticketd.supervisor import queue

__all__ = ["ChangedFile", "Diff"]


def of(home: Home, order_id: str, fit: bool = False) -> tuple[Order, Diff]:
    order = locate(home, order_id).read()
    if found := (fitted if fit else own)(home, queue.ledger(home), order):
        return order, found
    if fit:
        hint = f"For its own change, run: ticketd diff {order.id}"
        raise Refused("not-ready", f"{order.id} has no fit.", hint)
    message = f"{order.id} has no branch here, so there is no change to show."
    raise Refused("not-ready", message, f"Run: ticketd show {order.id}")


def to_json(order: Order, diff: Diff, stat: bool) -> views.Json:
    ends = {"start": diff.start, "end": diff.end}
    return {**views.order_name(order.id), **ends, "diff": diff.text(stat)}


def between(home: Home, start: str, end: str) -> Diff:
    return Diff(home.main_root, start, end, home.main.folder)


def own(home: Home, ledger: Ledger, order: Order) -> Diff | None:
    change = own_change.of(ledger, order)
    return between(home, change.start, change.end) if change else None


def fitted(home: Home, ledger: Ledger, order: Order) -> Diff | None:
    """From what git alone makes of the merge, with its conflict markers."""
    for fit in reversed(fits.of(order)):
        if ledger.commits.exists(fit.commit):
            merged = merges.merge(ledger.commits.root, fit.onto, fit.tip)
            return between(home, merged.tree, fit.commit)
    return None


files = lru_cache(8)(Diff.files)
