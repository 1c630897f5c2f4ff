"""Which queued orders are held back, and by what."""

from functools import cached_property

from ticketd.protocol import names
from ticketd.protocol.runs import accounting
from ticketd.protocol.runs.dependencies import Node
from ticketd.store.git.branches import Branches
from ticketd.store.git.commits import Commits
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, Row
from ticketd.supervisor.queue import Entry, Snapshot, order_of


class Holds:
    """It asks the supervisor's own `Snapshot`, so that both give the same reasons."""

    def __init__(self, home: Home, listing: Listing, rows: list[Row]) -> None:
        self._home = home
        self._listing = listing
        self._rows = [row for row in rows if row.heading]

    def on(self, row: Row) -> tuple[str, ...]:
        """A phrase for each reason why the order cannot start yet."""
        if not accounting.is_queued(row.heading["status"]):
            return ()
        if row.in_head and not row.heading["depends_on"]:
            return ()
        return self._snapshot.waits_for(self._entry(row))

    def for_good(self, row: Row) -> bool:
        """Whether it could not start even if the orders before it were finished."""
        if not self.on(row):
            return False
        entry, graph = self._entry(row), self._snapshot.graph
        node = Node.of(entry.order)
        if graph.cycle(node) or graph.unknown(node) or not row.in_head:
            return True
        return all(each.released for each in graph.needs(node))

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
                for needed in self._snapshot.needs(self._entry(row).order):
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
        entries, home = [self._entry(row) for row in matter], self._home
        return Snapshot(home, self._listing, entries, Branches(home), Commits(home))

    def _is_needed(self, row: Row) -> bool:
        spellings = (row.id, row.heading["id"], names.unprefixed(row.id))
        return not self._depended_on.isdisjoint(spellings)

    def _entry(self, row: Row) -> Entry:
        return Entry(row.file, order_of(row), row.in_head)
