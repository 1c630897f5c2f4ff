"""What the supervisor asks of git in the user's repository. It never pushes."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ticketd.errors import GitFailure, Refused
from ticketd.store import files
from ticketd.store.checkout import file_names
from ticketd.store.git import checkouts, program, refs, working, worktrees
from ticketd.store.git.clones import Clone
from ticketd.store.git.objects import GitProgram
from ticketd.store.repo import Repo

_OWN_COMMIT = b"commit: ticketd: "
_MERGE_STATE = ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE")


class FileChange(Struct, frozen=True):
    start: str  # The commit that it is a change from.
    kind: str  # Git's letter: A, D, M or T.
    path: str
    mode: str
    new: str


def current(root: Path) -> str:
    """The branch that the checkout is on or, on none, the commit."""
    name = program.query(root, "symbolic-ref", "--quiet", "--short", "HEAD")
    return os.fsdecode(name).strip() or head(root)


def head(root: Path) -> str:
    return refs.commit_of(root, "HEAD") or ""


def blob(repo: Repo, commit: str, path: str) -> str | None:
    return refs.commit_of(checkouts.main_root(repo), f"{commit}:{path}")


def texts(repo: Repo, names: Sequence[str]) -> list[str]:
    """The contents of those of the named blobs that exist."""
    blobs = GitProgram(checkouts.main_root(repo)).blobs(names)
    return [each.decode(errors="replace") for each in blobs if each is not None]


def own_changes(repo: Repo, commit: str, built_on: Sequence[str]) -> list[FileChange]:
    """The files in which the commit differs from each of those that it was built on."""
    root = checkouts.main_root(repo)
    latest = [
        each
        for each in built_on
        if not any(refs.contains(root, e, each) for e in built_on if e != each)
    ]
    first, *others = [_changes(root, start, commit) for start in latest] or [{}]
    return [first[path] for path in first if all(path in each for each in others)]


def _changes(root: Path, start: str, end: str) -> dict[str, FileChange]:
    asked = ("diff-tree", "-r", "-z", "--ignore-submodules=none")
    fields = iter(program.fields(program.run(root, *asked, start, end)))
    found = {}
    for facts in fields:
        _, mode, _, new, kind = facts.split()
        path = next(fields)
        found[path] = FileChange(start, kind, path, mode, new)
    return found


def behind(repo: Repo, base: str, ahead: str, folder: str) -> int:
    """How many commits of code the base lacks of a history that it shares."""
    if not refs.merge_base(checkouts.main_root(repo), base, ahead):
        return 0
    asked = ("rev-list", "--count", "--end-of-options", f"{base}..{ahead}")
    code = ("--", f":(top,literal,exclude){folder}")
    patterns = {"GIT_LITERAL_PATHSPECS": "0"}
    return int(
        program.attempt(checkouts.main_root(repo), *asked, *code, env=patterns).stdout
        or 0
    )


def try_signing(checkout: Clone, commit: str) -> str | None:
    """Signs a commit that no ref will hold. Returns git's words if it cannot."""
    done = checkout.attempt("commit-tree", "-S", "-m", "Trial", f"{commit}^{{tree}}")
    return done.stderr.decode(errors="replace").strip() if done.returncode else None


def require_free(repo: Repo, order_id: str) -> None:
    """Refuses if `work/ID` cannot be made, or cannot be moved."""
    branch = worktrees.branch_of(order_id)
    root = worktrees.find(repo, order_id)
    if root and root != worktrees.path_of(repo, order_id):
        message = f"{branch} is checked out in {root}, so a worker cannot have it."
        raise Refused("conflict", message, "Switch to another branch there.")
    if not root:
        worktrees.require_possible(repo, order_id)


def move(repo: Repo, order_id: str, commit: str) -> None:
    """Sets `work/ID`. Git refuses while that is checked out."""
    if worktrees.tip(repo, order_id) != commit:
        asked = ("branch", "--force", "--no-track", worktrees.branch_of(order_id))
        program.run(checkouts.main_root(repo), *program.NO_HOOKS, *asked, commit)


# The user's checkout


def changes_of_user(repo: Repo) -> tuple[str, list[str]]:
    """Its commit, and the files that differ from it."""
    root = checkouts.main_root(repo)
    names = working.changed_paths(root)
    return head(root), names


def committed_directly(repo: Repo, since: str) -> list[str]:
    """The files of the commits made there since. A merge or a pull is not one."""
    root = checkouts.main_root(repo)
    asked = ("log", "--walk-reflogs", "--format=%H %gs", "-1000", "HEAD", "--")
    commits = b""
    for line in program.attempt(root, *asked).stdout.splitlines():
        commit, _, action = line.partition(b" ")
        if commit == since.encode():
            break
        if action.startswith(b"commit: ") and not action.startswith(_OWN_COMMIT):
            commits += commit + b"\n"
    if not commits:
        return []
    shown = ("diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-commit-id")
    return program.fields(program.run(root, *shown, stdin=commits))


# `.worktrees/ID`, where `run --worktree` works, as `work` once did


def ids_with_worktrees(repo: Repo) -> set[str]:
    return {
        path.name for path in (checkouts.main_root(repo) / worktrees.FOLDER).glob("*")
    }


def own_worktree(repo: Repo, order_id: str) -> Path | None:
    path = worktrees.path_of(repo, order_id)
    return path if worktrees.find(repo, order_id) == path else None


def uncommitted(worktree: Path) -> list[str]:
    """Without what a set-up or a check has been noted to have left there."""
    noted = {}
    with suppress(OSError, ValueError):
        noted = json.loads(
            (checkouts.git_dir_of(worktree) / "ticketd-prepared").read_bytes()
        )
    asked = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    found = []
    for entry in program.fields(program.run(worktree, *asked)):
        name = entry[3:]
        signature = None if entry.startswith("??") else files.signature(worktree / name)
        if noted.get(name) != list(signature or ()):
            found.append(name)
    return found


def copy_merge_in_progress(worktree: Path, to_git_dir: Path) -> None:
    git_dir = checkouts.git_dir_of(worktree)
    for name in set(_MERGE_STATE).intersection(file_names(git_dir)):
        shutil.copyfile(git_dir / name, to_git_dir / name)


def remove(repo: Repo, path: Path) -> None:
    program.run(checkouts.main_root(repo), "worktree", "remove", "--force", str(path))


def discard(repo: Repo, path: Path) -> None:
    """Removes a scratch checkout, if it is there."""
    if (path / ".git").is_file():
        with suppress(GitFailure):
            remove(repo, path)
        shutil.rmtree(path, ignore_errors=True)
