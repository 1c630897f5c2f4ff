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
from ticketd.store import files, lock, repo
from ticketd.store.checkout import OWN_CHECKOUT, Checkout, file_names
from ticketd.store.git import checkouts, config, refs

T = TypeVar("T")

NAME = OWN_CHECKOUT

_ATTEMPTS = 8
_LOCK_SECONDS = 60
# How long a deletion that is under way gets to reach the whole checkout.
_DELETION_SECONDS = 0.3


class HomeMoved(GitFailure):
    """The orders went to their own branch, or back, since this Home was opened."""

    def __init__(self) -> None:
        super().__init__("git-busy", "The orders have just moved.", "Try again.")


def bring_back(checkout: Checkout) -> files.Signature | None:
    """Mends `.ticketd/` if it is gone. Returns a stamp for `was_deleted`."""
    if checkout.own_branch is None:
        return None
    own = OwnCheckout(checkout.root, checkout.git_dir.parents[1], checkout.own_branch)
    if not own.is_present():
        if config.settings(checkout.root.parent).branch != own.branch:
            raise HomeMoved
        own.mend()
    return files.signature(checkout.root / ".git")


def was_deleted(checkout: Checkout, stamp: files.Signature | None) -> bool:
    """The link's signature changes also if the checkout has come back since."""
    if checkout.own_branch is None:
        return False
    link = checkout.root / ".git"
    if stamp and files.signature(link) == stamp:
        time.sleep(_DELETION_SECONDS)
    return stamp is None or files.signature(link) != stamp


def steadily(checkout: Checkout, read: Callable[[], T]) -> T:
    """Repeats a read that failed because the checkout was deleted under it."""
    for _ in range(_ATTEMPTS):
        stamp = bring_back(checkout)
        try:
            return read()
        except (BadInput, GitFailure):
            if not was_deleted(checkout, stamp):
                raise
    raise GitFailure("git-busy", f"{checkout.root} keeps being deleted.", "Try again.")


class OwnCheckout(Struct, frozen=True):
    root: Path
    common_dir: Path
    branch: str

    @property
    def _link(self) -> Path:
        return self.root / ".git"

    @property
    def _lock(self) -> Path:
        return repo.lock_path(self.common_dir, "checkout")

    @property
    def _unfinished(self) -> Path:
        """Exists while files are still being checked out."""
        return self._lock.with_suffix(".unfinished")

    def is_present(self) -> bool:
        return self._link.exists() and not self._unfinished.exists()

    def git_dir_if_sound(self) -> Path | None:
        """The usual case, told without starting git."""
        git_dir = checkouts.linked_git_dir(self.root, self.common_dir)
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
        busy = f"Another ticketd is still checking out {self.root}."
        held = lock.require(self._lock, _LOCK_SECONDS, busy)
        try:
            with held:
                git_dir = checkouts.linked_git_dir(self.root, self.common_dir)
                if git_dir is None or self._unfinished.exists():
                    git_dir = self._check_out()
        except OSError as error:
            message = f"{self.root} cannot be checked out: {error.strerror}."
            raise GitFailure("git-failed", message) from None
        self._require_on_branch(git_dir)
        return git_dir

    def _check_out(self) -> Path:
        self.require_room()
        checkouts.exclude(self.common_dir, NAME)
        if self.root.exists() and not self._link.exists():
            self._let_deletion_end()
        was_only_moved = self._link.is_file() and not self._unfinished.exists()
        self._unfinished.touch()
        git_dir = self._registered_git_dir()
        if git_dir is None:
            checkouts.add_empty(self.root, self.branch)
            git_dir = Checkout(self.root, "").git_dir
        else:
            self.root.mkdir(exist_ok=True)
            self._link.write_bytes(os.fsencode(f"gitdir: {git_dir.as_posix()}\n"))
            (git_dir / "gitdir").write_bytes(os.fsencode(f"{self._link.as_posix()}\n"))
        if not was_only_moved:
            checkouts.write_missing_files(self.root)
        self._unfinished.unlink()
        return git_dir

    def _let_deletion_end(self) -> None:
        before = None
        while (now := list(os.walk(self.root))) != before:
            before = now
            time.sleep(_DELETION_SECONDS)

    def _require_on_branch(self, git_dir: Path) -> None:
        """During a rebase of the orders' branch, git shows the checkout on none."""
        if checkouts.is_on(git_dir, refs.of_branch(self.branch)):
            return
        if Checkout(self.root, "", git_dir).operation():
            return
        raise Refused(
            "no-home",
            f"{self.root} is not on {self.branch}, the branch that holds the orders.",
            f"Run: {shlex.join(['git', '-C', str(self.root), 'switch', self.branch])}",
        )
