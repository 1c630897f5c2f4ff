"""What must happen although no command runs. The daemon does it, or else `watch`."""

import logging
import math
import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from ticketd.channel.retry_queue import RetryQueue
from ticketd.errors import TicketdError
from ticketd.ops import notify, remote, writes
from ticketd.ops.timers.leases import Leases
from ticketd.ops.timers.scan import Live, Scanner
from ticketd.protocol.model import Order, Status
from ticketd.protocol.moves import chain_moves, deadlines
from ticketd.protocol.notices import notifications, subjects
from ticketd.protocol.notices.subjects import Audience, Facts
from ticketd.store import orders
from ticketd.store.checkout import Checkout
from ticketd.store.git import objects
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile
from ticketd.store.remote import state


def _announce_fetched(home: Home, queue: RetryQueue) -> None:
    for name, old_blob in state.take_fetched(home).items():
        file = OrderFile(home.main, name)
        try:
            old = objects.GitProgram(home.main.root).blobs([old_blob])[0]
            before = file.parse(old) if old else None
            order = file.committed()
        except TicketdError:
            continue
        if order and not _old_news(before, order):
            facts = notify.facts(home, in_background=True)
            due = notifications.due(order, facts, Audience.TOWER, Audience.USER)
            notify.enqueue(home, queue, due)


def _old_news(before: Order | None, order: Order) -> bool:
    """An edit to an order that was finished before, perhaps before this clone was."""
    if not order.finished:
        return False
    if before is None:
        return not order.events
    return subjects.status_key("", before) == subjects.status_key("", order)


UNANNOUNCED_SECONDS = 60
REFUSED_SECONDS = 60
_SETTINGS_SECONDS = 1  # A burst of scans reads the global settings once.
_RETRY_SECONDS = 5

log = logging.getLogger("ticketd")

Timer = Callable[[], list[float]]  # Does what is due, and says when to run it next.


