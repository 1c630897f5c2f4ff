"""What the records and git say of an order's base and branch, whatever its result."""

from collections.abc import Callable, Sequence
from functools import cached_property

from ticketd.errors import Refused
from ticketd.landing.base import Base
from ticketd.protocol.model import Event, Order
from ticketd.protocol.runs import results, supervision
from ticketd.store import supervisors
from ticketd.store.git.branches import Branches
from ticketd.store.git.commits import Commits
from ticketd.store.home.home import Home

Needs = Callable[[Order], Sequence[Order]]  # The orders that one depends on.


class Ground:
    """It holds for one look at the orders and the branches."""

    def __init__(
        self,
        home: Home,
        needs: Needs,
        branches: Branches,
        commits: Commits,
        base_name: str | None = None,
    ) -> None:
        self.needs = needs
        self.branches = branches
        self.commits = commits
        self.is_shared = home.settings.shares_code
        self._machine = supervisors.machine(home)
        self._base_name = base_name
        self._remote = home.settings.remote if self.is_shared else None
        self._remote_bases: dict[str, Base] = {}
        self._bases: dict[str, Base] = {}

    @cached_property
    def base(self) -> Base:
        """The one that a new order starts from."""
        return self._base(self._base_name or self.branches.users_own)

    def base_of(self, order: Order) -> Base:
        """The branch that the order was built on, wherever the user is now."""
        name = self.recorded_base(order)
        return self._base(name) if name else self.base

    def recorded_base(self, order: Order) -> str | None:
        for footing in results.footings(order)[-1:]:
            if self.branches.named(footing.base_name):
                return footing.base_name
        return None

    def _base(self, name: str) -> Base:
        if name not in self._bases:
            commit = self.branches.commit_of(name)
            if commit is None:
                raise Refused("not-ready", f"The base {name} names no commit.")
            self._bases[name] = Base(name, commit, self.branches, self.commits)
        return self._bases[name]

    def on_the_remote(self, order: Order, commit: str) -> str:
        """How the remote's base has the work, which may not be pulled yet."""
        base = self.base_of(order)
        tip = self.branches.of_remote(base.name)
        if not (self._remote and tip) or tip == base.commit:
            return ""
        if base.name not in self._remote_bases:
            name = f"{self._remote.name}/{base.name}"
            self._remote_bases[base.name] = Base(name, tip, self.branches, self.commits)
        return self._remote_bases[base.name].evidence(order.id, commit)

    def tip(self, order: Order) -> str | None:
        return self.branches.of_orders.get(order.id)

    def is_from_here(self, order: Order) -> bool:
        return supervision.machine(order) == self._machine

    def changes_nothing(self, order: Order, commit: str) -> bool:
        """In any round: the work of an earlier one may have landed."""
        rounds: list[tuple[str, Event | None]] = [(commit, None)]
        rounds += [(each.fact("commit") or "", each) for each in results.passes(order)]
        for end, check in rounds:
            if not self.commits.exists(end):
                continue
            under = self.built_on(order, end, check)
            if not under or self.commits.size(self.commits.united(under), end).files:
                return False
        return True

    def built_on(
        self, order: Order, commit: str, before: Event | None = None
    ) -> list[str]:
        """The commits in its history that are others' work, as far as records say."""
        footings = results.footings(order, before)
        known = [each for footing in footings for each in footing.commits]
        if not footings and self.tip(order):
            known += filter(None, [self.branches.began_at(order.id)])
        if not any(footing.base_name for footing in footings):
            # With no `built` event, the dependencies' own records name their commits.
            for each in self.needs(order):
                known += [check.fact("commit") or "" for check in results.passes(each)]
                known += filter(None, [self.tip(each)])
        return [each for each in dict.fromkeys(known) if self.holds(commit, each)]

    def holds(self, commit: str, ancestor: str) -> bool:
        return self.commits.exists(ancestor) and self.commits.contains(commit, ancestor)

    def has_work(self, commit: str, order_id: str, work: str, base: Base) -> bool:
        """Whether `commit` has the work: as it is, or as the base had squashed it."""
        if self.commits.contains(commit, work):
            return True
        fork = self.commits.fork(commit, base.code)
        then = fork and Base(base.name, fork, self.branches, self.commits)
        return bool(then and then.evidence(order_id, work))
