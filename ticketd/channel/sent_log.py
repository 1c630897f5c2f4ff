"""Who has been told what, so that nobody hears it twice. Losing this costs one repeated wake-up."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ticketd.protocol.model import Order, Question
from ticketd.store.home import Home

_KEEP_SECONDS = 90 * 86_400


def key(what: str, order: Order, question: Question) -> str:
    # After a reset, the same number may be another question.
    return (
        f"{what} {order.id} {question.ref} {question.asked.asked_at}"
        f" {question.asked.text}"
    )


def woken_key(order: Order, question: Question) -> str:
    """A question that gets its marker is news to the Tower again: it must now answer in the file."""
    return key("woken-file" if question.file_channel else "woken", order, question)


def _path(home: Home, key: str) -> Path:
    import hashlib

    return home.state_dir / "told" / hashlib.sha256(key.encode()).hexdigest()[:32]


def claim(home: Home, key: str) -> bool:
    """True for the first to claim it, and wherever nothing can be remembered."""
    path = _path(home, key)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
        os.utime(path, (home.clock().timestamp(),) * 2)
    except FileExistsError:
        return False
    except OSError:
        pass
    return True


def release(home: Home, key: str) -> None:
    with suppress(OSError):
        _path(home, key).unlink()


def when(home: Home, key: str) -> float | None:
    try:
        return _path(home, key).stat().st_mtime
    except OSError:
        return None


def forget_old(home: Home) -> None:
    with suppress(OSError):
        for path in (home.state_dir / "told").iterdir():
            if time.time() - path.stat().st_mtime > _KEEP_SECONDS:
                path.unlink()
