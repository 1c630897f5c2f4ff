"""The repository as one command sees it: settings, clock and the orders' checkouts."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ticketd.errors import GitFailure, Refused
from ticketd.store.checkout import Checkout, folder_in
from ticketd.store.git import program, refs
from ticketd.store.home import own_checkout, pointer
from ticketd.store.home.own_checkout import OwnCheckout
from ticketd.store.repo import Repo
from ticketd.store.settings import DEFAULT_BRANCH, Settings


class HomeMoved(GitFailure):
    """The orders went to their own branch, or back, since this Home was opened."""

    def __init__(self) -> None:
        super().__init__("git-busy", "The orders have just moved.", "Try again.")


class Worktree(NamedTuple):
    root: Path
    ref: str  # Empty if it is on no branch, or if that is not known.


class Home(Repo, frozen=True, dict=True):
    """A repository, with the checkouts that hold its orders."""

    @property
    def daemon_lock(self) -> Path:
        return self.lock_path("daemon")

    def refreshed(self) -> "Home":
        """For a process that lives long: with today's settings and worktrees."""
        return replace(self, settings=Settings.read(self.root))

    def has_moved(self) -> bool:
        now = Settings.read(self.root)
        return (now.branch, now.remote) != (self.settings.branch, self.settings.remote)

    def require_unmoved(self) -> None:
        """Call it under the write lock, which a move of the orders holds too."""
        if self.has_moved():
            raise HomeMoved

    def checkout(self, root: Path) -> Checkout:
        folder = folder_in(root, self.settings.text("dir"))
        if root == self.root:
            return Checkout(root, folder, self.git_dir)
        return Checkout(root, folder)

    @cached_property
    def worktrees(self) -> list[Worktree]:
        """The main one first. Where there is none, the current one stands in."""
        if not (self.common_dir / "worktrees").is_dir():
            return [Worktree(self.root, "")]
        listed = os.fsdecode(
            program.run(self.root, "worktree", "list", "--porcelain", "-z")
        )
        main, *others = (self._worktree(each) for each in listed.split("\0\0") if each)
        # A copy of a repository still lists the original's worktrees.
        linked = [
            each
            for each in others
            if each and own_checkout.linked_git_dir(each.root, self.common_dir)
        ]
        return [main or Worktree(self.root, ""), *linked]

    def _worktree(self, listed: str) -> Worktree | None:
        facts = dict(line.partition(" ")[::2] for line in listed.split("\0"))
        if "bare" in facts:
            return None
        root = Path(facts["worktree"])
        if root == self.common_dir:
            # For a submodule, git lists its git directory in place of its work tree.
            top = program.attempt(root, "rev-parse", "--show-toplevel").stdout
            root = Path(os.fsdecode(top).rstrip("\n") or root)
        if not (root / ".git").exists():
            return None
        return Worktree(root, facts.get("branch", ""))

    @property
    def main_root(self) -> Path:
        """The code's main checkout."""
        if self.git_dir == self.common_dir:
            return self.root
        return self.worktrees[0].root

    def own_checkout(self, branch: str) -> OwnCheckout:
        root = self.main_root / own_checkout.NAME
        return OwnCheckout(root, self.common_dir, branch, self.require_unmoved)

    @cached_property
    def main(self) -> Checkout:
        """The checkout that gets new orders."""
        if branch := self.settings.branch:
            return self._checkout_of(branch)
        root = self.root if self.pinned else self.main_root
        checkout = self.checkout(root)
        if branch := self.branch_to_join(checkout):
            self.require_unmoved()
            message = f"The orders are on {branch}, which this clone has not joined."
            raise Refused("no-home", message, "Run: ticketd init --branch")
        return checkout

    def branch_to_join(self, checkout: Checkout) -> str | None:
        """The branch to which another clone has moved the orders, if one has."""
        if checkout.directory.is_dir():
            return pointer.branch_in(checkout)
        # A project that began on the branch has no old folder to hold a pointer.
        is_shared = bool(refs.tracking(self.root, DEFAULT_BRANCH))
        if is_shared and not refs.commit_of(self.root, refs.FORMER_BRANCH):
            return DEFAULT_BRANCH
        return None

    def _checkout_of(self, branch: str) -> Checkout:
        own = self.own_checkout(branch)
        git_dir = own.git_dir_if_sound()
        if git_dir is None:
            for root, ref in self.worktrees:
                if ref == refs.of_branch(branch) and root != own.root:
                    return self.checkout(root)  # The user has it checked out there.
            self.require_unmoved()
            self._require_branch(branch)
            git_dir = own.mend()
        return replace(self.checkout(own.root), known_git_dir=git_dir, restorer=own)

    def _require_branch(self, branch: str) -> None:
        if refs.commit_of(self.root, refs.of_branch(branch)):
            return
        if synced := refs.commit_of(self.root, refs.SYNCED):
            refs.update(self.root, refs.of_branch(branch), synced)
            return
        raise Refused(
            "no-home",
            f"The branch {branch}, which holds the orders, is gone.",
            "Restore it (git fsck --lost-found lists its last commit)."
            " To do without it, run: ticketd init --branch",
        )

    def checkouts(self) -> Iterator[Checkout]:
        """An order lives in the first that holds it: main, current, then the others."""
        yield self.main
        if self.pinned or self.settings.branch:
            return
        roots = dict.fromkeys([self.root, *(each.root for each in self.worktrees)])
        for root in roots:
            if root != self.main.root and root.name != own_checkout.NAME:
                yield self.checkout(root)
