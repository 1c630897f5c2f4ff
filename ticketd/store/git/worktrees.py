"""Each order's worktree: `.worktrees/ID`, on the branch `work/ID`.

It is inside the main checkout, because a host trusts a folder and what is below it.
Nothing here deletes or overwrites a worker's files.
"""

import os
import shlex
import tempfile
from pathlib import Path

from ticketd.errors import Refused, bad_input
from ticketd.store import files, lock
from ticketd.store.checkout import Checkout, git_dir_named_by
from ticketd.store.git import checkouts, program, refs
from ticketd.store.repo import Repo

FOLDER = ".worktrees"
_PREFIX = "work"
_QUEUE_SECONDS = 3600  # Fifty checkouts of a large repository, one after another.


def branch_of(order_id: str) -> str:
    return f"{_PREFIX}/{order_id}"


def path_of(repo: Repo, order_id: str) -> Path:
    return checkouts.main_root(repo) / FOLDER / order_id


def tip(repo: Repo, order_id: str) -> str | None:
    """The last commit of the order's branch, if it has a branch."""
    return refs.commit_of(repo.root, refs.of_branch(branch_of(order_id)))


def base_commit(repo: Repo, base: str | None = None) -> str:
    """The commit that `base` names. By default, the main checkout's HEAD."""
    named = f"{base or 'HEAD'}^{{commit}}"
    if commit := refs.commit_of(checkouts.main_root(repo), named):
        return commit
    if base not in (None, "HEAD"):
        raise bad_input(f"{base!r} names no commit here.", "Run: git branch --all")
    raise Refused(
        "conflict",
        "The current branch has no commit yet, so a worktree has nothing to start at.",
        'Run: git commit --allow-empty -m "Start"',
    )


def find(repo: Repo, order_id: str) -> Path | None:
    """The order's worktree, if it has one that works. Changes nothing."""
    path = path_of(repo, order_id)
    if _entry_of(repo, path):
        return path
    ref = f"refs/heads/{branch_of(order_id)}"
    for entry in sorted((repo.common_dir / "worktrees").glob("*")):
        root = _root_of(entry)
        if _is_on(entry, ref) and _entry_of(repo, root):
            return root
    return None


def require_possible(repo: Repo, order_id: str | None) -> None:
    """Makes every refusal of `ensure`, and changes nothing. None is a coming order."""
    name = order_id or "T0000"
    path = path_of(repo, name)
    if find(repo, name) or _entry_to_reconnect(repo, path):
        return
    if not git_dir_named_by(path):
        _refuse_if_taken(path)
    if tip(repo, name):
        _refuse_if_checked_out(repo, branch_of(name))
        return
    _refuse_clashing_branch(checkouts.main_root(repo), branch_of(name))
    # On the code's branch, the order's own commit can be the first.
    if repo.settings.branch:
        base_commit(repo)


def ensure(repo: Repo, order_id: str) -> Path:
    """Finds, mends or makes the order's worktree. A new branch starts at HEAD.

    One that exists is handed over as its last worker left it, even in mid-rebase.
    """
    path = path_of(repo, order_id)
    with _turn(repo) as held:
        require_possible(repo, order_id)
        checkouts.exclude(repo.common_dir, FOLDER)
        if entry := _entry_to_reconnect(repo, path):
            _link(path, entry)
        if found := find(repo, order_id):
            _finish_checkout(repo, found)
            return found
        if git_dir_named_by(path):
            _adopt(repo, order_id, held)
        else:
            _add(repo, order_id, held, str(path))
        return path


def add_detached(repo: Repo, path: Path, commit: str) -> None:
    with _turn(repo):
        checkouts.exclude(repo.common_dir, FOLDER)
        asked = ("worktree", "add", "--quiet", "--force", "--force", "--detach")
        program.run(checkouts.main_root(repo), *asked, str(path), commit)


def _turn(repo: Repo) -> lock.Lock:
    """`git worktree add` fails if it meets the half-written entry of another."""
    busy = "Another worktree is being made."
    return lock.require(repo.lock_path("worktrees"), _QUEUE_SECONDS, busy)


# A worktree and its entry under .git/worktrees name each other, each in a small file.


def _line(path: Path) -> str:
    if not path.is_file():
        return ""
    return os.fsdecode(files.read(path) or b"").rstrip("\r\n")


def _root_of(entry: Path) -> Path:
    return (entry / _line(entry / "gitdir")).resolve().parent


def _entry_of(repo: Repo, root: Path) -> Path | None:
    """The worktree's entry in this repository, if the two name each other."""
    entry = git_dir_named_by(root)
    if entry is None or entry.parent != (repo.common_dir / "worktrees").resolve():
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
    return ref in map(_line, rebased) or checkouts.is_on(git_dir, ref)


def _entry_to_reconnect(repo: Repo, root: Path) -> Path | None:
    """The worktree's entry, if the links broke when the repository was moved or copied.

    In a copy, `git worktree repair` would take over the original's worktrees.
    """
    named = git_dir_named_by(root)
    if named is None or _entry_of(repo, root):
        return None
    entry = repo.common_dir / "worktrees" / named.name
    if entry.is_dir() and not _entry_of(repo, _root_of(entry)):
        return entry
    return None


def _finish_checkout(repo: Repo, root: Path) -> None:
    """Completes a checkout that a crash cut short."""
    entry = _entry_of(repo, root)
    if entry and _line(entry / "locked") == "initializing":
        (entry / "index.lock").unlink(missing_ok=True)
        program.run(root, "reset", "--hard", "--quiet")
        (entry / "locked").unlink()


def _adopt(repo: Repo, order_id: str, held: lock.Lock) -> None:
    """Gives a new entry to a worktree whose entry was pruned. Its files stay."""
    root = path_of(repo, order_id)
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        empty = Path(scratch, order_id)
        _add(repo, order_id, held, "--no-checkout", str(empty))
        program.run(empty, "read-tree", "HEAD")
        _link(root, checkouts.git_dir_of(empty))


def _refuse_if_taken(path: Path) -> None:
    if os.path.lexists(path.parent) and not path.parent.is_dir():
        raise Refused("conflict", f"{path.parent} is not a folder.", "Move it away.")
    is_empty = path.is_dir() and not any(path.iterdir())
    if os.path.lexists(path) and not is_empty:
        message = f"{path} exists, and is not a worktree of this repository."
        raise Refused("conflict", message, "Move it away.")


def _add(repo: Repo, order_id: str, held: lock.Lock, *where: str) -> None:
    root, branch = checkouts.main_root(repo), branch_of(order_id)
    if tip(repo, order_id):
        start = [branch]
    else:
        start = ["-b", branch, base_commit(repo)]
    # Forced twice, it takes over the entry of a deleted worktree, even a locked one.
    asked = ("worktree", "add", "--quiet", "--force", "--force", *where, *start)
    done = program.attempt(root, *asked, keep_fds=held.inheritable)
    if done.returncode:
        raise program.failure(done)


def _refuse_if_checked_out(repo: Repo, branch: str) -> None:
    root = checkouts.main_root(repo)
    git_dir = Checkout(root, "").git_dir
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
