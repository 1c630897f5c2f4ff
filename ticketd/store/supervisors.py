"""Which `work` runs on this machine, which orders it has, and how it was started."""

import os
import re
import shlex
import socket
from contextlib import nullcontext
from datetime import datetime, timedelta
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ticketd.store import lock, run_locks
from ticketd.store.git import config
from ticketd.store.home.home import Home
from ticketd.store.order_file import OrderFile
from ticketd.store.state import Table

_READER_SECONDS = 2
_NIGHT = timedelta(hours=24)
_BREAK = timedelta(hours=1)


class LastWork(Struct, frozen=True):
    """Disposable: without it, a hint cannot name the user's own command."""

    started: str  # Or when the one that it goes on from did.
    orders: list[str]  # The IDs that it was given.
    arguments: list[str]  # The rest of its command line.
    ended: bool = False  # It has printed its digest.
    stopped: str | None = None  # When, if it ended with work left.
    part_of_queue: bool = False  # Its orders were begun by a `work` that took all.

    @property
    def started_at(self) -> datetime:
        return datetime.fromisoformat(self.started)

    @property
    def queue(self) -> list[str]:
        """The IDs for the command that goes on. With none, it takes all orders."""
        return [] if self.part_of_queue else self.orders

    def takes(self, order_id: str) -> bool:
        return not self.orders or order_id in self.orders

    def command(self, orders: list[str]) -> str:
        return shlex.join(["ticketd", "work", *orders, *self.arguments])


_LAST_WORK = Table("last-work", LastWork)


def machine(home: Home) -> str | None:
    """This clone's name in the orders. None until `work` has run here."""
    name = home.settings.text("machine")
    return _as_word(name) if name else None


def name_machine(home: Home) -> str:
    """Two clones on one host are two machines: each has branches of its own."""
    with lock.acquire(home.lock_path("machine-name"), 60) or nullcontext():
        name = home.refreshed().settings.text("machine")
        if not name:
            host = socket.gethostname().partition(".")[0][:30]
            name = _as_word(f"{host}-{os.urandom(3).hex()}")
            config.set_locally(home.root, "ticketd.machine", name)
    return _as_word(name)


def _as_word(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-") or "machine"


def attend(home: Home, file: OrderFile, order_id: str) -> lock.Lock | None:
    """Makes this process the order's supervisor. None if another one is."""
    return lock.acquire(_lock_path(home, file, order_id))


def is_attended(home: Home, file: OrderFile, order_id: str) -> bool:
    return lock.is_held(_lock_path(home, file, order_id))


def attend_as_tower(home: Home, order_id: str) -> lock.Lock | None:
    """Shows that an unattended Tower has the order, for as long as the lock is held."""
    return lock.acquire(home.lock_path(f"tower-of-{order_id}"), _READER_SECONDS)


def has_tower(home: Home, order_id: str) -> bool:
    return lock.is_held(home.lock_path(f"tower-of-{order_id}"))


def announce(home: Home) -> lock.Lock | None:
    """Shows that a `work` is running here, for as long as the lock is held."""
    for path in _presences(home):
        held = lock.acquire(path)
        if held:
            return held
    return lock.acquire(home.lock_path(f"work-{os.getpid()}"))


def any_running(home: Home) -> bool:
    return any(map(lock.is_held, _presences(home)))


def remember(home: Home, last: LastWork) -> None:
    before = last_work(home)
    if before and _is_same_night(before, last.started_at):
        last = replace(last, started=before.started)
    _LAST_WORK.put(home, last)


def _is_same_night(before: LastWork, now: datetime) -> bool:
    """The one before is alive, was killed, or was stopped just now with work left."""
    if now - before.started_at >= _NIGHT:
        return False
    if before.stopped:
        return now - datetime.fromisoformat(before.stopped) < _BREAK
    return not before.ended


def end_night(home: Home, work_left: bool) -> None:
    last = last_work(home)
    if last and not any_running(home):
        stopped = home.now().isoformat() if work_left else None
        _LAST_WORK.put(home, replace(last, ended=True, stopped=stopped))


def last_work(home: Home) -> LastWork | None:
    return _LAST_WORK.get(home)


def _presences(home: Home) -> list[Path]:
    pattern = home.lock_path("work-*")
    return list(pattern.parent.glob(pattern.name))


def _lock_path(home: Home, file: OrderFile, order_id: str) -> Path:
    name = run_locks.of_order(home, file, order_id).name
    return home.lock_path(f"supervisor-of-{name}")
