"""Many machines: keeping reads fresh, and how this one stands with the remote.

Without a remote, all of this is idle, and `sync` is not loaded: it would bring the
reader and the write path into every `list`.
"""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from ticketd.store.git import refs, searches
from ticketd.store.home.home import Home
from ticketd.store.remote import state
from ticketd.store.writing import kept

_STATES = {
    None: "synced",
    "remote-unreachable": "offline",
    "remote-rewritten": "rewritten",
}


def refresh(home: Home, now: bool = False, idle: bool = False) -> list[str]:
    """Polls if that is due, or `now`. Returns the warnings."""
    if remote := home.settings.remote:
        from ticketd.store.writing import sync

        sync.poll(home, remote, now, idle)
    return warnings(home)


def seconds_to_poll(home: Home, idle: bool = False) -> float:
    if home.settings.remote is None:
        return float("inf")
    from ticketd.store.writing import sync

    return max(0.02, sync.seconds_to_poll(home, idle))


def synchronise(home: Home) -> None:
    """Push before notify, for what was committed by hand."""
    if home.settings.remote:
        from ticketd.store.writing import sync

        sync.synchronise(home)


def warnings(home: Home) -> list[str]:
    """Hand edits that collided, and how old the orders are if the remote is away."""
    if home.settings.remote is None:
        return []
    from ticketd.store.remote import code  # It loads the whole model.

    found = [
        f"A hand edit collided with a committed change. It is kept in {path}:"
        " redo it, then delete that file."
        for path in kept.paths(home.main)
    ]
    found += code.warnings(home)
    last = state.contact(home)
    if last.error:
        age = "of unknown age"
        if last.synced_at:
            age = f"from {_time(last.synced_at)}, {_age(last.synced_at):.0f} s old"
        found.append(f"The orders here are {age}. {last.error}")
    return found


def _time(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def _age(moment: float) -> float:
    return round(time.time() - moment, 1)


def status(home: Home, notes: Sequence[str] = ()) -> dict[str, Any]:
    remote, root = home.settings.remote, home.main.root
    if remote is None:
        return {
            "enabled": False,
            "state": "off",
            "remote": None,
            "branch": home.settings.branch,
            "home": str(root),
            "warnings": list(notes),
        }
    found = refresh(home, now=True)
    last = state.contact(home)
    return {
        "enabled": True,
        "state": _STATES.get(last.code, "failing"),
        "remote": remote.name,
        "branch": remote.branch,
        "code": home.settings.shares_code,
        "home": str(root),
        "folder": home.main.folder,
        "commit": refs.commit_of(root, "HEAD"),
        "synced_at": last.synced_at and _time(last.synced_at),
        "age_seconds": last.synced_at and _age(last.synced_at),
        "unpushed_commits": searches.count_since(root, refs.SYNCED),
        "kept": [str(path) for path in kept.paths(home.main)],
        "error": last.error,
        "warnings": [*notes, *found],
    }
