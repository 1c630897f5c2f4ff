"""Removes the branches of orders that have landed, or that the user drops."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from ticketd.errors import GitFailure, Refused
from ticketd.landing import next_branch
from ticketd.landing.ledger import Ledger
from ticketd.morning import remote_branches
from ticketd.morning.remote_branches import Updates
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits, results
from ticketd.protocol.runs.results import ResultState
from ticketd.store import nights
from ticketd.store.git import checkouts, refs
from ticketd.store.git.branches import LANDED, LAST, LOCAL, WAITING, WORK, offer_ref
from ticketd.store.home.home import Home
from ticketd.store.remote.network import Link
from ticketd.supervisor.queue import Queue, Snapshot


class Removal(Struct, frozen=True):
    tips: dict[str, str] = {}  # By the name of each branch that is gone.
    warnings: list[str] = []

    def __add__(self, other: "Removal") -> "Removal":
        return Removal(self.tips | other.tips, [*self.warnings, *other.warnings])


def owners(snapshot: Snapshot) -> list[Order]:
    """The orders that have a branch. An archived one may have yet to land."""
    return snapshot.orders_among(snapshot.branches.of_orders)


def remove_landed(home: Home, snapshot: Snapshot) -> Removal:
    """However they have landed. Commits that the base lacks stay, under another ref."""
    ledger = snapshot.ledger
    done = [order for order in owners(snapshot) if _is_spent(ledger, order)]
    keep = {}
    for order in done:
        tip = ledger.tip(order)
        if tip and not ledger.base_of(order).contains(tip):
            keep[LANDED + order.id] = tip
            for offer in ledger.branches.offers(order.id, tip):
                keep[offer_ref(order.id, tip, offer)] = offer
    refs.update(ledger.commits.root, keep)
    return _remove(home, ledger, done) + _on_remote(
        home, partial(remote_branches.published, snapshot)
    )


def drop(home: Home, ledger: Ledger, orders: Sequence[Order]) -> Removal:
    return _remove(home, ledger, orders) + _on_remote(
        home, partial(remote_branches.dropped, orders)
    )


def _on_remote(home: Home, choose: Callable[[Link], Iterator[Updates]]) -> Removal:
    """What is done here stands, whatever the remote says."""
    remote, tips = home.settings.remote, {}
    if not (remote and home.settings.shares_code):
        return Removal()
    link = Link(home, remote)
    try:
        for updates in remote_branches.in_pushes(choose(link)):
            link.update(updates)
            for ref, update in updates.items():
                if update.replaces and not update.commit:
                    tips[f"{remote.name}/{ref.removeprefix(LOCAL)}"] = update.replaces
    except GitFailure as error:
        return Removal(tips, [f"Branches in work/ are left on {remote.name}: {error}"])
    return Removal(tips)


def _is_spent(ledger: Ledger, order: Order) -> bool:
    """With the branch gone, the checked commit has to stand for it."""
    result = ledger.result(order)
    if result is None or result.commit != results.checked_commit(order):
        return False
    if result.word == results.NO_CHANGE:
        return ledger.base_of(order).contains(result.commit)
    # What only the remote's base has stays until a pull, for those that build on it.
    is_here = bool(ledger.base_of(order).evidence(order.id, result.commit))
    return result.state == ResultState.LANDED and is_here


def _remove(home: Home, ledger: Ledger, orders: Sequence[Order]) -> Removal:
    """With their fits. One that somebody has checked out stays."""
    in_use = checkouts.by_branch(home)
    doomed, warnings = {}, []
    for order in orders:
        for name in (order.id, fits.topic(order.id)):
            ref, tip = WORK + name, ledger.branches.of_orders.get(name)
            if tip and ref in in_use:
                where = in_use[ref].root
                warnings.append(f"work/{name} is kept: it is checked out in {where}.")
            elif tip:
                doomed[ref] = tip
    names = {prefix + order.id for order in orders for prefix in (WAITING, LAST)}
    marks = {ref: tip for ref, tip in ledger.branches.marks.items() if ref in names}
    gone = doomed | marks
    refs.update(ledger.commits.root, dict.fromkeys(gone), expected=gone)
    return Removal({ref.removeprefix(LOCAL): c for ref, c in doomed.items()}, warnings)


def refresh_next(home: Home, queue: Queue) -> list[str]:
    """`ticketd/next` goes if it holds what is no longer wanted. Returns warnings."""
    night = nights.latest(home)
    snapshot = queue.scan(home, night.base if night else None)
    try:
        next_branch.refresh(snapshot.ledger, owners(snapshot))
    except Refused as refusal:
        return [str(refusal)]
    return []
