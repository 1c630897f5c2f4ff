"""`.ticketd/`, where the orders' own branch is checked out.

It holds nothing that the branch does not, but for uncommitted edits. So when
`git clean -ffdx` deletes it, or the repository is moved, it is simply put right.
"""

import os
import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from ticketd.errors import BadInput, GitFailure, Refused
from ticketd.store import files, lock
from ticketd.store.checkout import Checkout, file_names
from ticketd.store.git import program

T = TypeVar("T")

NAME = program.OWN_CHECKOUT

_ATTEMPTS = 8
_LOCK_SECONDS = 60
# How long a deletion that is under way gets to reach the whole checkout.
_DELETION_SECONDS = 0.3
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")


def linked_git_dir(worktree: Path, common_dir: Path) -> Path | None:
    """None after a move or a copy, when the link leads to the old repository."""
    if not (worktree / ".git").is_file():
        return None
    link = os.fsdecode(files.read(worktree / ".git") or b"")
    git_dir = (worktree / link.removeprefix("gitdir: ").rstrip("\n")).resolve()
    if git_dir.parent == common_dir / "worktrees" and git_dir.is_dir():
        return git_dir
    return None


class OwnCheckout(Struct, frozen=True):
    root: Path
    common_dir: Path
    branch: str
    require_wanted: Callable[[], None]  # Raises if the orders have left the branch.

    @property
    def _link(self) -> Path:
        return self.root / ".git"

    @property
    def _unfinished(self) -> Path:
        """Exists while files are still being checked out."""
        return self.common_dir / "ticketd" / "checking-out"

    def steadily(self, action: Callable[[], T]) -> T:
        """Repeats an action that failed because the checkout was deleted under it."""
        for _ in range(_ATTEMPTS):
            if self._unfinished.exists() or not self._link.exists():
                self.require_wanted()
                self.mend()
            stamp = files.signature(self._link)
            try:
                return action()
            except (BadInput, GitFailure):
                if not self._was_deleted(stamp):
                    raise
        raise GitFailure("git-busy", f"{self.root} keeps being deleted.", "Try again.")

    def _was_deleted(self, stamp: files.Signature | None) -> bool:
        """The link's signature changes also if the checkout has come back since."""
        if stamp and files.signature(self._link) == stamp:
            time.sleep(_DELETION_SECONDS)
        return stamp is None or files.signature(self._link) != stamp

    def git_dir_if_sound(self) -> Path | None:
        """The usual case, told without starting git."""
        git_dir = linked_git_dir(self.root, self.common_dir)
        if git_dir is None or self._unfinished.exists():
            return None
        on_branch = os.fsencode(f"ref: refs/heads/{self.branch}\n")
        if files.read(git_dir / "HEAD") != on_branch:
            return None
        return git_dir

    def _registered_git_dir(self) -> Path | None:
        """What git still keeps of a checkout that was deleted or moved."""
        registry = self.common_dir / "worktrees"
        for name in sorted(file_names(registry)):
            place = os.fsdecode(files.read(registry / name / "gitdir") or b"")
            if place.rstrip("\n").endswith(f"/{NAME}/.git"):
                return registry / name
        return None

    def require_room(self) -> None:
        is_empty = self.root.is_dir() and not file_names(self.root)
        if is_empty or not os.path.lexists(self.root):
            return
        if self._link.is_dir() or self._registered_git_dir() is None:
            message = f"{self.root} exists, and the orders' checkout belongs there."
            raise Refused("in-the-way", message, "Move it.")

    def mend(self) -> Path:
        """Makes the checkout, or puts it right. Returns its git directory."""
        held = lock.acquire(
            self.common_dir / "ticketd" / "checkout.lock", _LOCK_SECONDS
        )
        if held is None:
            message = f"Another ticketd is still checking out {self.root}."
            raise GitFailure("git-busy", message, "Try again.")
        try:
            with held:
                git_dir = linked_git_dir(self.root, self.common_dir)
                if git_dir is None or self._unfinished.exists():
                    git_dir = self._check_out()
        except OSError as error:
            message = f"{self.root} cannot be checked out: {error.strerror}."
            raise GitFailure("git-failed", message) from None
        self._require_on_branch(git_dir)
        return git_dir

    def _check_out(self) -> Path:
        self.require_room()
        self._ignore()
        if self.root.exists() and not self._link.exists():
            self._let_deletion_end()
        was_only_moved = self._link.is_file() and not self._unfinished.exists()
        self._unfinished.touch()
        git_dir = self._registered_git_dir()
        if git_dir is None:
            git_dir = self._register()
        else:
            self.root.mkdir(exist_ok=True)
            self._link.write_bytes(os.fsencode(f"gitdir: {git_dir.as_posix()}\n"))
            (git_dir / "gitdir").write_bytes(os.fsencode(f"{self._link.as_posix()}\n"))
        if not was_only_moved:
            self._write_missing_files()
        self._unfinished.unlink()
        return git_dir

    def _let_deletion_end(self) -> None:
        before = None
        while (now := list(os.walk(self.root))) != before:
            before = now
            time.sleep(_DELETION_SECONDS)

    def _register(self) -> Path:
        add = ("worktree", "add", "--quiet", "--force", "--no-checkout")
        program.run(self.root.parent, *_NO_HOOKS, *add, NAME, self.branch)
        sparse = program.query(
            self.root, "config", "--type=bool", "core.sparseCheckout"
        )
        if sparse == b"true\n":
            program.run(self.root, *_NO_HOOKS, "sparse-checkout", "disable")
        return Path(program.text(self.root, "rev-parse", "--absolute-git-dir"))

    def _write_missing_files(self) -> None:
        """A file that is still there may hold an edit, so it stays as it is."""
        program.run(self.root, *_NO_HOOKS, "read-tree", "HEAD")
        missing = program.run(self.root, "ls-files", "-z", "--deleted")
        write = ("checkout-index", "--index", "-z", "--stdin")
        program.run(self.root, *_NO_HOOKS, *write, stdin=missing)

    def _ignore(self) -> None:
        exclude = self.common_dir / "info" / "exclude"
        line = f"/{NAME}/".encode()
        if line not in (files.read(exclude) or b"").splitlines():
            exclude.parent.mkdir(exist_ok=True)
            with exclude.open("ab") as file:
                file.write(b"\n" + line + b"\n")

    def _require_on_branch(self, git_dir: Path) -> None:
        """During a rebase of the orders' branch, git shows the checkout on none."""
        ref = program.query(self.root, "symbolic-ref", "--quiet", "HEAD")
        if os.fsdecode(ref).rstrip("\n") == f"refs/heads/{self.branch}":
            return
        if Checkout(self.root, "", git_dir).operation():
            return
        raise Refused(
            "no-home",
            f"{self.root} is not on {self.branch}, the branch that holds the orders.",
            f"Run: {shlex.join(['git', '-C', str(self.root), 'switch', self.branch])}",
        )
