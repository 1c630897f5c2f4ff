"""The timers: what must happen although no command is running. The daemon keeps them, or else `watch` does."""

import logging
from dataclasses import dataclass

from ticketd.channel import notices, sent_log, tower_routes
from ticketd.channel.retry_queue import RetryQueue
from ticketd.errors import TicketdError
from ticketd.ops import notify, remote
from ticketd.ops.background.leases import Leases
from ticketd.ops.background.silence import report_silence
from ticketd.ops.reading.inbox import committed_open
from ticketd.protocol import chain_moves, transitions
from ticketd.protocol.model import Order, Question, Status
from ticketd.store import history, orders
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home
from ticketd.store.listing import Listing, with_committed

UNANNOUNCED_SECONDS = 60
REFUSED_SECONDS = 60
_RETRY_SECONDS = 5

log = logging.getLogger("ticketd")


@dataclass(frozen=True)
class Live:
    file: OrderFile
    order: Order
    open: list[Question]  # Committed, and not settled.


class Timers:
    """`scan` reads the repository and `tick` does what is due. Call both from one thread."""

    def __init__(
        self, home: Home, waker: RetryQueue, leases: Leases | None = None
    ) -> None:
        """Without `leases` it is no daemon's: it only wakes and tells, and never writes."""
        self.home = home
        self.waker = waker
        self.leases = leases
        self.listing = Listing(home)
        self.live: dict[str, Live] = {}
        self.registered: dict[
            str, OrderFile
        ] = {}  # Where CT_HOME has put an order, against the usual rule.
        self._first_seen: dict[str, float] = {}
        self._busy_since: dict[str, float] = {}

    def scan(self) -> set[str]:
        """Returns the IDs of the orders that have changed, in the file or in HEAD."""
        self.home = self.home.refreshed()
        rows = self.listing.rows(self.home)
        found = {
            order.id: Live(row.file, order, committed_open(order, in_head))
            for row, order, in_head in with_committed(
                (row for row in rows if row.live), libgit2=True
            )
        }
        usual = {row.file for row in rows} if self.registered else set()
        for order_id, file in list(self.registered.items()):
            live = None if file in usual else self._read(file)
            if live and live.open:
                found[order_id] = live
            else:
                del self.registered[order_id]
        for order_id, old in self.live.items():
            if found.get(order_id) != old and old.file.checkout.root.exists():
                if old.file.checkout.operation() and not (
                    order_id in found and found[order_id].open
                ):
                    found.setdefault(
                        order_id, old
                    )  # A rebase takes commits away and brings them back.
                else:
                    self._report_loss(old, found.get(order_id))
        changed = {
            order_id
            for order_id in {*found, *self.live}
            if found.get(order_id) != self.live.get(order_id)
        }
        self.live = found
        if self.leases:
            self.leases.keep(
                {
                    (each.order.id, question.number)
                    for each in found.values()
                    for question in each.open
                }
            )
        return changed

    def _read(self, file: OrderFile) -> Live | None:
        try:
            order = file.read()
            return Live(file, order, committed_open(order, history.committed(file)))
        except TicketdError:
            return None

    def _report_loss(self, old: Live, new: Live | None) -> None:
        still_open = {question.number for question in new.open} if new else set()
        if closed := [
            question for question in old.open if question.number not in still_open
        ]:
            in_head = history.committed(new.file if new else old.file)
            gone = [
                question
                for question in closed
                if not (in_head and in_head.find(question.number))
            ]
            notices.tell_user(self.home, "left-head", old.order, gone)

    def tick(self) -> float | None:
        """Returns the time at which the next thing is due."""
        polls = self._poll()
        now = self.home.clock().timestamp()
        keys = {
            sent_log.woken_key(each.order, question)
            for each in self.live.values()
            for question in each.open
        }
        self._first_seen = {key: self._first_seen.get(key, now) for key in keys}
        due = polls + self.waker.retry(self.home, keys)
        busy = {}
        for live in self.live.values():
            checkout = live.file.checkout
            if checkout not in busy:
                busy[checkout] = (
                    bool(checkout.operation())
                    or (checkout.git_dir / "index.lock").exists()
                )
            try:
                due += (
                    self._announce(live, now)
                    + report_silence(self.home, live.order)
                    + self._report_busy(live, busy[checkout], now)
                )
                due += self._write(live, now) if self.leases else []
            except TicketdError as error:
                log.warning("%s: %s", live.order.id, error.code)
                due.append(now + _RETRY_SECONDS)
        return min(due, default=None)

    def _poll(self) -> list[float]:
        if not self.home.settings.remote:
            return []
        from ticketd.ops.background import remote_news

        # Without a daemon, this timers is a Tower's `watch`, and somebody is waiting.
        idle = not self.live and self.leases is not None
        remote.refresh(self.home, idle=idle)
        remote_news.announce(self.home, self.waker)
        return [self.home.clock().timestamp() + remote.seconds_to_poll(self.home, idle)]

    def _announce(self, live: Live, now: float) -> list[float]:
        """Wakes the Tower for committed questions that no notification has followed."""
        order = live.order
        keys = self.waker.unsent(
            self.home, (sent_log.woken_key(order, question) for question in live.open)
        )
        due = min(
            (self._first_seen[key] + UNANNOUNCED_SECONDS for key in keys), default=now
        )
        if due > now:
            return [due]
        if keys:
            self.waker.submit(
                self.home,
                order,
                "help" if order.status == Status.BLOCKED else "question",
                keys,
            )
            if not tower_routes.has_tower(self.home):
                notices.tell_user(self.home, "no-tower", order, live.open)
        # A chain's later steps, and a batch that its asker is announcing, have been claimed or soon will be.
        notices.tell_user(
            self.home,
            "escalated",
            order,
            [each for each in live.open if each.user_only],
        )
        return []

    def _report_busy(self, live: Live, busy: bool, now: float) -> list[float]:
        if not busy:
            self._busy_since.pop(live.order.id, None)
            return []
        since = self._busy_since.setdefault(live.order.id, now)
        if now < since + REFUSED_SECONDS:
            return [since + REFUSED_SECONDS]
        notices.tell_user(self.home, "writes-refused", live.order, once=str(since))
        return []

    def _write(self, live: Live, now: float) -> list[float]:
        home, file, order = self.home, live.file, live.order
        at = orders.situation(home, file)
        if order.chains and chain_moves.advance(
            order, at
        ):  # A step was answered by hand.
            notify.changed(
                home, orders.write(home, file, "step", "daemon", lambda *_: [])
            )
            return []
        if order.status != Status.IN_PROGRESS:
            return []
        # Only ticketd writes a deadline, so an order that other tools run is never blocked from here.
        timed = [
            question for question in live.open if question.blocks and question.deadline
        ]
        due = [
            time.timestamp()
            for question in timed
            if (time := transitions.deadline(order, question, at))
        ]
        late, cause = transitions.overdue(order, timed, at), "timeout"
        if self.leases and not late and home.settings.flag("blockOnLapse", False):
            ends = self.leases.ends(order.id, home.settings.lease_seconds)
            late, cause = (
                [number for number, time in ends.items() if time <= now],
                "lapsed",
            )
            due += ends.values()
        if late:
            log.info("fallback %s: %s", order.id, cause)
            notify.fall_back(home, file, late, cause, "daemon")
            return []
        return due
