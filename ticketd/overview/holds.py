"""The queue as the supervisor sees it: what is held back, and each result."""

from functools import cached_property

from ticketd.landing.ledger import Ledger
from ticketd.protocol import names
from ticketd.protocol.model import Order
from ticketd.protocol.runs import accounting
from ticketd.protocol.runs.dependencies import Node
from ticketd.protocol.runs.results import ResultState
from ticketd.store.git import branches
from ticketd.store.git.branches import Branches
from ticketd.store.git.commits import Commits
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, Row
from ticketd.supervisor.queue import Snapshot, entry_of


class Holds:
    """It asks the supervisor's own `Snapshot`, so that both give the same reasons."""

    def __init__(self, home: Home, listing: Listing, rows: list[Row]) -> None:
        self._home = home
        self._listing = listing
        self._rows = [row for row in rows if row.heading]
        self._branches = Branches(home)
        self._commits = Commits(home, home.main.folder)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self._home, self._needed, self._branches, self._commits)

    def has_branch(self, row: Row) -> bool:
        return self._may_have_work and row.id in self._branches.of_orders

    def _needed(self, order: Order) -> list[Order]:
        return self._snapshot.needed(order) if order.depends_on else []

    @cached_property
    def _may_have_work(self) -> bool:
        return branches.may_have_work(self._home)

    def on(self, row: Row) -> tuple[str, ...]:
        """A phrase for each reason why the order cannot start yet."""
        if not accounting.is_queued(row.heading["status"]):
            return ()
        if row.in_head and not row.heading["depends_on"]:
            return ()
        return self._snapshot.waits_for(entry_of(row))

    def for_good(self, row: Row) -> bool:
        """Whether it could not start even if the orders before it were finished."""
        if not self.on(row):
            return False
        entry, graph = entry_of(row), self._snapshot.graph
        node = Node.of(entry.order)
        if graph.cycle(node) or graph.unknown(node) or not row.in_head:
            return True
        needed = self._needed(entry.order)
        return all(self._will_not_change(each) for each in needed)

    def _will_not_change(self, order: Order) -> bool:
        if not (Node.of(order).released or self.ledger.releases(order)):
            return False
        result = self.ledger.result(order)
        stale = result is not None and result.state == ResultState.STALE
        return not (stale or self.ledger.has_moved(order))

    def behind(self, order_id: str) -> list[str]:
        """The queued orders that wait for this one, directly or through others."""
        found = {order_id}
        to_visit = [order_id]
        while to_visit:
            new = self._dependants.get(to_visit.pop(), set()) - found
            found |= new
            to_visit += new
        return sorted(found - {order_id})

    @cached_property
    def _dependants(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for row in self._rows:
            queued = accounting.is_queued(row.heading["status"])
            if queued and row.heading["depends_on"]:
                for needed in self._snapshot.needs(entry_of(row).order):
                    found.setdefault(needed, set()).add(row.id)
        return found

    @cached_property
    def _depended_on(self) -> set[str]:
        return {name for row in self._rows for name in row.heading["depends_on"]}

    @cached_property
    def _snapshot(self) -> Snapshot:
        """Of thousands of orders, it has only those that can matter to the queue."""
        matter = [
            row
            for row in self._rows
            if row.heading["depends_on"] or not row.in_head or self._is_needed(row)
        ]
        entries = [entry_of(row) for row in matter]
        return Snapshot(
            self._home, self._listing, entries, self._branches, self._commits
        )

    def _is_needed(self, row: Row) -> bool:
        spellings = (row.id, row.heading["id"], names.unprefixed(row.id))
        return not self._depended_on.isdisjoint(spellings)
