"""Finds the repository that a command is run in."""

import os
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

from ticketd.errors import BadInput
from ticketd.store.git import program
from ticketd.store.home import own_checkout
from ticketd.store.home.home import Home
from ticketd.store.repo import system_clock
from ticketd.store.settings import Settings

_PATHS = ("--show-toplevel", "--git-dir", "--git-common-dir")
_ASKED = ("rev-parse", "--path-format=absolute", *_PATHS)


def open_home(
    directory: Path,
    door: str = "cli",
    environ: Mapping[str, str] = os.environ,
    clock: Callable[[], datetime] = system_clock,
) -> Home:
    workdir = directory.absolute()
    pinned = environ.get("CT_HOME", "")
    start = workdir / pinned
    done = program.attempt(_outside_own_checkout(start), *_ASKED)
    paths = os.fsdecode(done.stdout).split("\n")[:-1]
    if done.returncode or len(paths) != len(_PATHS):
        where = f"CT_HOME ({start})" if pinned else str(start)
        raise _no_repository(where, done.stderr)
    root, git_dir, common_dir = map(Path, paths)
    return Home(
        workdir=workdir,
        root=root,
        git_dir=git_dir,
        common_dir=common_dir,
        settings=Settings.read(root),
        pinned=bool(pinned),
        door=door,
        environ=environ,
        clock=clock,
    )


def _outside_own_checkout(start: Path) -> Path:
    """`.ticketd/` may be gone, or be linked to where the repository once was."""
    for folder in (start, *start.parents):
        if (folder / ".git").is_dir():
            break
        if folder.name == own_checkout.NAME and (folder.parent / ".git").exists():
            return folder.parent
    return start


def _no_repository(where: str, errors: bytes) -> BadInput:
    said = errors.decode(errors="replace").strip().removeprefix("fatal: ")
    # Git names a folder only if a .git file has sent it there.
    if said.startswith("not a git repository: "):
        message = f"{where} is in a worktree whose repository has moved or is gone."
        hint = "In the repository's main checkout, run: git worktree repair"
        return BadInput("no-repository", message, hint)
    if "not a git repository" in said:
        message = f"{where} is not in a git repository."
        return BadInput("no-repository", message, "Run: git init")
    message = f"{where} is not a git work tree that can be used: {said}"
    return BadInput("no-repository", message)
