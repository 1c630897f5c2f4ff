"""Which of the remote's `work/*` may go. Each goes only as it was fetched."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ticketd.landing.base import Base
from ticketd.protocol.model import Order
from ticketd.protocol.runs import results
from ticketd.store.git import refs
from ticketd.store.git.branches import WORK
from ticketd.store.git.remotes import Update
from ticketd.store.remote import code
from ticketd.store.remote.network import Link
from ticketd.supervisor.queue import Snapshot

Updates = dict[str, Update]

_ORDERS_A_PUSH = 50  # A command line has a limit.


def published(snapshot: Snapshot, link: Link) -> Iterator[Updates]:
    """Those that the remote's own base has. What has landed only here must stay."""
    ledger, there = snapshot.ledger, code.fetched(link.home)
    orders = [
        order
        for order in snapshot.orders_among(there)
        if order.finished and results.checked_commit(order) == there[order.id]
    ]
    names = {ledger.base_of(order).name for order in orders}
    tips = link.branches(*map(refs.of_branch, names)) if names else {}
    bases = {
        name: Base(name, tip, ledger.branches, ledger.commits)
        for name in names
        if (tip := tips.get(refs.of_branch(name))) and ledger.commits.exists(tip)
    }
    for order in orders:
        tip, base = there[order.id], bases.get(ledger.base_of(order).name)
        if base and refs.contains(link.home.main_root, base.commit, tip):
            yield _deletions(order, there)
        elif base and base.evidence(order.id, tip):
            kept = code.keeping_landed(link.home, order.id, tip)
            yield _deletions(order, there) | kept


def dropped(orders: Sequence[Order], link: Link) -> Iterator[Updates]:
    there = code.fetched(link.home)
    return (_deletions(order, there) for order in orders)


def _deletions(order: Order, there: dict[str, str]) -> Updates:
    topics = filter(there.get, code.topics(order.id))
    return {WORK + topic: Update("", there[topic]) for topic in topics}


def in_pushes(by_order: Iterator[Updates]) -> Iterator[Updates]:
    while some := list(islice(by_order, _ORDERS_A_PUSH)):
        yield {ref: update for each in some for ref, update in each.items()}
