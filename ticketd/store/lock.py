"""Kernel locks, which end with their process and so are never stale.

The locking libraries poll, which is unfair to fifty waiting workers.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ticketd.errors import GitFailure
from ticketd.system import locks


class Lock:
    def __init__(self, fd: int) -> None:
        self.fd = fd

    @property
    def inheritable(self) -> tuple[int, ...]:
        """For a child that must keep the lock held if this process is killed."""
        return locks.for_child(self.fd)

    def write(self, data: bytes) -> None:
        os.ftruncate(self.fd, 0)
        os.lseek(self.fd, 0, os.SEEK_SET)
        os.write(self.fd, data)
        os.lseek(self.fd, 0, os.SEEK_SET)

    def release(self) -> None:
        # Closing alone would leave it held by anything long-lived that git started.
        locks.drop(self.fd)
        os.close(self.fd)

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def acquire(path: Path, seconds: float = 0) -> Lock | None:
    """None if someone else still has the lock after `seconds`."""
    return _acquire(path, seconds, lambda: False)


def require(path: Path, seconds: float, busy: str) -> Lock:
    """`busy` says who has the lock, for a caller that cannot go on without it."""
    held = acquire(path, seconds)
    if held is None:
        raise GitFailure("git-busy", busy, "Try again.")
    return held


def take_turn(path: Path, seconds: float) -> Lock | None:
    """Waits for as long as the line moves. None if one holder keeps it for `seconds`.

    Fifty writers on a slow machine make a long line, though none of them is stuck.
    """

    def has_changed_hands() -> bool:
        with suppress(OSError):
            return 0 <= time.time() - path.stat().st_mtime < seconds
        return False

    held = _acquire(path, seconds, has_changed_hands)
    if held:
        with suppress(OSError):
            os.utime(path)
    return held


def _acquire(path: Path, seconds: float, wait_on: Callable[[], bool]) -> Lock | None:
    path.parent.mkdir(parents=True, exist_ok=True)
    fd = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666)
    taken = locks.take(fd, wait=False)
    if taken:
        return Lock(fd)
    if seconds <= 0:
        os.close(fd)
        return None
    return _queue_for(fd, seconds, wait_on)


def _queue_for(fd: int, seconds: float, wait_on: Callable[[], bool]) -> Lock | None:
    """The kernel's wait has no timeout, so a thread waits, and may be left behind."""
    # The thread takes this once it has the lock, and the caller once it stops waiting.
    first_to_finish = threading.Lock()

    def wait_in_line() -> None:
        locks.take(fd, wait=True)
        in_time = first_to_finish.acquire(blocking=False)
        if not in_time:
            Lock(fd).release()

    waiter = threading.Thread(target=wait_in_line, daemon=True)
    waiter.start()
    waiter.join(seconds)
    while waiter.is_alive() and wait_on():
        waiter.join(min(seconds, 1))
    timed_out = first_to_finish.acquire(blocking=False)
    if timed_out:
        return None
    return Lock(fd)


def is_held(path: Path) -> bool:
    """Looking takes a shared lock for an instant, which `acquire` has to wait out."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        free = locks.take(fd, wait=False, shared=True)
        if free:
            locks.drop(fd)
        return not free
    finally:
        os.close(fd)
