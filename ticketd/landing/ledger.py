"""Gathers the facts of each result from the records and from git, when asked."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import Refused, TicketdError
from ticketd.landing import conflicts
from ticketd.landing.base import Base
from ticketd.landing.elsewhere import Elsewhere, may_be_of
from ticketd.protocol.model import SUCCEEDED, Event, Order, Status
from ticketd.protocol.moves import assumptions
from ticketd.protocol.runs import fits, results, supervision
from ticketd.protocol.runs.dependencies import reachable
from ticketd.protocol.runs.results import Result, ResultFacts, ResultState
from ticketd.protocol.text import first_few
from ticketd.store import supervisors
from ticketd.store.git import merges, worktrees
from ticketd.store.git.branches import LOCAL, NEXT, WAITING, WORK, Branches
from ticketd.store.git.commits import Commits
from ticketd.store.home.home import Home
from ticketd.store.orders import locate

Needs = Callable[[Order], Sequence[Order]]  # The orders that one depends on.

_HELD_UP = (ResultState.STALE, ResultState.CLASHING)


class Work(Struct, frozen=True):
    """Where a finished order's work is, for its dependants."""

    commit: str | None = None  # None if it was done in the base, or is missing.
    missing: str = ""  # The end of a sentence that begins "It waits for".


def _in_words(assuming: Sequence[Order]) -> str:
    named = [f"{each.id} {one.ref}" for each in assuming for one in each.assumptions]
    return f"it assumes an answer to {first_few(named, 5)}" if named else ""


