"""Where a dependency's work is, and whether what was built on it is still current."""

from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec import Struct

from ticketd.landing.elsewhere import Elsewhere, may_be_of
from ticketd.landing.ground import Ground
from ticketd.protocol.model import SUCCEEDED, Order, Status
from ticketd.protocol.runs import results, supervision
from ticketd.protocol.runs.results import ResultState
from ticketd.store.git import worktrees
from ticketd.store.git.branches import LOCAL, NEXT, WORK


class Work(Struct, frozen=True):
    """Where a finished order's work is, for its dependants."""

    commit: str | None = None  # None if it was done in the base, or is missing.
    missing: str = ""  # The end of a sentence that begins "It waits for".


class Dependencies:
    def __init__(
        self, ground: Ground, state: Callable[[Order], ResultState | None]
    ) -> None:
        """`state` is that of a result that is decided already."""
        self._ground = ground
        self._state = state
        self._work: dict[str, Work] = {}

    def outdated(self, order: Order, tip: str) -> Iterator[str]:
        for each in self._ground.needs(order):
            if each.status == Status.ABANDONED:
                yield f"{each.id} was cancelled"
            elif not self.is_finished(each):
                yield f"{each.id} was reopened"
            elif self._state(each) == ResultState.STALE:
                yield f"{each.id} is stale"
            elif self.has_moved(each):
                yield f"{each.id} has new commits"
            elif self.lacks(tip, each):
                yield f"{each.id} has new commits, up to {self.work(each).commit:.9}"
        yield from self.dropped(order, tip)

    def is_finished(self, order: Order) -> bool:
        if order.status == Status.PARTIAL:
            return self._state(order) == ResultState.LANDED
        return order.status in SUCCEEDED and not supervision.awaits_check(order)

    def has_moved(self, order: Order) -> bool:
        """Whether its branch, made here, is no longer at the commit that passed."""
        checked, tip = results.checked_commit(order), self._ground.tip(order)
        if not checked or tip in (None, checked):
            return False
        landed = self._state(order) == ResultState.LANDED
        return not landed and self._ground.is_from_here(order)

    def lacks(self, tip: str, dependency: Order) -> bool:
        work = self.work(dependency).commit
        if work is None:
            return False
        base = self._ground.base_of(dependency)
        return not self._ground.has_work(tip, dependency.id, work, base)

    def dropped(self, order: Order, tip: str) -> Iterator[str]:
        """Why the branch has commits that its base and dependencies have let go of."""
        base, footings = self._ground.base_of(order), results.footings(order)
        needs = {each.id: each for each in self._ground.needs(order)}
        for start in (footing.base for footing in footings):
            if self._ground.holds(tip, start) and self._has_left(order, start):
                if self._ground.is_shared and not self._ground.is_from_here(order):
                    yield f"{base.name} lacks {start[:9]} here, so pull it"
                else:
                    yield f"{base.name} no longer has {start[:9]}"
        given = {pair for each in footings for pair in each.dependencies}
        for name, old in sorted(given):
            if not self._ground.holds(tip, old) or base.evidence(name, old):
                continue
            now = {each.id: self.work(each).commit for each in needs.values()}
            if any(work and self._ground.holds(work, old) for work in now.values()):
                continue
            if name not in needs:
                yield f"it no longer depends on {name}"
            elif now[name] and self.is_finished(needs[name]):
                yield f"{name} no longer has {old[:9]}"

    def _has_left(self, order: Order, commit: str) -> bool:
        """Whether a commit of the order's branch was rebased out of the base."""
        base = self._ground.base_of(order)
        if base.contains(commit, on_a_work_branch=True):
            return False
        if self._ground.recorded_base(order):
            return True
        # It is not known which branch the base was.
        others = [
            ref
            for ref in self._ground.branches.holding(commit)
            if ref.startswith(LOCAL) and ref != NEXT and not ref.startswith(WORK)
        ]
        return not others and not self._ground.commits.has_squash_of(base.code, commit)

    def work(self, order: Order) -> Work:
        if order.id not in self._work:
            checked = results.checked_commit(order)
            found = self._checked(order, checked) if checked else self._unseen(order)
            self._work[order.id] = found
        return self._work[order.id]

    def _checked(self, order: Order, commit: str) -> Work:
        tip = self._ground.tip(order)
        if tip == commit:
            return Work(commit)
        landed = self._state(order) == ResultState.LANDED
        if tip and landed and self._ground.is_from_here(order):
            return Work(tip)  # The user has mended it by hand, and merged that.
        branch = worktrees.branch_of(order.id)
        if self._ground.commits.exists(commit):
            bases = (self._ground.base, self._ground.base_of(order))
            if any(base.evidence(order.id, commit) for base in bases):
                return Work(commit)
            holding = self._ground.branches.holding(commit)
            if any(may_be_of(ref, order.id) for ref in holding):
                return Work(commit)
            if where := self._ground.on_the_remote(order, commit):
                return Work(missing=f"`git pull`, to get {order.id} ({where})")
        if away := self._on_another_machine(order):
            return away
        cure = f"reopen {order.id}, or take it out of depends_on"
        if self._ground.commits.exists(commit):
            cure = f"run `git branch {branch} {commit[:9]}`, {cure}"
        where = f"neither in {self._ground.base.name} nor on a branch"
        return Work(missing=f"the work of {order.id}, which is {where}: {cure}")

    def _unseen(self, order: Order) -> Work:
        """No check has seen it: it was done by hand, or under another tool."""
        if tip := self._ground.tip(order):
            return Work(tip)
        if away := self._on_another_machine(order):
            return away
        tips = self._elsewhere.tips(order.id)
        if len(tips) > 1:
            listed = " and ".join(map(self._elsewhere.name_of, tips))
            cure = f"name the right one {worktrees.branch_of(order.id)}, or merge it"
            return Work(missing=f"the work of {order.id}, which is on {listed}: {cure}")
        return Work(*tips)

    def _on_another_machine(self, order: Order) -> Work | None:
        name = supervision.machine(order)
        if not name or self._ground.is_from_here(order):
            return None
        branch = worktrees.branch_of(order.id)
        return Work(missing=f"the branch {branch}, which is on {name}")

    @cached_property
    def _elsewhere(self) -> Elsewhere:
        return Elsewhere(self._ground.base, self._ground.branches, self._ground.commits)
