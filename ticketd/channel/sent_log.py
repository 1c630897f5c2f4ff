"""What has been sent, by key. Losing this log costs a repeated notification."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from ticketd.store import lock
from ticketd.store.home.home import Home
from ticketd.store.state import Table

_KEEP_SECONDS = 90 * 86_400
_SENT_AT = Table("sent-at", float)


def when(home: Home, key: str) -> float | None:
    return _SENT_AT.get(home, key)


def unsent(home: Home, keys: Collection[str]) -> list[str]:
    sent = _SENT_AT.get_all(home, keys)
    return [key for key in keys if key not in sent]


def record(home: Home, keys: Collection[str]) -> None:
    """A key that is logged already keeps its first time."""
    now = home.clock().timestamp()
    _SENT_AT.put_all(home, dict.fromkeys(unsent(home, keys), now))


@contextmanager
def turn_to_send(home: Home, keys: Collection[str]) -> Iterator[bool]:
    """Gives False while another process is sending the same keys.

    It does not wait, because a wake-up command may itself run ticketd. The lock ends
    with its process, so one that is killed in mid-send leaves the keys to the next.
    """
    name = hashlib.sha256("\n".join(sorted(keys)).encode()).hexdigest()[:32]
    path = home.lock_path(f"sending-{name}")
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
    if not unsent(home, keys):  # From now on, the log keeps a second sender out.
        with suppress(OSError):
            path.unlink()


def forget_old(home: Home) -> None:
    oldest = home.clock().timestamp() - _KEEP_SECONDS
    old = [key for key, time in _SENT_AT.items(home).items() if time < oldest]
    _SENT_AT.delete_all(home, old)
