"""The orders as the supervisor sees them, and what each one waits for."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from msgspec import Struct

from ticketd.errors import TicketdError
from ticketd.landing.ledger import Ledger
from ticketd.protocol.model import SYNONYMS, Order, Status, standard_status
from ticketd.protocol.runs.dependencies import Graph, Node
from ticketd.protocol.statuses import QUEUED
from ticketd.store import files, intent
from ticketd.store.git.branches import Branches
from ticketd.store.git.commits import Commits
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, OrderFile, Row


class Entry(Struct, frozen=True, dict=True):
    file: OrderFile
    order: Order
    committed: bool
    damaged: bool = False  # Then `order` is the committed version.
    unopened: Row | None = None  # Then `order` is finished, and lacks its records.

    @cached_property
    def whole(self) -> Order:
        return self.unopened.order() if self.unopened else self.order


class Queue:
    """Keep one to scan again and again: it reads only the orders that have changed."""

    def __init__(self, home: Home, listing: Listing | None = None) -> None:
        self._listing = listing or Listing(home)
        self._known: dict[OrderFile, tuple[Row, Entry | None]] = {}
        self._commits = Commits(home, home.main.folder)
        self._last: Snapshot | None = None

    def scan(self, home: Home, base: str | None = None) -> "Snapshot":
        """While no order and no branch changes, what git has said still holds."""
        if self._last and self._last.branches.are_current():
            branches = self._last.branches
        else:
            branches = Branches(home)
        known: dict[OrderFile, tuple[Row, Entry | None]] = {}
        for row in self._listing.rows(home):
            old = self._known.get(row.file)
            entry = old[1] if old and row.signature and old[0] == row else _entry(row)
            if entry and entry.unopened and row.id in branches.of_orders:
                entry = Entry(row.file, row.order(), row.in_head)
            known[row.file] = row, entry
        self._known = known
        entries = [entry for _, entry in known.values() if entry]
        unreadable = [row for row, entry in known.values() if not entry]
        self._last = Snapshot(
            home, self._listing, entries, branches, self._commits, base, unreadable
        )
        return self._last


def _entry(row: Row) -> Entry | None:
    if not row.problem:
        return entry_of(row)
    try:
        committed = row.file.committed()
    except TicketdError:
        return None
    if committed is None:
        return None
    return Entry(row.file, committed, committed=True, damaged=True)


def entry_of(row: Row) -> Entry:
    """For a row that could be read."""
    if row.is_skimmed:
        return Entry(row.file, _from_heading(row), row.in_head, unopened=row)
    return Entry(row.file, order_of(row), row.in_head)


def order_of(row: Row) -> Order:
    return row.order() if row.has_records else _from_heading(row)


def _from_heading(row: Row) -> Order:
    """As much as the queue asks. There may be thousands, so no file is read."""
    heading = row.heading
    written = heading["status"]
    return Order(
        row.id,
        heading["title"],
        standard_status(written),
        heading["language"],
        depends_on=tuple(heading["depends_on"]),
        synonym=written if written in SYNONYMS else None,
        proposed_by=heading["proposed_by"],
    )


def is_wanted(entry: Entry, named: Collection[str]) -> bool:
    """With none named, a new order counts once it is committed."""
    if named:
        return entry.order.id in named
    return entry.committed or entry.order.supervised


def _why_left_out(entry: Entry) -> str | None:
    order = entry.order
    if order.supervised or order.finished or order.status == Status.PROPOSED:
        return None
    written, by_name = order.written_status, f"To run it: ticketd work {order.id}"
    if written in QUEUED:
        return "its file is not committed" if _lacks_a_commit(entry) else None
    if written is None:
        return "it has no status. Give it `status: PENDING`"
    if order.status == Status.BLOCKED:
        return f"it is BLOCKED. See why: ticketd show {order.id}"
    if order.status == Status.IN_PROGRESS:
        return f"it is {written}, so somebody else may have it. {by_name}"
    return f"its status is {written}, not PENDING. {by_name}"


def _lacks_a_commit(entry: Entry) -> bool:
    if entry.committed:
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
    branches: Branches
    commits: Commits
    base: str | None = None
    unreadable: Sequence[Row] = ()

    @classmethod
    def empty(cls, home: Home) -> "Snapshot":
        return cls(
            home, Listing(home), [], Branches(home), Commits(home, home.main.folder)
        )

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.home, self.needed, self.branches, self.commits, self.base)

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

    def needs_of(self, order_id: str) -> list[str]:
        return self.needs(self._order(order_id))

    def needed(self, order: Order) -> list[Order]:
        return [self._order(order_id) for order_id in self.needs(order)]

    def orders_among(self, names: Iterable[str]) -> list[Order]:
        """The orders that have these IDs, archived ones too, by ID."""
        known = (
            name for name in names if name in self._by_id or name in self._archived
        )
        return [self._order(name) for name in sorted(known)]

    def _order(self, order_id: str) -> Order:
        if order_id in self._by_id:
            return self._by_id[order_id][0].whole
        return order_of(self._archived[order_id])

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
            reasons += self._dependencies_of(order, done)
        return tuple(reasons)

    def _dependencies_of(self, order: Order, done: Collection[str]) -> list[str]:
        try:
            merged = [one.id for one in self.needed(order) if self.ledger.releases(one)]
            unfinished = self.graph.holding_back(Node.of(order), {*done, *merged})
            return unfinished or self.ledger.holding_back(order, done)
        except TicketdError as error:
            return [f"its dependencies' work, which cannot be looked for: {error}"]

    def left_out(self) -> dict[str, str]:
        """Why each order that may be meant for the queue is not in it, by its ID."""
        found = {row.id: f"it cannot be read: {row.problem}" for row in self.unreadable}
        for entry in self.entries:
            if why := _why_left_out(entry):
                found[entry.order.id] = why
        return found


def ledger(home: Home, base: str | None = None) -> Ledger:
    """For one question. A loop keeps a `Queue`, and takes its snapshot's ledger."""
    return Queue(home).scan(home, base).ledger
