"""`diff`: an order's own change, or how it was fitted to the others."""

from functools import lru_cache

from ticketd.errors import Refused
from ticketd.landing import own_change
from ticketd.landing.base import Base
from ticketd.landing.ledger import Ledger
from ticketd.protocol import views
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits
from ticketd.protocol.runs.fits import Fit
from ticketd.protocol.runs.results import ResultState
from ticketd.protocol.text import few_names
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
        raise Refused("not-ready", f"{order.id} has no fit that is used.", hint)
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
    fit = fit_of(ledger, order)
    if fit is None:
        return None
    others = few_names([name for name, _ in fit.to]) or ledger.base_of(order).name
    labels = {fit.onto: others, fit.tip: order.id}
    merged = merges.merge(ledger.commits.root, fit.onto, fit.tip, labels=labels)
    return between(home, merged.tree, fit.commit)


def fit_of(ledger: Ledger, order: Order) -> Fit | None:
    """The one that has landed with the result, or that still can."""
    result = ledger.result(order)
    if result and result.state == ResultState.LANDED:
        found = [fit for fit in fits.of(order) if _has_landed(ledger, order, fit)]
    else:
        found = ledger.fittings.usable(order)
    return found[-1] if found else None


def _has_landed(ledger: Ledger, order: Order, fit: Fit) -> bool:
    """Whether it applied at the landing. What it is fitted to may have landed later."""
    base, commits = ledger.base_of(order), ledger.commits
    if not commits.exists(fit.commit):
        return False
    landing = commits.landing_of(base.code, order.id, fit.tip)
    if not landing:
        return bool(base.evidence(order.id, fit.commit))
    then = Base(base.name, landing, ledger.branches, commits)
    return ledger.holds(landing, fit.base) and all(
        commits.contains(landing, commit) or then.evidence(name, commit)
        for name, commit in fit.to
    )


files = lru_cache(8)(Diff.files)
