"""The orders as the supervisor sees them, and what each one waits for."""

from collections.abc import Collection, Sequence
from functools import cached_property

from msgspec import Struct

from ticketd.errors import TicketdError
from ticketd.protocol.model import SYNONYMS, Order, Status, standard_status
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.dependencies import Graph, Node
from ticketd.store import files, intent, supervisors
from ticketd.store.git import work_branches, worktrees
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, OrderFile, Row


class Entry(Struct, frozen=True):
    file: OrderFile
    order: Order
    committed: bool
    damaged: bool = False  # Then `order` is the committed version.


class Queue:
    """Keep one to scan again and again: it reads only the orders that have changed."""

    def __init__(self, home: Home, listing: Listing | None = None) -> None:
        self._listing = listing or Listing(home)
        self._known: dict[OrderFile, tuple[Row, Entry | None]] = {}

    def scan(self, home: Home) -> "Snapshot":
        known = {}
        for row in self._listing.rows(home):
            old = self._known.get(row.file)
            if old and row.signature and old[0] == row:
                known[row.file] = old
            else:
                known[row.file] = row, _entry(row)
        self._known = known
        entries = [entry for _, entry in known.values() if entry]
        return Snapshot(home, self._listing, entries)


def _entry(row: Row) -> Entry | None:
    if not row.problem:
        return Entry(row.file, order_of(row), row.in_head)
    try:
        committed = row.file.committed()
    except TicketdError:
        return None
    if committed is None:
        return None
    return Entry(row.file, committed, committed=True, damaged=True)


def order_of(row: Row) -> Order:
    """As much as the queue asks. There may be thousands, so no file is read."""
    if row.pickled:
        return row.order()
    heading = row.heading
    written = heading["status"]
    return Order(
        row.id,
        heading["title"],
        standard_status(written),
        heading["language"],
        depends_on=tuple(heading["depends_on"]),
        synonym=written if written in SYNONYMS else None,
    )


def is_wanted(entry: Entry, named: Collection[str]) -> bool:
    """With none named, a new order counts once it is committed."""
    if named:
        return entry.order.id in named
    return entry.committed or entry.order.supervised


def is_left_out(entry: Entry) -> bool:
    """Whether only a commit is missing for the order to be in the queue."""
    queued = entry.order.written_status in (Status.PENDING, Status.URGENT)
    if entry.committed or not queued:
        return False
    # `new` may be committing it just now, or may have done so since it was read.
    if intent.path_in(entry.file.checkout.git_dir).exists():
        return False
    try:
        return entry.file.committed() is None
    except TicketdError:
        return False


def glance(home: Home) -> object:
    """Changes with each commit to the orders. It costs four `stat` calls."""
    main = home.main
    places = (
        main.directory,
        main.git_dir / "index",
        intent.path_in(main.git_dir),
        home.common_dir / "config",
    )
    return [files.signature(place) for place in places]


class Snapshot(Struct, frozen=True, dict=True):
    home: Home
    listing: Listing
    entries: Sequence[Entry]

    @classmethod
    def empty(cls, home: Home) -> "Snapshot":
        return cls(home, Listing(home), [])

    @cached_property
    def _by_id(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for entry in self.entries:
            found.setdefault(entry.order.id, []).append(entry)
        return found

    @cached_property
    def _archived(self) -> dict[str, Row]:
        rows = (row for row in self.listing.archived() if row.heading)
        return {row.id: row for row in rows if row.id not in self._by_id}

    @cached_property
    def graph(self) -> Graph:
        archived = [
            Node(order_id, standard_status(row.heading["status"]))
            for order_id, row in self._archived.items()
        ]
        return Graph([*(Node.of(entry.order) for entry in self.entries), *archived])

    def needs(self, order: Order) -> list[str]:
        """The full IDs of the orders that this one depends on."""
        if not order.depends_on:
            return []
        return [node.id for node in self.graph.needs(Node.of(order))]

    def waits_for(self, entry: Entry, done: Collection[str] = ()) -> tuple[str, ...]:
        """Why the order cannot start, supposing that the orders in `done` were."""
        order = entry.order
        reasons = []
        if not entry.committed:
            reasons.append("its file to be committed")
        if entry.damaged:
            reasons.append(f"`ticketd repair {order.id}`")
        if len(self._by_id[order.id]) > 1:
            reasons.append("an ID of its own: another file has this one too")
        if order.depends_on:
            reasons += self.graph.holding_back(Node.of(order), done)
        if not reasons:
            reasons += filter(None, map(self._branch_elsewhere, self.needs(order)))
        return tuple(reasons)

    def _branch_elsewhere(self, order_id: str) -> str | None:
        """Work that has no branch is taken to be merged, if it was done here."""
        if order_id in self._by_id:
            order = self._by_id[order_id][0].order
        else:
            order = order_of(self._archived[order_id])
        machine = supervision.machine(order)
        if machine in (None, supervisors.machine(self.home)):
            return None
        if worktrees.tip(self.home, order_id) or self._has_checked_commit(order):
            return None
        return f"the branch {worktrees.branch_of(order_id)}, which is on {machine}"

    def _has_checked_commit(self, order: Order) -> bool:
        check = supervision.latest(order, "check")
        commit = check.fact("commit") if check else None
        return bool(commit and work_branches.is_merged(self.home, commit, "HEAD"))
