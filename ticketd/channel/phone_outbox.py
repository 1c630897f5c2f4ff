"""Hands notices over for the phone, so that no command waits for a network.

The daemon sends them. Where none attends, a process of its own does.
"""

import json
import os
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field, to_builtins

from ticketd.store import files, lock, phone_account
from ticketd.store.home.home import Home
from ticketd.system import disk, processes

_NOT_LISTENING = "Answers from the phone are not being received"


class Entry(Struct, frozen=True):
    text: str
    order: str | None = None
    numbers: list[int] = field(default_factory=list)  # The questions to offer.
    only_asks: bool = False  # With its questions shown, the text has no more to say.


def folder(home: Home) -> Path:
    return home.state_dir / "phone"


def attended_lock(home: Home) -> Path:
    """The daemon holds it while it empties the outbox."""
    return folder(home) / "attended.lock"


def listening_lock(home: Home) -> Path:
    """The daemon holds it while it is subscribed to the replies."""
    return folder(home) / "listening.lock"


def put(home: Home, *entries: Entry) -> None:
    if not entries or phone_account.read(home) is None:
        return
    try:
        for position, entry in enumerate(entries):
            name = f"{time.time_ns()}-{position:06}-{os.urandom(4).hex()}.json"
            data = json.dumps(to_builtins(entry)).encode()
            disk.replace(folder(home) / "outbox" / name, data)
        if not lock.is_held(attended_lock(home)):
            start_sender(home)
    except OSError as error:
        note_failure(home, "sending", f"{error.strerror}.")


def paths(home: Home) -> list[Path]:
    return sorted((folder(home) / "outbox").glob("*.json"))


def read(path: Path) -> Entry | None:
    return files.load_fields(path, Entry)


def start_sender(home: Home) -> None:
    root = home.main_root
    environ = {name: value for name, value in os.environ.items() if name != "CT_HOME"}
    child = processes.detach(
        [*processes.TICKETD, "-C", str(root), "phone", "send"],
        cwd=root.anchor,
        env=processes.outside_any_run(environ),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    threading.Thread(target=child.wait, daemon=True).start()


def note_failure(home: Home, side: str, cause: str) -> None:
    """`side` is sending or listening. An empty cause says that it works again."""
    if cause != failure(home, side):
        files.save_state(folder(home) / f"{side}-failed", cause.encode())


def failure(home: Home, side: str) -> str:
    with suppress(OSError):
        return (folder(home) / f"{side}-failed").read_text("utf-8", "replace")
    return ""


def faults(home: Home) -> list[tuple[str, str]]:
    """What is wrong with the channel now, each with its fix."""
    if phone_account.read(home) is None:
        return []
    found = []
    test = "Run: ticketd phone test"
    if cause := failure(home, "sending"):
        found.append((f"Notices are not reaching the phone. {cause}", test))
    if not lock.is_held(home.daemon_lock):
        problem = f"{_NOT_LISTENING}: no daemon is running."
        found.append((problem, "Run: ticketd daemon start"))
    elif not lock.is_held(listening_lock(home)):
        cause = failure(home, "listening") or "The daemon has not connected yet."
        found.append((f"{_NOT_LISTENING}. {cause}", test))
    return found
