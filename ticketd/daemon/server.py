"""The daemon's life: its lock, its heartbeat, and the loop that runs the timers."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ticketd import __version__
from ticketd.agents.bat.board import Board
from ticketd.channel import sent_log, wire
from ticketd.channel.retry_queue import RetryQueue
from ticketd.daemon.connection import Connection
from ticketd.daemon.file_events import FileEvents
from ticketd.daemon.listener import Listener, inode, remove_leftovers
from ticketd.daemon.page import Page
from ticketd.errors import Refused, TicketdError
from ticketd.ops import daemon, liveness, remote
from ticketd.ops.timers.leases import Leases
from ticketd.ops.timers.timers import Timers
from ticketd.phone.attendant import Attendant
from ticketd.protocol import names
from ticketd.store import lock
from ticketd.store.git import libgit2
from ticketd.store.home.home import Home
from ticketd.system import processes

_RESCAN_SECONDS = 5
_IDLE_SHARE = 400  # An idle daemon rests this many times as long as a scan takes.
_BUSY_SHARE = 4
_BEATS_A_CHECK = 3

log = logging.getLogger("ticketd")


def serve(home: Home) -> None:
    held = _take_lock(home)
    if held is None:
        message = (
            "A daemon is already running for this repository (pid"
            f" {daemon.status(home)['pid']})."
        )
        raise Refused("already-running", message, "To end it, run: ticketd daemon stop")
    # Windows' default loop cannot watch a socket, which the page needs.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(Server(home, held).run())


def _take_lock(home: Home) -> lock.Lock | None:
    if daemon.answers(home):  # One of another version may hold another lock.
        return None
    # A status check holds the lock for an instant.
    held = lock.acquire(home.daemon_lock, 0.2)
    if held:
        # With the lock held, clients would trust the port that a killed daemon left.
        remove_leftovers(home.common_dir)
        held.write(str(os.getpid()).encode())
    return held


class Server:
    def __init__(self, home: Home, held: lock.Lock) -> None:
        self.listener = Listener(home, self._accept)
        self.held = held
        self.page = Page(lambda: self.home)
        self.phone = Attendant(lambda: self.home)
        self.connections: set[Connection] = set()
        self.leases = Leases(lambda: home.clock().timestamp())
        self.board = Board()
        queue = RetryQueue(on_outcome=lambda: self._from_thread(None))
        self.timers = Timers(home, queue, self.leases)
        self._wanted = asyncio.Event()
        self._stopping = asyncio.Event()
        self._stale = True
        self._last_trouble = ""
        self._beside_orders: set[object] = set()

    @property
    def home(self) -> Home:
        return self.timers.home

    @property
    def waiters(self) -> int:
        return sum(each.awaited is not None for each in self.connections)

    def changed(self, order_id: str | None) -> None:
        self._nudge({order_id})
        self.page.news.tell()
        self._stale = True
        self._wanted.set()

    def reconsider(self) -> None:
        """A timer has moved, though the repository has not changed."""
        self._wanted.set()

    def stop(self, why: str) -> None:
        log.info("stopping: %s", why)
        self._stopping.set()

    def _nudge(self, order_ids: set[str] | set[str | None]) -> None:
        file_ids = {names.without_suffix(each) for each in order_ids if each}
        for connection in self.connections:
            if connection.awaited in file_ids:
                connection.look_again()

    def _from_thread(self, order_id: str | None) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.changed, order_id)

    def _on_signal(self, number: int, _: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.stop, signal.Signals(number).name)

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        for each in processes.STOP_SIGNALS:
            signal.signal(each, self._on_signal)
        sent_log.forget_old(self.home)
        await asyncio.to_thread(_warm_up)
        self._file_events = FileEvents(self._from_thread)
        await self.page.follow()
        await self.listener.open()
        log.info(
            "ticketd %s serves %s (pid %d, socket %s)",
            __version__,
            self.home.root,
            os.getpid(),
            self.listener.name,
        )
        tasks = [
            asyncio.create_task(self._beat()),
            asyncio.create_task(self._run_timers()),
            asyncio.create_task(self._stopping.wait()),
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            self._file_events.stop()
            self.listener.close()
            for connection in self.connections:
                connection.writer.close()
            for task in tasks:
                task.cancel()
            await self.page.close()
            self.phone.stop()

    async def _accept(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        connection = Connection(self, reader, writer)
        self.connections.add(connection)
        try:
            await connection.serve()
        finally:
            self.connections.discard(connection)

    async def _beat(self) -> None:
        while True:
            for _ in range(_BEATS_A_CHECK):
                await asyncio.sleep(wire.HEARTBEAT_SECONDS)
                self.listener.beat()
            if self._has_lost_repository():
                return self.stop("the repository has been deleted or moved")
            await self.listener.reopen_if_removed()

    def _has_lost_repository(self) -> bool:
        """A new repository at the same path has another lock."""
        is_same = inode(self.home.daemon_lock) == os.fstat(self.held.fd).st_ino
        return not (is_same and self.home.root.exists())

    async def _run_timers(self) -> None:
        rescan_at = 0.0
        while True:
            self._wanted.clear()
            scan = self._stale or time.monotonic() >= rescan_at
            self._stale = False
            changed, due, cost = await asyncio.to_thread(self._round, scan)
            self._nudge(changed)
            self.phone.follow(orders_changed=bool(changed))
            other_news = self._other_news()
            if changed or other_news:
                self.page.news.tell()
            if scan:
                await self.page.follow()
                pause = max(_RESCAN_SECONDS, _IDLE_SHARE * cost)
                rescan_at = time.monotonic() + min(120, pause)
            await self._rest(cost, rescan_at, due)

    async def _rest(self, cost: float, rescan_at: float, due: float | None) -> None:
        """Until something changes or is due. A burst of changes makes one round."""
        await asyncio.sleep(min(1, max(0.02, _BUSY_SHARE * cost)))
        seconds = rescan_at - time.monotonic()
        if due is not None:
            seconds = min(seconds, due - self.home.clock().timestamp())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wanted.wait(), max(0, seconds))

    def _other_news(self) -> bool:
        """Whether something has changed that the page shows and no order holds."""
        before = self._beside_orders
        with suppress(TicketdError, OSError):
            leases = self.leases.report(self.home.settings.lease_seconds)
            lapsed = [
                (each["order"], each["question"]) for each in leases if each["lapsed"]
            ]
            self._beside_orders = {
                *lapsed,
                *remote.warnings(self.home),
                *liveness.signs(self.home),
            }
        return self._beside_orders != before

    def _round(self, scan: bool) -> tuple[set[str], float | None, float]:
        """The orders that changed, when a timer is next due, and the processor time."""
        started = time.thread_time()
        changed, due = set[str](), None
        if scan:
            with self._surviving():
                changed = self.timers.scan()
                self._file_events.follow(self._places())
        # After a scan that failed, the timers go on with what the last one found.
        with self._surviving():
            due = self.timers.tick()
        return changed, due, time.thread_time() - started

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """One bad file must not end the daemon."""
        try:
            yield
        except Exception as error:
            # The message may quote an order, and the log holds none of their text.
            trouble = type(error).__name__
            if isinstance(error, TicketdError):
                trouble = error.code
            if trouble != self._last_trouble:
                log.error("scan failed (%s). To see why, run: ticketd inbox", trouble)
            self._last_trouble = trouble

    def _places(self) -> set[tuple[Path, bool]]:
        home = self.home
        places = {
            (home.common_dir, False),
            (home.common_dir / "refs" / "heads", True),
            (home.common_dir / "reftable", False),
        }
        for checkout in {
            home.main,
            *(each.file.checkout for each in self.timers.live.values()),
        }:
            places |= {(checkout.directory, False), (checkout.git_dir, False)}
        return places


def _warm_up() -> None:
    """Loads the heavy libraries before the first asker has to wait for them."""
    from ticketd.protocol.reading.read import read

    libgit2.switch_on()
    read(b"---\nid: T1\n---\n#### Q-1: warm\n", "T1.md")
