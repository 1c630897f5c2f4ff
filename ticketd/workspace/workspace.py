"""An order's workspace: a clone of its own, on the branch `work/ID`.

The branch of that name in the user's repository is the result. The clone is made from
it, gives its commits back as a pack, and can be removed once nothing is only there.
"""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from ticketd.confinement.bounds import Bounds
from ticketd.errors import GitFailure
from ticketd.install.hosts import catalog
from ticketd.install.install import carry_over
from ticketd.ops.asking import assignments
from ticketd.protocol.runs import fits
from ticketd.protocol.runs.assignment import Assignment
from ticketd.protocol.text import few_names
from ticketd.store import lock, run_locks
from ticketd.store.git import (
    clones,
    cloning,
    refs,
    submodules,
    work_branches,
    worktrees,
)
from ticketd.store.git.clones import CloneStatus
from ticketd.store.home.home import OWNER_OF_WORKSPACE, Home
from ticketd.system import disk
from ticketd.workspace import caches, check, leftovers, places, runner
from ticketd.workspace.check import Recipe
from ticketd.workspace.places import WorkspaceNote
from ticketd.workspace.runner import Chore, Failure

_TURN_SECONDS = 60


class Workspace:
    """Get one from `held`, and use it only while no worker runs in it."""

    def __init__(self, home: Home, order_id: str, recipe: Recipe) -> None:
        noted = places.note(home, order_id)
        self.home = home
        self.order_id = order_id
        self.recipe = recipe
        self.note = noted or WorkspaceNote(os.fsencode(places.root(home) / order_id))
        self.path = Path(os.fsdecode(self.note.path))
        self.runner = recipe.runner(home, self.path)
        self.clone = self.runner.clone
        self.has_vanished = noted is not None and not self.exists

    @property
    def topic(self) -> str:
        """Its branch's name, below `work/`."""
        return fits.topic(self.order_id) if self.note.fit else self.order_id

    @property
    def branch(self) -> str:
        return worktrees.branch_of(self.topic)

    @property
    def exists(self) -> bool:
        git_dir = self.clone.git_dir
        return not git_dir.is_symlink() and (git_dir / "HEAD").is_file()

    def save(self) -> None:
        places.save(self.home, self.order_id, self.note)

    # Making it

    def open(self, base: str) -> None:
        """Makes the clone if there is none: at the order's branch, else at `base`."""
        if self.exists:
            cloning.connect(self.home, self.clone)
            # No worker runs, so only one that was killed can have left this.
            (self.clone.git_dir / "index.lock").unlink(missing_ok=True)
        else:
            self._make(base)
        owner = os.fsencode(self.home.main_root)
        disk.replace(self.clone.git_dir / OWNER_OF_WORKSPACE, owner)
        if worktree := work_branches.own_worktree(self.home, self.topic):
            self._take_over(worktree)
        if self.note.building:
            self.clone.reset(self.note.synced)
            self.note.building = False
            self.save()

    def _make(self, base: str) -> None:
        if self.path.exists():  # The worker has removed its .git.
            names = leftovers.files(self.path, os.listdir(self.path))
            leftovers.keep(self.path, names, places.keeping(self.home, self.order_id))
            leftovers.remove(self.path)
        start = worktrees.tip(self.home, self.topic) or base
        unfinished = self.path.with_name(f"{self.path.name}.new")
        leftovers.remove(unfinished)
        unfinished.mkdir(parents=True)
        if self.recipe.confined:
            caches.begin(self.home, self.path)
        clone = self.recipe.runner(self.home, unfinished).clone
        cloning.make(self.home, clone, self.branch)
        clone.reset(start)
        disk.patiently(lambda: unfinished.rename(self.path))
        self.note = WorkspaceNote(self.note.path, synced=start, fit=self.note.fit)
        self.save()

    def _take_over(self, worktree: Path) -> None:
        """Goes on from `.worktrees/ID`, with the work that is not committed there."""
        # That shares the user's repository, and no confined worker has been in it.
        old = replace(self.recipe, confined=False).runner(self.home, worktree).clone
        status = old.status()
        if status.branch != self.branch:
            self.clone.detach(status.head)
        work_branches.copy_merge_in_progress(worktree, self.clone.git_dir)
        work = work_branches.uncommitted(worktree)
        for name in leftovers.files(worktree, [*work, *status.ignored]):
            _copy(worktree / name, self.clone.place(name))
        submodules.keep(old, check.stores(self.home), self.order_id)
        work_branches.remove(self.home, worktree)

    def lend(self, branches: Mapping[str, str]) -> None:
        """Gives it the base and the dependencies, under their usual names."""
        others = {name: each for name, each in branches.items() if name != self.branch}
        self.clone.set_branches(others)
        self.note.lent_commits = list({*self.note.lent_commits, *others.values()})

    def begin_building(self) -> None:
        """Until `note.building` is cleared, the next `open` undoes what follows."""
        self.note.building = True
        self.note.setup = None
        self.save()

    def set_up(self, warn: Callable[[str], None]) -> Failure | None:
        """Does nothing if it is set up already."""
        self._assign()
        if self.note.setup == self.recipe.setup:
            return None
        status = self.clone.status()
        before = leftovers.stamps(self.path, status)
        if unfilled := submodules.fill(self.clone, check.stores(self.home)):
            warn(f"these submodules could not be filled: {few_names(unfilled)}")
        hooks = cloning.lend_hooks(self.home, self.clone)
        has_hook = (hooks / "post-checkout").exists()
        hook_failed = has_hook and not self.clone.after_checkout(status.head)
        self._lend_host_settings()
        try:
            failure = self._run_setup()
            if hook_failed and not failure:
                cured = self.clone.after_checkout(status.head)
                when = "until the set-up had run" if cured else "in its workspace"
                warn(f"your post-checkout hook has failed {when}")
        finally:
            after = leftovers.stamps(self.path, self.clone.status())
            self.note.made |= leftovers.new_in(after, before)
            self.save()
        if failure:
            return failure
        if self.recipe.setup:  # It may have installed a hook manager.
            hooks = cloning.lend_hooks(self.home, self.clone)
        cloning.name_commits(self.clone, hooks, self.order_id)
        self.note.setup = self.recipe.setup
        self.save()
        return None

    def _assign(self) -> None:
        recipe = self.recipe
        needed = Bounds({}).environment(recipe.environ)  # That has no secret.
        seconds = recipe.limit.total_seconds()
        given = Assignment(recipe.setup, recipe.check, seconds, recipe.confined, needed)
        assignments.save(self.home, self.order_id, given)

    def set_up_again(self) -> Failure | None:
        """Its worker is running, so only confined programs may write here."""
        before = leftovers.stamps(self.path, self.clone.status())
        failure = self._run_setup()
        status = self.clone.status()
        status.changed = []  # Such as a lock file, which is the worker's to commit.
        self.note.made |= leftovers.new_in(leftovers.stamps(self.path, status), before)
        self.save()
        return failure

    def _lend_host_settings(self) -> None:
        self.clone.place(".git/ticketd/init/journal.json")
        for host in catalog.hosts().values():
            for name in (*host.settings, *host.skills):
                self.clone.place(name)
        written = carry_over(self.home.main_root, self.path)
        present = [each.relative_to(self.path) for each in written if each.exists()]
        if present:
            names = [each.as_posix() for each in present]
            self.note.lent_settings |= self.clone.blobs_of_files(names)

    def _run_setup(self) -> Failure | None:
        if not self.recipe.setup:
            return None
        held = _setup_lock(self.home, self.order_id)
        log = self.recipe.logs / "setup.log"
        return self.runner.run(Chore("the set-up", self.recipe.setup, held, log))

    # What the worker has done

    def is_as_set_up(self, name: str) -> bool:
        made = self.note.made.get(os.fsencode(name))
        return made is not None and made == leftovers.stamp(self.path / name)

    def uncommitted(self, status: CloneStatus) -> list[str]:
        """Without caches, and what the set-up or the check makes."""
        by_check = set(map(os.fsdecode, check.usually_made(self.home)))
        untracked = leftovers.files(self.path, status.untracked)
        names = [*status.changed, *(name for name in untracked if name not in by_check)]
        return [name for name in names if not self.is_as_set_up(name)]

    def is_settled(self, status: CloneStatus) -> bool:
        """It is on its branch, with nothing half done."""
        if status.branch != self.branch or self.clone.is_amid_a_step():
            return False
        return not self.uncommitted(status)

    def bring_home(self) -> str:
        """Fetches its commits to `work/ID`, and returns that branch's tip.

        Commits that somebody else has put on that branch are never overwritten.
        """
        home, root = self.home, self.home.main_root
        cloning.keep_large_files(self.clone.git_dir, home.common_dir)
        try:
            new = clones.receive_branch(root, self.clone, self.branch)
            foreign = self._foreign_tip()
            if foreign and not refs.contains(root, new, foreign):
                return foreign
            work_branches.move(home, self.topic, new)
        except GitFailure:
            if foreign := self._foreign_tip():
                return foreign
            raise
        self.note.synced = new
        self.save()
        return new

    def _foreign_tip(self) -> str | None:
        """The tip of `work/ID`, if somebody else has moved it."""
        tip = worktrees.tip(self.home, self.topic)
        return None if tip == self.note.synced else tip

    def agree(self, status: CloneStatus) -> str | None:
        """The tip that a settled clone and `work/ID` share. None if they clash."""
        tip = worktrees.tip(self.home, self.topic)
        if tip is None or tip == status.head:
            return tip or self.bring_home()
        if tip != self.note.synced and status.head == self.note.synced:
            self.clone.reset(tip, "--keep")  # Only the user has changed it.
            self.note.setup = None
        tip = self.bring_home()
        if tip == self.note.synced:
            return tip
        if self.clone.apply("merge", tip, self.branch):
            return self.bring_home()
        self.clone.abort("merge")
        return None

    # Removing it

    def keep_submodules(self) -> None:
        submodules.keep(self.clone, check.stores(self.home), self.order_id)

    def keep_commits(self) -> list[str]:
        """Returns the refs for commits that are not on its branch, such as stashes."""
        cloning.keep_large_files(self.clone.git_dir, self.home.common_dir)
        self.keep_submodules()
        tip = worktrees.tip(self.home, self.topic)
        known = [*filter(None, [tip]), *self.note.lent_commits, "--tags"]
        tips = self.clone.tips(*known)
        return clones.keep(self.home.main_root, self.clone, tips, self.order_id)

    def remove(self) -> None:
        """Call `keep_commits` first. The files that only it has are kept."""
        by_check = set(map(os.fsdecode, self.note.made_by_check))
        names = [
            name
            for name in leftovers.everything(self.clone)
            if name not in by_check and not self.is_as_set_up(name)
        ]
        leftovers.keep(self.path, names, places.keeping(self.home, self.order_id))
        places.forget(self.home, self.order_id)
        doomed = self.path.with_name(f"{self.path.name}.new")
        leftovers.remove(doomed)
        disk.patiently(lambda: self.path.rename(doomed))
        leftovers.remove(doomed)
        caches.remove(self.home, self.path)
        assignments.forget(self.home, self.order_id)


def _setup_lock(home: Home, order_id: str) -> run_locks.WorkerLock:
    return run_locks.named(home, f"chore-{order_id}", order_id)


def _copy(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        if (source / ".git").is_dir():
            shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        return
    target.unlink(missing_ok=True)
    if source.is_file() or source.is_symlink():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)


@contextmanager
def held(home: Home, order_id: str, recipe: Recipe) -> Iterator[Workspace]:
    """The workspace, which need not exist, for one user at a time."""
    turn = lock.acquire(home.lock_path(f"workspace-{order_id}"), _TURN_SECONDS)
    if turn is None:
        message = f"The workspace of {order_id} is in use."
        raise GitFailure("git-busy", message, "Try again.")
    with turn:
        runner.end(_setup_lock(home, order_id))  # Its caller may have been killed.
        yield Workspace(home, order_id, recipe)
