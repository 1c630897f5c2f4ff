"""Each order's worktree: `.worktrees/ID`, on the branch `work/ID`.

It is inside the main checkout, because a host trusts a folder and what is below it.
Nothing here deletes or overwrites a worker's files.
"""

import os
import shlex
import tempfile
from pathlib import Path

from msgspec import Struct

from ticketd.errors import GitFailure, Refused, bad_input
from ticketd.store import files, lock
from ticketd.store.git import program
from ticketd.store.home.home import Home

FOLDER = ".worktrees"
_PREFIX = "work"
_EXCLUDE = f"/{FOLDER}/".encode()
_QUEUE_SECONDS = 3600  # Fifty checkouts of a large repository, one after another.


class Worktree(Struct, frozen=True):
    path: Path
    branch: str
    created: bool  # Its files were checked out just now, so it needs setting up.


def branch_of(order_id: str) -> str:
    return f"{_PREFIX}/{order_id}"


def path_of(home: Home, order_id: str) -> Path:
    return _main_root(home) / FOLDER / order_id


def tip(home: Home, order_id: str) -> str | None:
    """The last commit of the order's branch, if it has a branch."""
    return _commit(home.root, f"refs/heads/{branch_of(order_id)}")


def base_commit(home: Home, base: str | None = None) -> str:
    """The commit that `base` names. By default, the main checkout's HEAD."""
    if commit := _commit(_main_root(home), base or "HEAD"):
        return commit
    if base not in (None, "HEAD"):
        raise bad_input(f"{base!r} names no commit here.", "Run: git branch --all")
    raise Refused(
        "conflict",
        "The current branch has no commit yet, so a worktree has nothing to start at.",
        'Run: git commit --allow-empty -m "Start"',
    )


def find(home: Home, order_id: str) -> Path | None:
    """The order's worktree, if it has one that works. Changes nothing."""
    path = path_of(home, order_id)
    if _entry_of(home, path):
        return path
    ref = f"refs/heads/{branch_of(order_id)}"
    for entry in sorted((home.common_dir / "worktrees").glob("*")):
        root = _root_of(entry)
        if _is_on(entry, ref) and _entry_of(home, root):
            return root
    return None


def ensure(home: Home, order_id: str, base: str | None = None) -> Worktree:
    """Finds, mends or makes the order's worktree. Only a new branch starts at `base`.

    One that exists is handed over as its last worker left it, even in mid-rebase.
    """
    branch, path = branch_of(order_id), path_of(home, order_id)
    with _turn(home) as held:
        _keep_ignored(home)
        _reconnect(home, path)
        if found := find(home, order_id):
            return Worktree(found, branch, _finish_checkout(home, found))
        if _pointer(path):
            _adopt(home, order_id, base, held)
            return Worktree(path, branch, created=False)
        _refuse_if_taken(path)
        _add(home, order_id, base, held, str(path))
        return Worktree(path, branch, created=True)


def add_detached(home: Home, path: Path, commit: str) -> None:
    with _turn(home):
        _keep_ignored(home)
        asked = ("worktree", "add", "--quiet", "--force", "--force", "--detach")
        program.run(_main_root(home), *asked, str(path), commit)


def _main_root(home: Home) -> Path:
    return home.worktrees[0][0]


def _commit(root: Path, name: str) -> str | None:
    asked = ("rev-parse", "--verify", "--quiet", "--end-of-options")
    return program.query(root, *asked, f"{name}^{{commit}}").decode().strip() or None


def _turn(home: Home) -> lock.Lock:
    """`git worktree add` fails if it meets the half-written entry of another."""
    held = lock.acquire(home.state_dir / "worktrees.lock", _QUEUE_SECONDS)
    if held is None:
        raise GitFailure("git-busy", "Another worktree is being made.", "Try again.")
    return held


def _keep_ignored(home: Home) -> None:
    """In the git directory, because `git clean -x` would delete a .gitignore."""
    path = home.common_dir / "info" / "exclude"
    old = files.read(path) or b""
    if _EXCLUDE in old.splitlines():
        return
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        if old and not old.endswith(b"\n"):
            file.write(b"\n")
        file.write(_EXCLUDE + b"\n")


# A worktree and its entry under .git/worktrees name each other, each in a small file.


def _line(path: Path) -> str:
    if not path.is_file():
        return ""
    return os.fsdecode(files.read(path) or b"").rstrip("\r\n")


def _pointer(root: Path) -> Path | None:
    """The entry that the worktree names, which may be gone."""
    line = _line(root / ".git")
    if not line.startswith("gitdir: "):
        return None
    return (root / line.removeprefix("gitdir: ")).resolve()


