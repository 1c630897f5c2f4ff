"""Which `work` runs on this machine, and which orders it has."""

import os
import re
import socket
import sys
from contextlib import nullcontext
from pathlib import Path

from ticketd.store import lock, run_locks
from ticketd.store.git import config
from ticketd.store.home.home import Home
from ticketd.store.order_file import OrderFile

_READER_SECONDS = 2


def machine(home: Home) -> str | None:
    """This clone's name in the orders. None until `work` has run here."""
    name = home.settings.text("machine")
    return _as_word(name) if name and not _is_a_copy(home, name) else None


def _host() -> str:
    """A Mac's name changes with its network, so there it tells nothing."""
    return "mac" if sys.platform == "darwin" else _as_word(socket.gethostname())


def _is_a_copy(home: Home, name: str) -> bool:
    """Whether the name was given on another host, or to a clone that is still there."""
    words = (home.settings.text("machineAt") or "").split(" ", 2)
    if not home.settings.remote or len(words) < 3 or words[0] != _as_word(name):
        return False
    host, original = words[1], Path(words[2])
    is_beside = os.path.exists(original) and not original.samefile(home.common_dir)
    return host != _host() or is_beside


def name_machine(home: Home) -> str:
    """Two clones on one host are two machines: each has branches of its own."""
    with lock.acquire(home.lock_path("machine-name"), 60) or nullcontext():
        name = machine(home.refreshed())
        if not name:
            host = socket.gethostname().partition(".")[0][:30]
            name = _as_word(f"{host}-{os.urandom(3).hex()}")
            config.set_locally(home.root, "ticketd.machine", name)
            name = machine(home.refreshed()) or name  # The environment comes first.
        place = f"{name} {_host()} {home.common_dir}"
        if place != home.settings.text("machineAt"):
            config.set_locally(home.root, "ticketd.machineAt", place)
    return name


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


def _presences(home: Home) -> list[Path]:
    pattern = home.lock_path("work-*")
    return list(pattern.parent.glob(pattern.name))


def _lock_path(home: Home, file: OrderFile, order_id: str) -> Path:
    name = run_locks.of_order(home, file, order_id).name
    return home.lock_path(f"supervisor-of-{name}")
