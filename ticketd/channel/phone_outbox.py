"""Hands notices over for the phone, so that no command waits for a network.

The daemon sends them. Where none attends, a process of its own does.
"""

import os
import time
from pathlib import Path

from msgspec import Struct, field

from ticketd.store import lock, phone_account
from ticketd.store.home.home import Home
from ticketd.store.state import Table
from ticketd.system import processes

_NOT_LISTENING = "Answers from the phone are not being received"


class Queued(Struct, frozen=True):
    text: str
    order: str | None = None
    numbers: list[int] = field(default_factory=list)  # The questions to offer.
    only_asks: bool = False  # With its questions shown, the text has no more to say.


WAITING = Table("phone-outbox", Queued)  # The keys sort by age.
_FAILURES = Table("phone-failure", str)


def attended_lock(home: Home) -> Path:
    """The daemon holds it while it empties the outbox."""
    return home.lock_path("phone-attended")


def listening_lock(home: Home) -> Path:
    """The daemon holds it while it is subscribed to the replies."""
    return home.lock_path("phone-listening")


def put(home: Home, *notices: Queued) -> None:
    if not notices or phone_account.read(home) is None:
        return
    batch = f"{time.time_ns()}-{os.urandom(4).hex()}"
    keyed = {f"{batch}-{position:06}": each for position, each in enumerate(notices)}
    WAITING.put_all(home, keyed)
    try:
        if not lock.is_held(attended_lock(home)):
            start_sender(home)
    except OSError as error:
        note_failure(home, "sending", f"{error.strerror}.")


def start_sender(home: Home) -> None:
    root = home.main_root
    environ = {name: value for name, value in os.environ.items() if name != "CT_HOME"}
    processes.send_off(
        [*processes.TICKETD, "-C", str(root), "phone", "send"],
        cwd=root.anchor,
        env=processes.outside_any_run(environ),
    )


def note_failure(home: Home, side: str, cause: str) -> None:
    """`side` is sending or listening. An empty cause says that it works again."""
    if cause != failure(home, side):
        _FAILURES.put(home, cause, side)


def failure(home: Home, side: str) -> str:
    return _FAILURES.get(home, side) or ""


def faults(home: Home, expects_replies: bool = True) -> list[tuple[str, str]]:
    """What is wrong with the channel now, each with its fix."""
    if phone_account.read(home) is None:
        return []
    found = []
    test = "Run: ticketd phone test"
    if cause := failure(home, "sending"):
        found.append((f"Notices are not reaching the phone. {cause}", test))
    if not expects_replies:
        return found
    if not lock.is_held(home.daemon_lock):
        problem = f"{_NOT_LISTENING}: no daemon is running."
        found.append((problem, "Run: ticketd daemon start"))
    elif not lock.is_held(listening_lock(home)):
        cause = failure(home, "listening") or "The daemon has not connected yet."
        found.append((f"{_NOT_LISTENING}. {cause}", test))
    return found
