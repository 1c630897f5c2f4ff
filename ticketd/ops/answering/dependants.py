"""Tells whoever reopens an order which others were built on it, or fitted to it."""

from collections.abc import Collection

from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits
from ticketd.protocol.runs.dependencies import Graph, Node
from ticketd.protocol.statuses import QUEUED
from ticketd.store.git import branches, refs
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing


def warnings(home: Home, order: Order) -> list[str]:
    rows = [row for row in Listing(home).rows() if row.heading]
    graph = Graph([Node.listed(row.id, row.heading) for row in rows])
    behind = graph.dependants(order.id)
    found = []
    if built := ", ".join(graph.built_on(order.id)):
        found.append(
            f"Built on {order.id}: {built}. What has not landed is now stale,"
            f" and `ticketd work` resumes it once {order.id} is done again."
        )
    if queued := ", ".join(each.id for each in behind if each.status in QUEUED):
        found.append(f"Waiting for {order.id}: {queued}.")
    return found + lapsed_fits(home, [order.id], but=[each.id for each in behind])


def lapsed_fits(home: Home, gone: list[str], but: Collection[str] = ()) -> list[str]:
    """A warning for each order that is `gone`, if other results were fitted to it."""
    if not branches.may_have_work(home):
        return []
    tips = branches.Branches(home).of_orders
    fitted: dict[str, list[str]] = {name: [] for name in gone if name in tips}
    for row in Listing(home).rows():
        if not row.heading or row.id not in tips or row.id in but:
            continue
        passed = [fit for fit in fits.of(row.order()) if fit.commit]
        for name, commit in passed[-1].to if passed else ():
            # A fit to a result that has landed still holds.
            if name in fitted and not refs.contains(home.main_root, "HEAD", commit):
                fitted[name].append(row.id)
    return [
        f"Fitted to {name}: {', '.join(ids)}. Those fits have lapsed."
        " Before you land, run `ticketd work`, which fits again what still clashes."
        for name, ids in fitted.items()
        if ids
    ]
