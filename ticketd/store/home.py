"""The repository as one command sees it: its settings, its clock, and the checkouts that hold its orders."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from ticketd.errors import BadInput, GitFailure
from ticketd.store import git
from ticketd.store.checkout import Checkout, OrderFile, folder_in
from ticketd.store.settings import Settings

REMOTE_HOME = ".ticketd"  # The checkout of the shared branch, inside the main one.


class HomeMoved(GitFailure):
    """The orders went to their own branch, or back, since this Home was opened."""

    def __init__(self) -> None:
        super().__init__("git-busy", "The orders have just moved.", "Try again.")


def system_clock() -> datetime:
    return datetime.now().astimezone()


@dataclass(frozen=True)
class Home:
    workdir: (
        Path  # Where the caller is, which may be another worktree than the orders'.
    )
    root: Path
    git_dir: Path
    common_dir: Path
    settings: Settings
    # Finding an order may fetch and list, and both of those need a Home.
    locator: Callable[["Home", str], OrderFile]
    pinned: bool = False  # `root` alone holds the orders.
    door: str = "cli"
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
        """For a process that lives long: with today's settings, worktrees and team config."""
        return replace(self, settings=Settings.read(self.root))

    def require_unmoved(self) -> None:
        """Call it under the write lock, which a move of the orders holds too."""
        now = Settings.read(self.root)
        if (now.branch, now.remote) != (self.settings.branch, self.settings.remote):
            raise HomeMoved

    def checkout(self, root: Path) -> Checkout:
        return Checkout(
            root,
            folder_in(root, self.settings.text("dir")),
            self.git_dir if root == self.root else None,
        )

    @cached_property
    def worktrees(self) -> list[tuple[Path, str]]:
        """Each work tree and its branch, the main one first. A bare repository has no main one."""
        if not (self.common_dir / "worktrees").is_dir():
            return [(self.root, "")]
        found = []
        listed = os.fsdecode(
            git.run(self.root, "worktree", "list", "--porcelain", "-z")
        )
        for position, block in enumerate(filter(None, listed.split("\0\0"))):
            facts = dict(line.partition(" ")[::2] for line in block.split("\0"))
            root = Path(facts["worktree"])
            if position == 0 and root == self.common_dir and "bare" not in facts:
                # For a submodule, git lists its git directory in place of its work tree.
                root = Path(
                    os.fsdecode(
                        git.attempt(root, "rev-parse", "--show-toplevel").stdout
                    ).rstrip("\n")
                    or root
                )
            if "bare" not in facts and (root / ".git").exists():
                found.append((root, facts.get("branch", "")))
            elif position == 0:
                found.append((self.root, ""))
        return found

    @cached_property
    def remote_root(self) -> Path | None:
        """Where the shared branch is checked out. During a rebase, git shows it on no branch."""
        remote = self.settings.remote
        on_branch = [
            root for root, branch in self.worktrees if remote and branch == remote.ref
        ]
        detached = [
            root
            for root, branch in self.worktrees
            if root.name == REMOTE_HOME and not branch
        ]
        return next(iter(on_branch + detached), None)

    def without_remote(self) -> "Home":
        pairs = tuple(pair for pair in self.settings.pairs if pair[0] != "remote")
        return replace(self, settings=Settings(pairs), pinned=False)

    def _candidates(self) -> Iterator[Checkout]:
        if remote := self.settings.remote:
            if self.remote_root is None:
                hint = (
                    f"Run: ticketd remote setup {remote.name} --branch {remote.branch}"
                )
                raise BadInput(
                    "no-repository",
                    f"The checkout of {remote.branch}, which holds the orders, is"
                    " gone.",
                    hint,
                )
            yield self.checkout(self.remote_root)
            return
        seen = {self.root} if self.pinned or self.git_dir == self.common_dir else set()
        yield from map(self.checkout, seen)
        for root in (
            ()
            if self.pinned
            else (
                self.worktrees[0][0],
                self.root,
                *(each for each, _ in self.worktrees),
            )
        ):
            if root not in seen:
                seen.add(root)
                yield self.checkout(root)

    @cached_property
    def main(self) -> Checkout:
        """The checkout that gets new orders."""
        return next(self._candidates())

    def checkouts(self) -> Iterator[Checkout]:
        """An order lives in the first that holds it: the main checkout, the current one, then the others."""
        yield self.main
        yield from (each for each in self._candidates() if each != self.main)

    def locate(self, text: str) -> OrderFile:
        """The file of the order that `text` names."""
        return self.locator(self, text)
