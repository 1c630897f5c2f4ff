"""Finds the repository that a command is run in."""

import os
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

from ticketd.store import files
from ticketd.store.git import checkouts, config
from ticketd.store.home import own_checkout
from ticketd.store.home.home import Home
from ticketd.store.repo import system_clock


def open_home(
    directory: Path,
    door: str = "cli",
    environ: Mapping[str, str] = os.environ,
    clock: Callable[[], datetime] = system_clock,
) -> Home:
    workdir = directory.absolute()
    pinned = environ.get("CT_HOME", "")
    start = workdir / pinned
    called = f"CT_HOME ({start})" if pinned else str(start)
    root, git_dir, common_dir = checkouts.paths_of(_outside_own_checkout(start), called)
    signature = files.signature(common_dir / "config")
    return Home(
        workdir=workdir,
        root=root,
        git_dir=git_dir,
        common_dir=common_dir,
        settings=config.settings(root),
        pinned=bool(pinned),
        door=door,
        environ=environ,
        clock=clock,
        config_signature=signature,
    )


def _outside_own_checkout(start: Path) -> Path:
    """`.ticketd/` may be gone, or be linked to where the repository once was."""
    for folder in (start, *start.parents):
        if (folder / ".git").is_dir():
            break
        if folder.name == own_checkout.NAME and (folder.parent / ".git").exists():
            return folder.parent
    return start
