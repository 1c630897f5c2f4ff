"""Waiting for a change. Every wait of a worker or the Tower is built on this.

The daemon's socket, the file and the remote are behind it. The socket only says when
to look: the order is always read from the checkout.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Self

from ticketd.channel import feed
from ticketd.channel.client import DaemonLink, Lost
from ticketd.errors import BadInput, Refused, TicketdError
from ticketd.ops import notify, remote
from ticketd.protocol.model import Order
from ticketd.store import files, lock
from ticketd.store.home.home import Home
from ticketd.store.home.own_checkout import HomeMoved
from ticketd.store.orders import OrderFile, locate

# An editor or git may take a file away, or half write it, for a moment.
_GRACE_SECONDS = 1.5
_SOCKET_GLANCE_SECONDS = 1
_GLANCE_SECONDS = 0.05
_LEAST_REST_SECONDS = 1
_MOST_REST_SECONDS = 30
_IDLE_SHARE = 50

Cancelled = Callable[[], bool]


def never() -> bool:
    return False


class Deadline:
    """How long a caller will wait: for ever, if `seconds` is None."""

    def __init__(self, seconds: float | None, cancelled: Cancelled = never) -> None:
        if seconds is None:
            self._until = math.inf
        else:
            self._until = time.monotonic() + seconds
        self.cancelled = cancelled

    @property
    def left(self) -> float:
        return max(0.0, self._until - time.monotonic())

    @property
    def over(self) -> bool:
        return self.left == 0 or self.cancelled()


class OrderWatcher:
    """Follows one order through edits, renames, rebases and moves of its home."""

    def __init__(self, home: Home, file: OrderFile, known: Order | None = None) -> None:
        """Without a `known` version of the order, it must be readable now."""
        self.home = home
        self.file = file
        self.warnings: list[str] = []
        self.url: str | None = None
        self.trouble: TicketdError | None = None  # Why the last look failed.
        self._trouble_since = 0.0
        self._link: DaemonLink | None = None
        self._settings = self._settings_signature()
        self._signature: files.Signature | None = None
        self.order = known or file.read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hang_up()

    def versions(self, patience: Deadline) -> Iterator[Order]:
        """The order now and after each pause, for a caller that needs no socket."""
        while True:
            if self.look():
                yield self.order
            if patience.over:
                return
            self.pause(patience)

    # Looking

    def look(self, check: Callable[[Order], None] = lambda _: None) -> bool:
        """Brings `order` up to date. False while it is unreadable or fails the `check`.

        If that lasts, it raises the cause.
        """
        try:
            self._relocate()
            remote.refresh(self.home)
            order, signature = self._read()
            check(order)
        except (BadInput, Refused, HomeMoved) as error:
            # A rebase takes commits away and brings them back, however long it takes.
            if self.trouble is None or self.file.checkout.operation():
                self._trouble_since = time.monotonic()
            self.trouble = error
            self.forget()
            if time.monotonic() - self._trouble_since < _GRACE_SECONDS:
                return False
            raise
        self.order, self._signature, self.trouble = order, signature, None
        return True

    def forget(self) -> None:
        """Makes the next look read the order, even if its file has not changed."""
        self._signature = None

    def _read(self) -> tuple[Order, files.Signature | None]:
        signature = files.signature(self.file.path)
        if signature is not None and signature == self._signature:
            return self.order, signature
        # The commit that ends a write changes what counts, but not the file.
        if lock.is_held(self.home.lock_path("write")):
            signature = None
        return self.file.read(), signature

    def _settings_signature(self) -> files.Signature | None:
        return files.signature(self.home.common_dir / "config")

    def _relocate(self) -> None:
        """A setting may move the orders to another checkout, and anyone may rename."""
        settings = self._settings_signature()
        if settings != self._settings:
            self.home = self.home.refreshed()
        elif self.file.path.exists():
            return
        self.forget()
        self.file = locate(self.home, self.order.id)
        self._settings = settings

    # Pausing

    @property
    def on_socket(self) -> bool:
        return self._link is not None

    def connect(self) -> None:
        """Turns to the daemon, if there is one that this process may use."""
        self._link = self._link or notify.open_link(self.home)

    def subscribe(self, numbers: Sequence[int]) -> None:
        """Holds these questions' leases, and has the daemon say when to look."""
        if self._link is None:
            return
        root = str(self.file.checkout.root)
        try:
            reply = self._link.call(
                "wait", order=self.order.id, checkout=root, questions=numbers
            )
        except (Lost, Refused) as cause:
            self._lose_link(cause)
        else:
            self.url = reply.get("url")
            self.warnings += self._link.warnings

    def pause(self, patience: Deadline) -> None:
        """Returns when it is time to look again."""
        longest = min(patience.left, remote.seconds_to_poll(self.home))
        poll = self.home.settings.poll_seconds
        if self._link is None:
            time.sleep(min(poll, longest))
            return
        marked = any(question.file_channel for question in self.order.unsettled)
        glance = poll if marked else _SOCKET_GLANCE_SECONDS
        try:
            event = self._link.receive(min(glance, longest))
        except Lost as cause:
            self._lose_link(cause)
            return
        if event:
            self.forget()

    def _lose_link(self, cause: Exception) -> None:
        self.warnings.append(f"{cause} Using the file instead.")
        self._hang_up()

    def _hang_up(self) -> None:
        if self._link:
            with suppress(OSError):
                self._link.connection.close()
        self._link = None


def changes(
    home: Home | None, patience: Deadline, share: float = _IDLE_SHARE
) -> Iterator[list[feed.Line]]:
    """Yields at once, whenever any order may have changed, and when time is up.

    It gives the notifications that this machine has sent since this call. A commit may
    come without one, so it also yields after a rest, `share` times as long as the
    caller's last look took. With no `home`, as for several repositories, it only rests.
    """
    reader = feed.FeedReader(home) if home else None

    def looks() -> Iterator[list[feed.Line]]:
        news: list[feed.Line] = []
        while True:
            started = time.monotonic()
            yield news
            if patience.over:
                return
            rest = max(_LEAST_REST_SECONDS, share * (time.monotonic() - started))
            seconds = min(rest, _MOST_REST_SECONDS, patience.left)
            if home:
                seconds = min(seconds, remote.seconds_to_poll(home))
            news = _next_news(reader, Deadline(seconds, patience.cancelled))

    return looks()


def _next_news(reader: feed.FeedReader | None, rest: Deadline) -> list[feed.Line]:
    while True:
        news = reader.news() if reader else []
        if news or rest.over:
            return news
        time.sleep(min(_GLANCE_SECONDS, rest.left))


def until(condition: Callable[[], bool], seconds: float) -> bool:
    """For what another process is about to do, outside the orders."""
    patience = Deadline(seconds)
    while not condition():
        if patience.over:
            return False
        time.sleep(_GLANCE_SECONDS)
    return True
