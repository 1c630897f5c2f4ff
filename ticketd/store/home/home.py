"""The repository as one command sees it: settings, clock and the orders' checkouts."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from ticketd.errors import Refused
from ticketd.store import files
from ticketd.store.checkout import Checkout, folder_in
from ticketd.store.git import checkouts, config, refs, searches
from ticketd.store.home import own_checkout, pointer
from ticketd.store.home.own_checkout import HomeMoved, OwnCheckout
from ticketd.store.repo import Repo, system_clock
from ticketd.store.settings import DEFAULT_BRANCH, Settings

OWNER_OF_WORKSPACE = "ticketd-checkout"  # The file names the checkout that it serves.
# Only a machine that shares its code says, as it takes an order, how it gives signs.
_TAKEN_WITH_CODE = r"Event #[0-9]+\*\*: taken .*, alive=[0-9]"


class Home(Repo, frozen=True, dict=True):
    """A repository, with the checkouts that hold its orders."""

    @property
    def daemon_lock(self) -> Path:
        return self.lock_path("daemon")

    def refreshed(self) -> "Home":
        """For a process that lives long: with today's settings and worktrees."""
        signature = files.signature(self.common_dir / "config")
        settings = config.settings(self.root)
        return replace(self, settings=settings, config_signature=signature)

    def refreshed_locally(self) -> "Home":
        """Starts no git for the settings, unless the repository's own file changed."""
        signature = files.signature(self.common_dir / "config")
        if signature and signature == self.config_signature:
            return replace(self)  # It looks for its checkouts anew.
        return self.refreshed()

    def settings_now(self) -> Settings:
        return self.refreshed_locally().settings

    def has_moved(self) -> bool:
        now = self.settings_now()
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
    def worktrees(self) -> list[checkouts.WorkTree]:
        return checkouts.listed(self)

    @property
    def main_root(self) -> Path:
        """The code's main checkout."""
        if self.git_dir == self.common_dir:
            return self.root
        return self.worktrees[0].root

    def own_checkout(self, branch: str) -> OwnCheckout:
        root = self.main_root / own_checkout.NAME
        return OwnCheckout(root, self.common_dir, branch)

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
            raise Refused("no-home", message, f"Run: {self._to_join(branch)}")
        return checkout

    def _to_join(self, branch: str) -> str:
        fetched = refs.tracking(self.root, branch)
        if not fetched and refs.commit_of(self.root, refs.of_branch(branch)):
            return "ticketd init --branch"  # Only this clone has it.
        words = ["ticketd", "remote", "setup"]
        ref = f"refs/remotes/origin/{branch}"
        if fetched and ref not in fetched:
            ref = fetched[0]
            words.append(ref.split("/")[2])
        if fetched and searches.has_line(self.root, ref, _TAKEN_WITH_CODE):
            words.append("--code")
        return shlex.join(words)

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
        return replace(
            self.checkout(own.root), known_git_dir=git_dir, own_branch=branch
        )

    def _require_branch(self, branch: str) -> None:
        if refs.commit_of(self.root, refs.of_branch(branch)):
            return
        if synced := refs.commit_of(self.root, refs.SYNCED):
            refs.update(self.root, {refs.of_branch(branch): synced})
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


def open_home(
    directory: Path,
    door: str = "cli",
    environ: Mapping[str, str] = os.environ,
    clock: Callable[[], datetime] = system_clock,
) -> Home:
    workdir = directory.absolute()
    pinned = environ.get("CT_HOME", "")
    start = workdir / pinned
    called = f"CT_HOME ({start})" if pinned else str(start)
    root, git_dir, common_dir = checkouts.paths_of(_outside_own_checkout(start), called)
    if owner := files.read(common_dir / OWNER_OF_WORKSPACE):
        paths = checkouts.paths_of(Path(os.fsdecode(owner)), f"The checkout of {root}")
        root, git_dir, common_dir = paths
    signature = files.signature(common_dir / "config")
    return Home(
        workdir=workdir,
        root=root,
        git_dir=git_dir,
        common_dir=common_dir,
        settings=config.settings(root),
        pinned=bool(pinned),
        door=door,
        environ=environ,
        clock=clock,
        config_signature=signature,
    )


def _outside_own_checkout(start: Path) -> Path:
    """`.ticketd/` may be gone, or be linked to where the repository once was."""
    for folder in (start, *start.parents):
        if (folder / ".git").is_dir():
            break
        if folder.name == own_checkout.NAME and (folder.parent / ".git").exists():
            return folder.parent
    return start
