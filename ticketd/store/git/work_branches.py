"""What the supervisor does with git in an order's worktree. It never pushes."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from ticketd.errors import GitFailure
from ticketd.store import files, lock
from ticketd.store.git import program, worktrees
from ticketd.store.git.program import NO_HOOKS
from ticketd.store.home.home import Home

_MERGE = ("merge", "--quiet", "--no-edit", "--no-autostash", "--no-verify-signatures")
_SCRATCH_SECONDS = 3600
_SQUASH_PATHS = 100
_SQUASH_CANDIDATES = 10


def current(home: Home) -> str:
    """The branch that the caller is on or, on none, the commit."""
    root = home.root
    if root == home.main.root and root != home.worktrees[0][0]:
        root = home.worktrees[0][0]  # The orders' own checkout holds no code.
    name = program.query(root, "symbolic-ref", "--quiet", "--short", "HEAD")
    return os.fsdecode(name).strip() or head(root)


def head(root: Path) -> str:
    return program.text(root, "rev-parse", "HEAD")


def is_merged(home: Home, commit: str, into: str) -> bool:
    asked = ("merge-base", "--is-ancestor", "--end-of-options", commit, into)
    return program.attempt(home.worktrees[0][0], *asked).returncode == 0


def has_work_of(home: Home, commit: str, into: str) -> bool:
    """Whether `commit` was merged into `into`, as it is or squashed."""
    if is_merged(home, commit, into):
        return True
    root = home.worktrees[0][0]
    target = worktrees.base_commit(home, into)
    candidates = _possible_squashes(root, commit, target)
    return any(_adds_nothing(root, commit, each) for each in candidates)


def _possible_squashes(root: Path, commit: str, target: str) -> list[str]:
    """The first commits of `target` that came after `commit` and changed its files."""
    fork = program.query(root, "merge-base", commit, target).decode().strip()
    if fork in ("", target):
        return []
    changed = program.run(root, "diff-tree", "-r", "--name-only", "-z", fork, commit)
    paths = program.fields(changed)[:_SQUASH_PATHS]
    if not paths:
        return []
    stamped = program.text(root, "rev-list", "--timestamp", "-1", commit)
    since = f"--max-age={stamped.split()[0]}"
    asked = ("rev-list", "--reverse", since, f"{fork}..{target}", "--", *paths)
    return program.text(root, *asked).split()[:_SQUASH_CANDIDATES]


def _adds_nothing(root: Path, commit: str, to: str) -> bool:
    """Git before 2.38 has no `--write-tree`, so there the answer is always no."""
    merged = program.attempt(root, "merge-tree", "--write-tree", to, commit)
    if merged.returncode:
        return False
    tree = program.text(root, "rev-parse", f"{to}^{{tree}}")
    return merged.stdout.decode().split()[0] == tree


def catch_up(home: Home, path: Path, base: str) -> None:
    """Brings a branch that has no work of its own up to the base."""
    target = worktrees.base_commit(home, base)
    if head(path) != target and is_merged(home, head(path), target):
        program.attempt(path, *NO_HOOKS, *_MERGE, "--ff-only", target)


def merge(path: Path, branch: str) -> list[str]:
    """Merges the branch in. Given conflicts, it changes nothing and names the files."""
    program.attempt(path, "merge", "--abort")  # One that a kill has interrupted.
    asked = ("--ff", "-m", f"Merge branch '{branch}'", f"refs/heads/{branch}")
    done = program.attempt(path, *NO_HOOKS, *_MERGE, *asked)
    if done.returncode == 0:
        return []
    unmerged = program.fields(program.run(path, "ls-files", "--unmerged", "-z"))
    program.attempt(path, "merge", "--abort")
    if not unmerged:
        raise program.failure(done)
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in unmerged))


# What set-up and the check leave in a worktree is noted, and is not the worker's work.


def _note(path: Path) -> Path:
    return Path(
        program.text(path, "rev-parse", "--absolute-git-dir"), "ticketd-prepared"
    )


def _changed(path: Path) -> dict[str, list[int]]:
    """Each changed path. A tracked one has its signature, to show later edits."""
    asked = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    changed = {}
    for entry in program.fields(program.run(path, *asked)):
        signature = None
        if not entry.startswith("??"):
            signature = files.signature(path / entry[3:])
        changed[entry[3:]] = list(signature or ())
    return changed


def is_prepared(path: Path) -> bool:
    return _note(path).exists()


def mark_prepared(path: Path) -> None:
    files.save_state(_note(path), json.dumps(_changed(path)).encode())


@contextmanager
def being_checked(path: Path, claim: str) -> Iterator[None]:
    """For a clean worktree. A marker outlasts a kill, for `was_being_checked`."""
    marker = _note(path).with_name("ticketd-checking")
    files.save_state(marker, claim.encode())
    try:
        yield
    finally:
        mark_prepared(path)
        marker.unlink(missing_ok=True)


def was_being_checked(path: Path, claim: str) -> bool:
    return files.read(_note(path).with_name("ticketd-checking")) == claim.encode()


def uncommitted(path: Path) -> list[str]:
    left_by_others = {}
    with suppress(OSError, ValueError):
        left_by_others = json.loads(_note(path).read_bytes())
    changed = _changed(path)
    return [name for name in changed if left_by_others.get(name) != changed[name]]


def commit_all(path: Path, subject: str) -> None:
    """For a worker whose sandbox does not let it commit."""
    paths = uncommitted(path)
    if not paths:
        return
    listed = b"".join(os.fsencode(name) + b"\0" for name in paths)
    program.run(
        path, "update-index", "--add", "--remove", "-z", "--stdin", stdin=listed
    )
    message = " ".join(subject.split()).encode()
    program.run(path, *NO_HOOKS, "commit", "--quiet", "--file=-", stdin=message)


def remove(home: Home, path: Path) -> None:
    program.run(home.worktrees[0][0], "worktree", "remove", "--force", str(path))


@contextmanager
def scratch_worktree(home: Home, base: str) -> Iterator[Path]:
    """A checkout of the base that is on no branch, and is removed afterwards."""
    path = worktrees.path_of(home, "base")
    commit = worktrees.base_commit(home, base)
    turn = lock.acquire(home.state_dir / "base-worktree.lock", _SCRATCH_SECONDS)
    with turn or nullcontext():
        discard(home, path)
        worktrees.add_detached(home, path, commit)
        try:
            yield path
        finally:
            discard(home, path)


def discard(home: Home, path: Path) -> None:
    """Removes a scratch checkout, if it is there."""
    if (path / ".git").is_file():
        with suppress(GitFailure):
            remove(home, path)
        shutil.rmtree(path, ignore_errors=True)