class Timers:
    """`scan` reads the repository and `tick` does what is due, both in one thread."""

    def __init__(
        self, home: Home, queue: RetryQueue, leases: Leases | None = None
    ) -> None:
        """Without `leases` it is not a daemon's: it notifies, but never writes."""
        self.home = home
        self.queue = queue
        self.leases = leases
        self._scanner = Scanner(home)
        self._settings_read = -math.inf
        self._warned: set[str] = set()
        self._unannounced_since: dict[str, dict[str, float]] = {}
        self._busy_since: dict[Checkout, float] = {}

    @property
    def live(self) -> dict[str, Live]:
        return self._scanner.live

    @property
    def registered(self) -> dict[str, OrderFile]:
        return self._scanner.registered

    def scan(self) -> set[str]:
        """Returns the IDs of the orders that have changed, in the file or in HEAD."""
        if time.monotonic() > self._settings_read + _SETTINGS_SECONDS:
            self.home = self.home.refreshed()
            self._settings_read = time.monotonic()
        else:
            self.home = self.home.refreshed_locally()
        warnings = self.home.settings.warnings
        for warning in sorted(set(warnings) - self._warned):
            log.warning("%s", warning)
        self._warned = set(warnings)
        changed = self._scanner.scan(self.home)
        if self.leases:
            self.leases.keep(
                {
                    (live.order.id, question.number)
                    for live in self.live.values()
                    for question in live.open
                }
            )
        return changed

    def tick(self) -> float | None:
        """Returns the time at which the next thing is due."""
        timers: list[tuple[str, Timer]] = [
            ("remote", self._poll_remote),
            ("retries", self._retry),
            ("busy", self._report_busy),
        ]
        facts = notify.facts(self.home, in_background=True)
        for order in self._scanner.committed():
            timers.append((order.id, partial(self._notify, order, facts)))
        if self.leases:
            for live in self.live.values():
                timers.append((live.order.id, partial(self._write, live)))
        due = []
        for name, timer in timers:
            due += self._run(name, timer)
        return min(due, default=None)

    def _now(self) -> float:
        return self.home.clock().timestamp()

    def _run(self, name: str, timer: Timer) -> list[float]:
        """One timer that fails must not stop another."""
        try:
            return timer()
        except TicketdError as error:
            log.warning("%s: %s", name, error.code)
        except Exception as error:
            # The message may quote an order, and the log holds none of their text.
            log.error("%s: %s", name, type(error).__name__)
        return [self._now() + _RETRY_SECONDS]

    def _poll_remote(self) -> list[float]:
        if not self.home.settings.remote:
            return []
        # Without leases this is a Tower's `watch`, so somebody is waiting.
        idle = not self.live and self.leases is not None
        remote.refresh(self.home, idle=idle)
        _announce_fetched(self.home, self.queue)
        return [self._now() + remote.seconds_to_poll(self.home, idle)]

    def _retry(self) -> list[float]:
        open_keys = {
            subjects.woken_key(live.order, question)
            for live in self.live.values()
            for question in live.open
        }
        return self.queue.retry(self.home, open_keys)

    def _notify(self, order: Order, facts: Facts) -> list[float]:
        """Sends what no command has. Whoever made the change gets a minute to do so."""
        facts = replace(facts, now=self._now())
        due = notifications.due(order, facts, Audience.TOWER, Audience.USER)
        wake_ups = {
            key
            for notice in due
            if notice.row.audience == Audience.TOWER
            for key in notice.keys
        }
        known = self._unannounced_since.pop(order.id, {})
        since = {
            key: known.get(key, facts.now) for key in wake_ups - self.queue.under_way()
        }
        if since:
            self._unannounced_since[order.id] = since
            our_turn = min(since.values()) + UNANNOUNCED_SECONDS
            if facts.now < our_turn:
                return [our_turn]
        notify.enqueue(self.home, self.queue, due)
        return notifications.later(order, facts)

    def _report_busy(self) -> list[float]:
        now = self._now()
        checkouts = {live.file.checkout for live in self.live.values()}
        self._busy_since = {
            checkout: self._busy_since.get(checkout, now)
            for checkout in checkouts
            if checkout.operation() or (checkout.git_dir / "index.lock").exists()
        }
        for live in self.live.values():
            since = self._busy_since.get(live.file.checkout, now)
            if now >= since + REFUSED_SECONDS:
                notify.report(self.home, "writes-refused", live.order, str(since))
        limits = [since + REFUSED_SECONDS for since in self._busy_since.values()]
        return [limit for limit in limits if limit > now]

    def _write(self, live: Live) -> list[float]:
        home, file, order = self.home, live.file, live.order
        at = orders.situation(home, file)
        if order.chains and chain_moves.advance(order, at):
            # A step was answered by hand. Any write adds the next one.
            writes.write(home, file, "step", "daemon", lambda *_: [])
            return []
        if order.status != Status.IN_PROGRESS:
            return []
        # Only ticketd writes a deadline, so other tools' orders are not blocked here.
        timed = [each for each in live.open if each.blocks and each.deadline]
        late = deadlines.overdue(order, timed, at)
        if late:
            return self._block(live, late, "timeout")
        lease_ends = self._lease_ends(order)
        lapsed = [number for number, end in lease_ends.items() if end <= self._now()]
        if lapsed:
            return self._block(live, lapsed, "lapsed")
        due = [deadlines.deadline(order, each, at) for each in timed]
        return [*(each.timestamp() for each in due if each), *lease_ends.values()]

    def _lease_ends(self, order: Order) -> dict[int, float]:
        settings = self.home.settings
        if self.leases and settings.is_on("blockOnLapse"):
            return self.leases.ends(order.id, settings.lease_seconds)
        return {}

    def _block(self, live: Live, numbers: list[int], cause: str) -> list[float]:
        log.info("fallback %s: %s", live.order.id, cause)
        writes.fall_back(self.home, live.file, numbers, cause, "daemon")
        return []
