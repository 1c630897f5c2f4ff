"""The notifications as a file, so that `watch` works with or without the daemon."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ticketd.store import lock, run_locks
from ticketd.store.home.home import Home
from ticketd.store.state import Table

_ROTATE_BYTES = 1024 * 1024
# A Tower that waits in a loop is away between two calls, while it answers.
_AWAY_SECONDS = 120
_FETCHED_UP_TO = Table("feed-fetched", int)
_LEFT_AT = Table("tower-left-at", float)

Line = tuple[str, str, str]  # An order's ID, an event, and the text.


def _path(home: Home) -> Path:
    """A log, and so a file: its readers follow it with one `stat` a glance."""
    return home.state_dir / "notifications"


def publish(home: Home, order_id: str, event: str, text: str) -> None:
    path = _path(home)
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            if file.tell() > _ROTATE_BYTES:
                file.truncate(0)
            file.write(f"{order_id}\t{event}\t{text}\n".encode())


class FeedReader:
    """Reads what is published from `position` on, else from now on."""

    def __init__(self, home: Home, position: int | None = None) -> None:
        self.path = _path(home)
        self.position = self._size() if position is None else position

    def _size(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:
            return 0

    def news(self) -> list[Line]:
        size = self._size()
        self.position = 0 if size < self.position else self.position
        data = b""
        if size > self.position:
            with suppress(OSError), self.path.open("rb") as file:
                file.seek(self.position)
                data = file.read()
        whole = data[: data.rfind(b"\n") + 1]
        self.position += len(whole)
        lines = (
            line.split("\t") for line in whole.decode(errors="replace").splitlines()
        )
        return [(line[0], line[1], line[2]) for line in lines if len(line) == 3]


def fetched_up_to(home: Home) -> int:
    """How far the Tower has read. Losing this costs repeated notifications."""
    return _FETCHED_UP_TO.get(home) or 0


def mark_fetched(home: Home, position: int) -> None:
    _FETCHED_UP_TO.put(home, position)


def has_unfetched(home: Home) -> bool:
    return FeedReader(home).position != fetched_up_to(home)


@contextmanager
def watching(home: Home, comes_back: bool = False) -> Iterator[None]:
    """Shows askers that a Tower is listening."""
    run_locks.of_tower(home).supersede()
    path = home.lock_path(f"watcher-{os.urandom(8).hex()}")
    held = None
    with suppress(OSError):
        held = lock.acquire(path, 1)
    try:
        yield
    finally:
        if comes_back:
            _LEFT_AT.put(home, time.time())
        with suppress(OSError):
            if held:
                held.release()
                path.unlink()


def watched(home: Home) -> bool:
    pattern = home.lock_path("watcher-*")
    for path in pattern.parent.glob(pattern.name):
        if lock.is_held(path):
            return True
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > 60:  # Its watcher was killed.
                path.unlink()
    return False


def expected_back(home: Home) -> bool:
    return time.time() - (_LEFT_AT.get(home) or 0) < _AWAY_SECONDS
