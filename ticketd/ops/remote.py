"""Many machines: setting the remote up, its state, and keeping reads fresh. Without one, all of this is idle."""

import time
from datetime import datetime
from typing import Any

from ticketd.errors import GitFailure, Refused, bad_input
from ticketd.store import git
from ticketd.store.home import Home
from ticketd.store.settings import Remote


def refresh(home: Home, now: bool = False, idle: bool = False) -> list[str]:
    """Polls if that is due, or `now`. Returns warnings: how old the orders are, and hand edits that collided."""
    if (remote := home.settings.remote) is None:
        return []
    from ticketd.store.remote import sync

    sync.poll(home, remote, now, idle)
    return warnings(home)


def seconds_to_poll(home: Home, idle: bool = False) -> float:
    if home.settings.remote is None:
        return float("inf")
    from ticketd.store.remote import sync

    return max(0.02, sync.seconds_to_poll(home, idle))


def synchronise(home: Home) -> None:
    """Push before notify, for what was committed by hand."""
    if remote := home.settings.remote:
        from ticketd.store.remote import sync

        sync.synchronise(home, remote)


def warnings(home: Home) -> list[str]:
    if home.settings.remote is None:
        return []
    from ticketd.store.remote import hand_edits, state

    found = [
        f"A hand edit collided with another machine's change. It is kept in {path}:"
        " redo it, then delete that file."
        for path in hand_edits.kept(home.main)
    ]
    if (last := state.contact(home)).error:
        age = (
            f"from {_time(last.synced_at)}, {time.time() - last.synced_at:.0f} s old"
            if last.synced_at
            else "of unknown age"
        )
        found.append(f"The orders here are {age}. {last.error}")
    return found


def _time(moment: float | None) -> str | None:
    return (
        datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")
        if moment
        else None
    )


def status(home: Home, notes: tuple[str, ...] = ()) -> dict[str, Any]:
    if (remote := home.settings.remote) is None:
        return {
            "enabled": False,
            "state": "off",
            "remote": None,
            "branch": None,
            "home": str(home.main.root),
            "warnings": list(notes),
        }
    from ticketd.store.remote import hand_edits, network, state

    found = refresh(home, now=True)
    last, root = state.contact(home), home.main.root
    states = {
        None: "synced",
        "remote-unreachable": "offline",
        "remote-rewritten": "rewritten",
    }
    ahead = git.attempt(root, "rev-list", "--count", f"{network.SYNCED}..HEAD").stdout
    return {
        "enabled": True,
        "state": states.get(last.code, "failing"),
        "remote": remote.name,
        "branch": remote.branch,
        "home": str(root),
        "folder": home.main.folder,
        "commit": git.text(root, "rev-parse", "HEAD"),
        "synced_at": _time(last.synced_at),
        "age_seconds": last.synced_at and round(time.time() - last.synced_at, 1),
        "unpushed_commits": int(ahead or 0),
        "kept": [str(path) for path in hand_edits.kept(home.main)],
        "error": last.error,
        "warnings": [*notes, *found],
    }


def setup(home: Home, remote: Remote) -> dict[str, Any]:
    from ticketd.store.remote import transfer

    if remote.name not in git.text(home.root, "remote").splitlines():
        raise bad_input(
            f"There is no remote called {remote.name}.",
            "Run: git remote add origin URL",
        )
    if (
        remote.branch.startswith("-")
        or git.attempt(home.root, "check-ref-format", remote.ref).returncode
    ):
        raise bad_input(f"{remote.branch!r} is not a valid branch name.")
    if (current := home.settings.remote) and current != remote:
        what = f"The orders are already shared on {current.branch} of {current.name}."
        raise Refused("already-shared", what, "First run: ticketd remote off")
    if current and home.remote_root:
        return status(home)
    local = home.without_remote()
    moved = transfer.join(local, remote)
    notes = [
        f"{local.main.folder}/{path} differs from the shared order, and was left where"
        " it is."
        for path in moved.clashes
    ]
    if local.main.directory.is_dir():
        notes.append(
            f"{local.main.directory} is no longer read. You may remove it from the"
            " code's branch."
        )
    return status(home.refreshed(), tuple(notes))


def off(home: Home) -> dict[str, Any]:
    from ticketd.store.remote import hand_edits, transfer

    if (remote := home.settings.remote) is None:
        return status(home)
    if home.root == home.main.root:
        raise bad_input(
            "This removes the checkout that you are in.",
            f"Run it in {home.worktrees[0][0]}.",
        )
    notes = []
    try:
        synchronise(home)
    except GitFailure as error:
        notes.append(
            "What other machines have written lately stays on the remote only."
            f" {error.message}"
        )
    moved = transfer.leave(home, remote)
    if home.main.root.exists():
        notes.append(
            f"{home.main.root} holds files that are not orders, so it was not removed."
        )
    notes += [
        f"This clone's own version of {path} is kept in {hand_edits.KEPT}/."
        for path in moved.clashes
    ]
    return status(home.refreshed(), tuple(notes))
