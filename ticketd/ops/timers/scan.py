"""The orders that the timers look after, read anew at each scan."""

from msgspec import Struct

from ticketd.errors import TicketdError
from ticketd.ops import notify
from ticketd.protocol.model import Order, Question, Status
from ticketd.store import run_locks
from ticketd.store.home.home import Home
from ticketd.store.listing import with_committed
from ticketd.store.orders import Listing, OrderFile, Row, locate

# An older change of status is history: a new clone must not announce every order.
_NEWS_SECONDS = 3600


class Live(Struct, frozen=True):
    file: OrderFile
    order: Order
    in_head: Order | None

    @property
    def open(self) -> list[Question]:
        """The questions that are committed, and not settled."""
        return self.order.committed_inbox(self.in_head)


class Scanner:
    def __init__(self, home: Home) -> None:
        self.live: dict[str, Live] = {}
        # The orders that CT_HOME has put where a listing does not look.
        self.registered: dict[str, OrderFile] = {}
        self._listing = Listing(home)
        # Orders that wait for nothing, but have a new status or may lose their worker.
        self._recent: list[Order] = []
        self._status_times: dict[int, float] = {}  # By the file's fingerprint.

    def committed(self) -> list[Order]:
        """The orders to notify of, as HEAD has them."""
        orders = list(self._recent)
        for live in self.live.values():
            if live.in_head is None:
                continue
            # An answer that is typed by hand counts before it is committed.
            all_committed = len(live.open) == len(live.order.unsettled)
            same_status = live.order.status == live.in_head.status
            orders.append(live.order if all_committed and same_status else live.in_head)
        return orders

    def scan(self, home: Home) -> set[str]:
        """Returns the IDs of the live orders that have changed."""
        rows = self._listing.rows(home)
        found = {}
        waiting = [row for row in rows if row.live]
        for row, order, in_head in with_committed(waiting):
            found[order.id] = Live(row.file, order, in_head)
        found |= self._read_registered(rows)
        for order_id, old in self.live.items():
            new = found.get(order_id)
            if new == old or not old.file.checkout.root.exists():
                continue
            if old.file.checkout.operation() and not (new and new.open):
                # A rebase takes commits away and brings them back.
                found.setdefault(order_id, old)
            else:
                _report_loss(home, old, new)
        before, self.live = self.live, found
        self._recent = [*self._read_recent(home, rows), *_with_workers(home, rows)]
        return {key for key in {*found, *before} if found.get(key) != before.get(key)}

    def _read_registered(self, rows: list[Row]) -> dict[str, Live]:
        if not self.registered:
            return {}
        listed = {row.file for row in rows}
        found = {}
        for order_id, file in list(self.registered.items()):
            live = None if file in listed else _read(file)
            if live and live.open:
                found[order_id] = live
            else:
                del self.registered[order_id]
        return found

    def _read_recent(self, home: Home, rows: list[Row]) -> list[Order]:
        since = home.clock().timestamp() - _NEWS_SECONDS
        idle = [
            row
            for row in rows
            if row.quiet_since > since  # It may have a recent record of a status.
            and not row.live
            and row.heading["status"] != Status.IN_PROGRESS
        ]
        known = self._status_times
        self._status_times = {
            row.fingerprint: known.get(row.fingerprint) or _status_time(row.order())
            for row in idle
        }
        recent = [row for row in idle if self._status_times[row.fingerprint] > since]
        unsent = [row for row in recent if notify.due(home, row.order())]
        committed = with_committed(unsent)
        return [in_head for _, _, in_head in committed if in_head]


def _with_workers(home: Home, rows: list[Row]) -> list[Order]:
    """A worker that is killed tells nobody, so the timers look at its lock."""
    with_runs = run_locks.ids_with_runs(home)
    running = [
        row
        for row in rows
        if not row.live
        and row.heading.get("status") == Status.IN_PROGRESS
        and row.id in with_runs
    ]
    return [in_head for _, _, in_head in with_committed(running) if in_head]


def _status_time(order: Order) -> float:
    """When ticketd set the status that the order has. -1 if it was set by hand."""
    changes = [event for event in order.events if event.kind == "status"]
    if changes and changes[-1].value == order.status and changes[-1].at:
        return changes[-1].at.timestamp()
    return -1


def _read(file: OrderFile) -> Live | None:
    try:
        return Live(file, file.read(), file.committed())
    except TicketdError:
        return None


def _report_loss(home: Home, old: Live, new: Live | None) -> None:
    still_open = {question.number for question in new.open} if new else set()
    closed = [question for question in old.open if question.number not in still_open]
    if not closed:
        return
    try:
        in_head = locate(home, old.order.id).committed()  # It may be renamed.
    except TicketdError:
        in_head = old.file.committed()
    gone = [each for each in closed if not (in_head and in_head.find(each.number))]
    if gone:
        notify.report(home, "left-head", old.order, home.clock().isoformat(), gone)
