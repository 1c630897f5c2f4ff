"""The repository as one command sees it: settings, clock and the orders' checkouts."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ticketd.errors import GitFailure, Refused, TicketdError
from ticketd.store import git, own_checkout, pointer, refs
from ticketd.store.checkout import Checkout, OrderFile, folder_in
from ticketd.store.own_checkout import OwnCheckout
from ticketd.store.settings import DEFAULT_BRANCH, Settings


class HomeMoved(GitFailure):
    """The orders went to their own branch, or back, since this Home was opened."""

    def __init__(self) -> None:
        super().__init__("git-busy", "The orders have just moved.", "Try again.")


class Worktree(NamedTuple):
    root: Path
    ref: str  # Empty if it is on no branch, or if that is not known.


def system_clock() -> datetime:
    return datetime.now().astimezone()


@dataclass(frozen=True)
class Home:
    workdir: Path  # Where the caller is, which need not be where the orders are.
    root: Path
    git_dir: Path
    common_dir: Path
    settings: Settings
    # Finding an order may fetch and list, and both of those need a Home.
    locator: Callable[["Home", str], OrderFile]
    pinned: bool = False  # `root` alone holds the orders.
    door: str = "cli"  # Only for the trailer of a commit.
    writes_tower_logs: bool = True
    environ: Mapping[str, str] = field(default_factory=dict)
    clock: Callable[[], datetime] = system_clock

    @property
    def state_dir(self) -> Path:
        """Locks, caches and logs, shared by all worktrees. All of it may be deleted."""
        return self.common_dir / "ticketd"

    @property
    def daemon_lock(self) -> Path:
        return self.state_dir / "daemon.lock"

    @property
    def role(self) -> str | None:
        return self.environ.get("TICKETD_ROLE", "").strip().lower() or None

    def now(self) -> datetime:
        return self.clock().replace(microsecond=0)

    def refreshed(self) -> "Home":
        """For a process that lives long: with today's settings and worktrees."""
        return replace(self, settings=Settings.read(self.root))

    def _has_moved(self) -> bool:
        now = Settings.read(self.root)
        return (now.branch, now.remote) != (self.settings.branch, self.settings.remote)

    def require_unmoved(self) -> None:
        """Call it under the write lock, which a move of the orders holds too."""
        if self._has_moved():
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
            git.run(self.root, "worktree", "list", "--porcelain", "-z")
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
            top = git.attempt(root, "rev-parse", "--show-toplevel").stdout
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

    def locate(self, text: str) -> OrderFile:
        """The file of the order that `text` names."""
        try:
            return self.main.steadily(lambda: self.locator(self, text))
        except TicketdError:
            if not self._has_moved():
                raise
        return self.refreshed().locate(text)
