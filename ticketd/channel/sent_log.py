"""What has been sent, by key. Losing this log costs a repeated notification."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ticketd.store import lock
from ticketd.store.home.home import Home

_KEEP_SECONDS = 90 * 86_400


def _folder(home: Home) -> Path:
    return home.state_dir / "told"


def _path(home: Home, key: str) -> Path:
    return _folder(home) / hashlib.sha256(key.encode()).hexdigest()[:32]


def when(home: Home, key: str) -> float | None:
    try:
        return _path(home, key).stat().st_mtime
    except OSError:
        return None


def unsent(home: Home, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if when(home, key) is None]


def record(home: Home, keys: Iterable[str]) -> None:
    """A key that is logged already keeps its first time."""
    now = home.clock().timestamp()
    with suppress(OSError):
        _folder(home).mkdir(parents=True, exist_ok=True)
        for key in unsent(home, keys):
            path = _path(home, key)
            path.touch()
            os.utime(path, (now, now))


@contextmanager
def turn_to_send(home: Home, keys: Iterable[str]) -> Iterator[bool]:
    """Gives False while another process is sending the same keys.

    It does not wait, because a wake-up command may itself run ticketd. The lock ends
    with its process, so one that is killed in mid-send leaves the keys to the next.
    """
    path = _path(home, "\n".join(sorted(keys))).with_suffix(".lock")
    try:
        held = lock.acquire(path)
    except OSError:  # Where nothing can be remembered, twice is better than never.
        yield True
        return
    if held is None:
        yield False
        return
    with held:
        yield True


def forget_old(home: Home) -> None:
    with suppress(OSError):
        for path in _folder(home).iterdir():
            if time.time() - path.stat().st_mtime > _KEEP_SECONDS:
                path.unlink()
