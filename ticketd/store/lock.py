"""Kernel locks, which end with their process and so are never stale.

The locking libraries poll, which is unfair to fifty waiting workers, and they add to every start-up.
"""

import os
import sys
import threading
import time
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _take(fd: int, wait: bool, shared: bool) -> None:
        while True:
            try:
                return msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)
            except OSError:
                if not wait:
                    raise BlockingIOError from None
                time.sleep(0.01)

    def _drop(fd: int) -> None:
        msvcrt.locking(fd, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _take(fd: int, wait: bool, shared: bool) -> None:
        fcntl.flock(
            fd,
            (fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            | (0 if wait else fcntl.LOCK_NB),
        )

    def _drop(fd: int) -> None:
        fcntl.flock(fd, fcntl.LOCK_UN)


class Lock:
    def __init__(self, fd: int) -> None:
        self.fd = fd

    @property
    def inheritable(self) -> tuple[int, ...]:
        """For a child that must keep the lock held if this process is killed."""
        return () if sys.platform == "win32" else (self.fd,)

    def write(self, data: bytes) -> None:
        os.ftruncate(self.fd, 0)
        os.lseek(self.fd, 0, os.SEEK_SET)
        os.write(self.fd, data)
        os.lseek(self.fd, 0, os.SEEK_SET)

    def release(self) -> None:
        # Closing alone would leave it held by anything long-lived that git has started.
        _drop(self.fd)
        os.close(self.fd)

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def acquire(path: Path, seconds: float = 0) -> Lock | None:
    path.parent.mkdir(parents=True, exist_ok=True)
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        _take(fd, wait=False, shared=False)
        return Lock(fd)
    except BlockingIOError:
        if seconds <= 0:
            os.close(fd)
            return None
    claim = threading.Lock()  # Whichever side takes this second owns the descriptor.

    def queue() -> None:
        _take(fd, wait=True, shared=False)
        if not claim.acquire(blocking=False):
            os.close(fd)

    waiter = threading.Thread(target=queue, daemon=True)
    waiter.start()
    waiter.join(seconds)
    return None if claim.acquire(blocking=False) else Lock(fd)


def is_held(path: Path) -> bool:
    try:
        fd = os.open(path, os.O_RDONLY)
    except OSError:
        return False
    try:
        _take(fd, wait=False, shared=True)
        return False
    except BlockingIOError:
        return True
    finally:
        os.close(fd)
