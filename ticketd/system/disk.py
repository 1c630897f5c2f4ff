"""Flushing and replacing files."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# Windows refuses to replace a file that an editor, a reader or a virus scanner has
# open, and to open one that is being replaced. Elsewhere a refusal is final.
BUSY_SECONDS = 3.0 if sys.platform == "win32" else 0.0


def patiently(action: Callable[[], T]) -> T:
    """Repeats an action on a file while another program is in its way."""
    give_up = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() >= give_up:
                raise
        time.sleep(0.01)


def flush(fd: int) -> None:
    """Returns when the file's content is on the disk."""
    if sys.platform == "darwin":
        import fcntl

        # On macOS fsync stops at the drive's cache. Network volumes offer no more.
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
    os.fsync(fd)


def replace(path: Path, data: bytes, durable: bool = False) -> None:
    """Readers see the old content or the new, never a part."""
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with temporary.open("xb") as file:
            file.write(data)
            if durable:
                file.flush()
                flush(file.fileno())
        patiently(lambda: temporary.replace(path))
    except OSError:
        with suppress(OSError):
            temporary.unlink()
        raise
