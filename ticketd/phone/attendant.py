"""The daemon's part: it listens for replies, and sends what is in the outbox."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from ticketd.channel import phone_outbox
from ticketd.errors import TicketdError
from ticketd.phone import ledger as ledgers
from ticketd.phone import ntfy, replies, sending
from ticketd.store import lock, phone_account
from ticketd.store.home.home import Home
from ticketd.store.phone_account import PhoneAccount

_POLL_SECONDS = 0.5
_REVIEW_SECONDS = 300
# For a server that cannot be reached. One that refuses gets a longer pause.
_RETRY_SECONDS = (0.5, 1, 2, 5, 15)
_STOP_SECONDS = 2

log = logging.getLogger("ticketd")


def _retry_pause(failures: int) -> float:
    return _RETRY_SECONDS[min(failures, len(_RETRY_SECONDS) - 1)]


class Attendant:
    """Follows the settings, so `phone setup` and `phone off` need no restart."""

    def __init__(self, home: Callable[[], Home]) -> None:
        self._home = home
        self._shift: _Shift | None = None

    def follow(self, orders_changed: bool) -> None:
        account = phone_account.read(self._home())
        if self._shift and self._shift.account != account:
            self._shift.ended.set()
            self._shift = None
        if account and self._shift is None:
            self._shift = _Shift(self._home, account)
            self._shift.start()
        if self._shift and orders_changed:
            self._shift.review_wanted.set()

    def stop(self) -> None:
        """A last notice, such as the digest, must not stay behind."""
        if self._shift is None:
            return
        self._shift.ended.set()
        self._shift.worker.join(_STOP_SECONDS)
        has_unsent = self._shift.worker.is_alive() or self._shift.failures
        with suppress(TicketdError, OSError):
            if has_unsent or phone_outbox.WAITING.items(self._home()):
                phone_outbox.start_sender(self._home())


class _Shift:
    """Two threads for one account: one reads the stream, and one does all else."""

    def __init__(self, home: Callable[[], Home], account: PhoneAccount) -> None:
        self._current_home = home
        self.account = account
        self.ended = threading.Event()
        self.review_wanted = threading.Event()
        self.worker = threading.Thread(target=self._work, daemon=True)
        self.failures = 0
        self._incoming: SimpleQueue[ntfy.ServerEvent | ntfy.ServerFailure] = (
            SimpleQueue()
        )
        self._unread: list[ntfy.ServerEvent] = []
        self._attended: lock.Lock | None = None
        self._listening: lock.Lock | None = None
        self._connected = False
        self._due_at = 0.0

    @property
    def home(self) -> Home:
        return replace(self._current_home(), door="phone")

    def start(self) -> None:
        self.worker.start()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        topics = [self.account.topic, self.account.reply_topic]
        server = sending.server_of(self.account)
        failures = 0
        while not self.ended.is_set():
            since = ledgers.load(self.home).since
            asked_for = 0.0
            try:
                for event in server.subscribe(topics, since):
                    if self.ended.is_set():
                        return
                    if event.kind == "keepalive":
                        failures = 0
                    self._incoming.put(event)
            except ntfy.ServerFailure as failure:
                self._incoming.put(failure)
                asked_for = failure.pause(failures)
            self.ended.wait(max(asked_for, _retry_pause(failures)))
            failures += 1

    def _work(self) -> None:
        try:
            while not self.ended.is_set():
                try:
                    self._step()
                except Exception as error:
                    # The message may quote an order, and the log holds none of that.
                    name = type(error).__name__
                    log.error("phone: %s", name)
                    cause = f"The daemon met an error ({name})."
                    phone_outbox.note_failure(self.home, "sending", cause)
                    self.ended.wait(_RETRY_SECONDS[-1])
        finally:
            for held in filter(None, (self._attended, self._listening)):
                held.release()

    def _step(self) -> None:
        self._collect()
        home = self.home
        if self.ended.is_set() or not home.common_dir.is_dir():
            return
        self._hold_locks(home)
        is_due = time.monotonic() >= self._due_at
        has_news = self.review_wanted.is_set() or bool(phone_outbox.WAITING.items(home))
        has_replies = any(sending.TAG not in each.tags for each in self._unread)
        if not (is_due or has_replies or (has_news and not self.failures)):
            return
        self.review_wanted.clear()
        with ledgers.opened(home) as ledger:
            reader = replies.ReplyReader(home, self.account, ledger)
            reader.retry()
            while self._unread:
                reader.read(self._unread.pop(0))
            awaits_git = any(card.awaits_commit for card in ledger.cards)
        if sending.flush(home, self.account) and not awaits_git:
            self.failures = 0
            self._due_at = time.monotonic() + _REVIEW_SECONDS
        else:
            self._due_at = time.monotonic() + _retry_pause(self.failures)
            self.failures += 1

    def _collect(self) -> None:
        """Waits a moment for the stream, and takes all that it has brought."""
        with suppress(Empty):
            self._receive(self._incoming.get(timeout=_POLL_SECONDS))
        for _ in range(self._incoming.qsize()):
            self._receive(self._incoming.get())

    def _receive(self, item: ntfy.ServerEvent | ntfy.ServerFailure) -> None:
        if isinstance(item, ntfy.ServerFailure):
            if self._connected:
                log.warning("phone: %s", item.message)
            self._connected = False
            phone_outbox.note_failure(self.home, "listening", item.message)
        elif item.kind == "open":
            self._connected = True
            self._due_at = 0  # The server is back, so a send need not wait its turn.
            phone_outbox.note_failure(self.home, "listening", "")
        elif item.kind == "message":
            self._unread.append(item)

    def _hold_locks(self, home: Home) -> None:
        """They show other processes what this one is doing, and end with it."""
        attended = phone_outbox.attended_lock(home)
        listening = phone_outbox.listening_lock(home)
        if self._listening and not self._connected:
            self._listening.release()
            self._listening = None
        self._attended = self._attended or lock.acquire(attended)
        if self._connected:
            self._listening = self._listening or lock.acquire(listening)