def _root_of(entry: Path) -> Path:
    return (entry / _line(entry / "gitdir")).resolve().parent


def _entry_of(home: Home, root: Path) -> Path | None:
    """The worktree's entry in this repository, if the two name each other."""
    entry = _pointer(root)
    if entry is None or entry.parent != (home.common_dir / "worktrees").resolve():
        return None
    if _root_of(entry) != root.resolve():
        return None
    return entry


def _link(root: Path, entry: Path) -> None:
    (root / ".git").write_bytes(os.fsencode(f"gitdir: {entry.as_posix()}\n"))
    (entry / "gitdir").write_bytes(os.fsencode(f"{root.as_posix()}/.git\n"))


def _is_on(git_dir: Path, ref: str) -> bool:
    """During a rebase, HEAD is detached and the branch is named elsewhere."""
    rebased = [git_dir / f"rebase-{kind}" / "head-name" for kind in ("merge", "apply")]
    if ref in map(_line, rebased):
        return True
    if (git_dir / "reftable").is_dir():
        asked = (f"--git-dir={git_dir}", "symbolic-ref", "--quiet", "HEAD")
        return os.fsdecode(program.query(git_dir, *asked)).strip() == ref
    return _line(git_dir / "HEAD") == f"ref: {ref}"


def _reconnect(home: Home, root: Path) -> None:
    """Mends the links after the repository was moved or copied.

    In a copy, `git worktree repair` would take over the original's worktrees.
    """
    named = _pointer(root)
    if named is None or _entry_of(home, root):
        return
    entry = home.common_dir / "worktrees" / named.name
    if entry.is_dir() and not _entry_of(home, _root_of(entry)):
        _link(root, entry)


def _finish_checkout(home: Home, root: Path) -> bool:
    """Completes a checkout that a crash cut short. Says whether there was one."""
    entry = _entry_of(home, root)
    if entry is None or _line(entry / "locked") != "initializing":
        return False
    (entry / "index.lock").unlink(missing_ok=True)
    program.run(root, "reset", "--hard", "--quiet")
    (entry / "locked").unlink()
    return True


def _adopt(home: Home, order_id: str, base: str | None, held: lock.Lock) -> None:
    """Gives a new entry to a worktree whose entry was pruned. Its files stay."""
    root = path_of(home, order_id)
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        empty = Path(scratch, order_id)
        _add(home, order_id, base, held, "--no-checkout", str(empty))
        program.run(empty, "read-tree", "HEAD")
        _link(root, Path(program.text(empty, "rev-parse", "--absolute-git-dir")))


def _refuse_if_taken(path: Path) -> None:
    if os.path.lexists(path.parent) and not path.parent.is_dir():
        raise Refused("conflict", f"{path.parent} is not a folder.", "Move it away.")
    is_empty = path.is_dir() and not any(path.iterdir())
    if os.path.lexists(path) and not is_empty:
        message = f"{path} exists, and is not a worktree of this repository."
        raise Refused("conflict", message, "Move it away.")


def _add(
    home: Home, order_id: str, base: str | None, held: lock.Lock, *where: str
) -> None:
    root, branch = _main_root(home), branch_of(order_id)
    if tip(home, order_id):
        _refuse_if_checked_out(home, branch)
        start = [branch]
    else:
        _refuse_clashing_branch(root, branch)
        start = ["-b", branch, base_commit(home, base)]
    # Forced twice, it takes over the entry of a deleted worktree, even a locked one.
    asked = ("worktree", "add", "--quiet", "--force", "--force", *where, *start)
    done = program.attempt(root, *asked, keep_fds=held.inheritable)
    if done.returncode:
        raise program.failure(done)


def _refuse_if_checked_out(home: Home, branch: str) -> None:
    root = _main_root(home)
    git_dir = Path(program.text(root, "rev-parse", "--absolute-git-dir"))
    if _is_on(git_dir, f"refs/heads/{branch}"):
        raise Refused(
            "conflict",
            f"{branch} is checked out in {root}, so a worker cannot have it.",
            "Switch to another branch there.",
        )


def _refuse_clashing_branch(root: Path, branch: str) -> None:
    """Branch names are like paths: none can be the folder of another."""
    asked = ("for-each-ref", "--format=%(refname:lstrip=2)", f"refs/heads/{_PREFIX}")
    for other in program.text(root, *asked).splitlines():
        if other == _PREFIX or other.startswith(f"{branch}/"):
            hint = f"Rename it: git branch -m {shlex.quote(other)} NEW-NAME"
            message = f"git cannot make the branch {branch} beside the branch {other}."
            raise Refused("conflict", message, hint)
