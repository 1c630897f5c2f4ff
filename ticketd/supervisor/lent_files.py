"""Keeps the host settings that `work` lends to a worktree off the order's branch.

An agent's `git add -A` commits them. The user has the same files uncommitted, so git
would then refuse to merge the branch.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ticketd.store import files
from ticketd.store.git import program, work_branches
from ticketd.store.git.program import NO_HOOKS

_SUBJECT = "Leave out the host settings that ticketd lent to this worktree"


def note(worktree: Path, written: Sequence[Path]) -> None:
    names = [each.relative_to(worktree).as_posix() for each in written if each.exists()]
    if not names:
        return
    blobs = program.text(worktree, "hash-object", "--", *names).split()
    lent = {
        "start": work_branches.head(worktree),
        "blobs": dict(zip(names, blobs, strict=True)),
    }
    files.save_state(_note_path(worktree), json.dumps(lent).encode())


def take_off_branch(worktree: Path, base: str) -> None:
    """Commits their removal, and keeps the files. Does nothing amid uncommitted work.

    One that the worker has changed, or that the commit `base` has too, stays.
    """
    start, blobs = "", {}
    with suppress(OSError, ValueError, KeyError):
        lent = json.loads(_note_path(worktree).read_bytes())
        start, blobs = lent["start"], lent["blobs"]
    names = [
        name
        for name, blob in blobs.items()
        if _blob(worktree, "HEAD", name) == blob
        and blob not in (_blob(worktree, base, name), _blob(worktree, start, name))
    ]
    if not names or work_branches.uncommitted(worktree):
        return
    program.run(worktree, "reset", "--quiet", start, "--", *names)
    program.run(worktree, *NO_HOOKS, "commit", "--quiet", "-m", _SUBJECT)
    work_branches.mark_prepared(worktree)


def _blob(worktree: Path, commit: str, name: str) -> str:
    asked = ("rev-parse", "--verify", "--quiet", f"{commit}:{name}")
    return program.query(worktree, *asked).decode().strip()


def _note_path(worktree: Path) -> Path:
    return Path(
        program.text(worktree, "rev-parse", "--absolute-git-dir"), "ticketd-lent"
    )