class Ledger:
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
        self._home = home
        self._weighing: set[str] = set()
        self._base_name = base_name
        self._remote = home.settings.remote if self.is_shared else None
        self._remote_bases: dict[str, Base] = {}
        self._bases: dict[str, Base] = {}
        self._results: dict[str, Result | None] = {}
        self._with_results: dict[str, Order] = {}
        self._work: dict[str, Work] = {}
        self._assuming: dict[str, list[Order]] = {}

    # Bases

    @cached_property
    def base(self) -> Base:
        """The one that a new order starts from."""
        return self._base(self._base_name or self.branches.users_own)

    def base_of(self, order: Order) -> Base:
        """The branch that the order was built on, wherever the user is now."""
        name = self._recorded_base(order)
        return self._base(name) if name else self.base

    def _recorded_base(self, order: Order) -> str | None:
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

    def _on_the_remote(self, order: Order, commit: str) -> str:
        """How the remote's base has the work, which may not be pulled yet."""
        base = self.base_of(order)
        tip = self.branches.of_remote(base.name)
        if not (self._remote and tip) or tip == base.commit:
            return ""
        if base.name not in self._remote_bases:
            name = f"{self._remote.name}/{base.name}"
            self._remote_bases[base.name] = Base(name, tip, self.branches, self.commits)
        return self._remote_bases[base.name].evidence(order.id, commit)

    # Results

    def has_landed(self, order: Order) -> bool:
        result = self.result(order)
        return result is not None and result.state == ResultState.LANDED

    def tip(self, order: Order) -> str | None:
        return self.branches.of_orders.get(order.id)

    def result(self, order: Order) -> Result | None:
        """Its dependencies' come first. A chain may be too long for recursion."""
        to_visit, begun = [order], set()
        while order.id not in self._results:
            current = to_visit[-1]
            if current.id in begun:
                to_visit.pop()
                if current.id not in self._results:
                    facts = self._facts(current)
                    self._results[current.id] = results.decide(facts) if facts else None
                    self._with_results[current.id] = current
                continue
            begun.add(current.id)
            if current.work_is_in and self.tip(current):
                to_visit += [
                    each
                    for each in self.needs(current)
                    if each.id not in begun and each.id not in self._results
                ]
        return self._results[order.id]

    def _facts(self, order: Order) -> ResultFacts | None:
        if not order.work_is_in:
            return None
        tip, checked = self.tip(order), results.checked_commit(order)
        commit = tip or checked
        if not commit or not (tip or self.commits.exists(commit)):
            return None
        in_base = self.base_of(order).evidence(order.id, commit)
        in_base = in_base or self._on_the_remote(order, commit)
        changes_nothing = self._changes_nothing(order, commit)
        if not tip and not in_base:
            return None
        outdated = ""
        if tip and (changes_nothing or not in_base):
            outdated = "; ".join(dict.fromkeys(self._outdated(order, tip)))
        unchecked = "" if commit == checked else self._unchecked(order, commit, checked)
        outdated = assumptions.overruled(order) or outdated
        facts = ResultFacts(commit, changes_nothing, in_base, outdated, unchecked)
        facts = replace(facts, assumption=_in_words(self._gather_assumptions(order)))
        return facts if in_base or changes_nothing else self._with_next(order, facts)

    def _with_next(self, order: Order, facts: ResultFacts) -> ResultFacts:
        if self._next and self._next.contains(facts.commit):
            if self.stacked_on(self.base_of(order)):
                return replace(facts, in_next=True)
            clash = self._behind_a_clash(order) or self._conflict(order, facts)
            return replace(facts, clash=clash)
        clash = fits.clash(order) or self._behind_a_clash(order)
        if self.branches.marks.get(WAITING + order.id) == facts.commit and not clash:
            waiting = "it has yet to be checked with the others, in ticketd/next"
            return replace(facts, unchecked=facts.unchecked or waiting)
        return replace(facts, clash=clash or self._conflict(order, facts))

    def _conflict(self, order: Order, facts: ResultFacts) -> str:
        """One with the base, which no supervisor has recorded yet."""
        if facts.outdated or facts.unchecked:
            return ""
        base, usable = self.base_of(order), self.usable_fits(order)
        below = self._fits_below(order, usable)
        files = conflicts.with_base(
            self.commits, base, order, facts.commit, usable, below
        )
        if not files:
            return ""
        cure = "it needs a fit, which `ticketd work` makes"
        if order.status == Status.PARTIAL:
            cure = f"to have that mended, run `ticketd reopen {order.id}`"
        return f"it conflicts with {base.name} in {first_few(files, 8)}: {cure}"

    def _fits_below(self, order: Order, usable: Sequence[fits.Fit]) -> Iterator[str]:
        """Those of the unlanded results that it is built on, or is fitted to."""

        def needed(name: str) -> list[str]:
            known = self._with_results.get(name)
            return [each.id for each in self.needs(known)] if known else []

        names = [each.id for each in self.needs(order)]
        names += [name for fit in usable[-1:] for name, _ in fit.to]
        for name in sorted(reachable(names, needed) & self._with_results.keys()):
            if not self.has_landed(below := self._with_results[name]):
                yield from (fit.commit for fit in self.usable_fits(below)[-1:])

    def usable_fits(self, order: Order) -> list[fits.Fit]:
        """Those to results that have landed or still can, the oldest first."""
        if order.id in self._weighing:  # Two results may be fitted to each other.
            return []
        self._weighing.add(order.id)
        base = self.base_of(order)
        try:
            return [
                fit
                for fit in fits.of(order)
                if fit.tip == self.tip(order) and self.commits.exists(fit.commit)
                if self.holds(base.commit, fit.base)
                if all(self._may_land(base, *each) for each in fit.to)
            ]
        finally:
            self._weighing.remove(order.id)

    def _may_land(self, base: Base, order_id: str, commit: str) -> bool:
        if self.commits.exists(commit) and base.evidence(order_id, commit):
            return True
        if self.branches.of_orders.get(order_id) != commit:
            return False
        if order_id in self._weighing:
            return True
        if order_id not in self._results:
            with suppress(TicketdError):  # Its file may be gone.
                self.result(locate(self._home, order_id).read())
        result = self._results.get(order_id)
        return result is not None and result.state not in _HELD_UP

    def stacked_on(self, base: Base) -> Sequence[merges.Stacked]:
        """What `ticketd/next` holds. Nothing, if the base's code has moved since."""
        if self._next is None:
            return ()
        held = merges.stacked(self.commits.root, self._next.commit, base.code)
        return held if held and held[0].parents[0] == base.code else ()

    @cached_property
    def _next(self) -> Base | None:
        commit = self.branches.tips.get(NEXT)
        return Base(NEXT, commit, self.branches, self.commits) if commit else None

    def _behind_a_clash(self, order: Order) -> str:
        for each in self.needs(order):
            result = self._results.get(each.id)
            if result and result.state == ResultState.CLASHING:
                return f"it depends on {each.id}, which clashes"
        return ""

    def assuming(self, order: Order) -> list[Order]:
        """Those with an open assumption, of itself and all that it is built on."""
        self.result(order)
        return self._assuming.get(order.id, [])

    def what_it_assumes(self, order: Order) -> str:
        return _in_words(self.assuming(order))

    def _gather_assumptions(self, order: Order) -> list[Order]:
        found = {order.id: order}
        for each in self.needs(order):
            found |= {one.id: one for one in self._assuming.get(each.id, [each])}
        assuming = [each for _, each in sorted(found.items()) if each.assumptions]
        self._assuming[order.id] = assuming
        return assuming

    def _unchecked(self, order: Order, commit: str, checked: str | None) -> str:
        if checked:
            return f"its branch has changed since the check of {checked[:9]}"
        if supervision.awaits_check(order):
            return "not checked yet"
        if failed := results.last_check(order, commit):
            return f"it has failed: {supervision.cause(failed)}"
        return "no check has run on it"

    def has_moved(self, order: Order) -> bool:
        """Whether its branch, made here, is no longer at the commit that passed."""
        checked, tip = results.checked_commit(order), self.tip(order)
        if not checked or tip in (None, checked):
            return False
        result = self._results.get(order.id)
        landed = result is not None and result.state == ResultState.LANDED
        return not landed and self._is_from_here(order)

    def _changes_nothing(self, order: Order, commit: str) -> bool:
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

    # What makes one stale

    def _outdated(self, order: Order, tip: str) -> Iterator[str]:
        for each in self.needs(order):
            result = self._results.get(each.id)
            state = result and result.state
            if each.status == Status.ABANDONED:
                yield f"{each.id} was cancelled"
            elif not self._is_finished(each, result):
                yield f"{each.id} was reopened"
            elif state == ResultState.STALE:
                yield f"{each.id} is stale"
            elif self.has_moved(each):
                yield f"{each.id} has new commits"
            elif self.lacks(tip, each):
                yield f"{each.id} has new commits, up to {self.work(each).commit:.9}"
        yield from self.dropped(order, tip)

    def _is_finished(self, order: Order, result: Result | None) -> bool:
        if order.status == Status.PARTIAL:
            return result is not None and result.state == ResultState.LANDED
        return order.status in SUCCEEDED and not supervision.awaits_check(order)

    def lacks(self, tip: str, dependency: Order) -> bool:
        work = self.work(dependency).commit
        if work is None:
            return False
        return not self.has_work(tip, dependency.id, work, self.base_of(dependency))

    def dropped(self, order: Order, tip: str) -> Iterator[str]:
        """Why the branch has commits that its base and dependencies have let go of."""
        base, footings = self.base_of(order), results.footings(order)
        needs = {each.id: each for each in self.needs(order)}
        for footing in footings:
            if self.holds(tip, footing.base) and self._has_left(order, footing.base):
                if self.is_shared and not self._is_from_here(order):
                    yield f"{base.name} lacks {footing.base[:9]} here, so pull it"
                else:
                    yield f"{base.name} no longer has {footing.base[:9]}"
        given = {pair for each in footings for pair in each.dependencies}
        for name, old in sorted(given):
            if not self.holds(tip, old) or base.evidence(name, old):
                continue
            now = {each.id: self.work(each).commit for each in needs.values()}
            if any(work and self.holds(work, old) for work in now.values()):
                continue
            if name not in needs:
                yield f"it no longer depends on {name}"
            elif now[name] and self._is_finished(needs[name], self._results.get(name)):
                yield f"{name} no longer has {old[:9]}"

    def _has_left(self, order: Order, commit: str) -> bool:
        """Whether a commit of the order's branch was rebased out of the base."""
        base = self.base_of(order)
        if base.contains(commit, on_a_work_branch=True):
            return False
        if self._recorded_base(order):
            return True
        # It is not known which branch the base was.
        others = [
            ref
            for ref in self.branches.holding(commit)
            if ref.startswith(LOCAL) and ref != NEXT and not ref.startswith(WORK)
        ]
        return not others and not self.commits.has_squash_of(base.code, commit)

    # Dependencies

    def releases(self, order: Order) -> bool:
        """Whether a PARTIAL order's result has landed, which is the user's consent."""
        return order.status == Status.PARTIAL and self._is_finished(
            order, self.result(order)
        )

    def holding_back(self, order: Order, done: Collection[str] = ()) -> list[str]:
        """Why it cannot be built on those of its dependencies that are finished."""
        reasons = []
        for each in self.needs(order):
            result = self.result(each)
            if each.id in done or not self._is_finished(each, result):
                continue
            if result and result.state == ResultState.STALE:
                reasons.append(f"{each.id} (stale: {result.why})")
            elif self.has_moved(each):
                reasons.append(f"{each.id} (its new commits are not checked yet)")
            elif missing := self.work(each).missing:
                reasons.append(missing)
        return reasons

    def work(self, order: Order) -> Work:
        if order.id not in self._work:
            checked = results.checked_commit(order)
            found = self._checked(order, checked) if checked else self._unseen(order)
            self._work[order.id] = found
        return self._work[order.id]

    def _checked(self, order: Order, commit: str) -> Work:
        tip, result = self.tip(order), self._results.get(order.id)
        if tip == commit:
            return Work(commit)
        landed = result is not None and result.state == ResultState.LANDED
        if tip and landed and self._is_from_here(order):
            return Work(tip)  # The user has mended it by hand, and merged that.
        branch = worktrees.branch_of(order.id)
        if self.commits.exists(commit):
            bases = (self.base, self.base_of(order))
            if any(base.evidence(order.id, commit) for base in bases):
                return Work(commit)
            holding = self.branches.holding(commit)
            if any(may_be_of(ref, order.id) for ref in holding):
                return Work(commit)
            if where := self._on_the_remote(order, commit):
                return Work(missing=f"`git pull`, to get {order.id} ({where})")
        if not self._is_from_here(order) and (name := supervision.machine(order)):
            return Work(missing=f"the branch {branch}, which is on {name}")
        cure = f"reopen {order.id}, or take it out of depends_on"
        if self.commits.exists(commit):
            cure = f"run `git branch {branch} {commit[:9]}`, {cure}"
        where = f"neither in {self.base.name} nor on a branch"
        return Work(missing=f"the work of {order.id}, which is {where}: {cure}")

    def _is_from_here(self, order: Order) -> bool:
        return supervision.machine(order) == self._machine

    def _unseen(self, order: Order) -> Work:
        """No check has seen it: it was done by hand, or under another tool."""
        if tip := self.tip(order):
            return Work(tip)
        if not self._is_from_here(order) and (name := supervision.machine(order)):
            branch = worktrees.branch_of(order.id)
            return Work(missing=f"the branch {branch}, which is on {name}")
        tips = self._elsewhere.tips(order.id)
        if len(tips) > 1:
            listed = " and ".join(map(self._elsewhere.name_of, tips))
            cure = f"name the right one {worktrees.branch_of(order.id)}, or merge it"
            return Work(missing=f"the work of {order.id}, which is on {listed}: {cure}")
        return Work(*tips)

    @cached_property
    def _elsewhere(self) -> Elsewhere:
        return Elsewhere(self.base, self.branches, self.commits)
