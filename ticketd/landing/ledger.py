"""Gathers the facts of each result from the records and from git, when asked."""

from collections.abc import Collection, Sequence
from functools import cached_property

from msgspec.structs import replace

from ticketd.errors import TicketdError
from ticketd.landing.base import Base
from ticketd.landing.dependencies import Dependencies
from ticketd.landing.fittings import Decided, Fittings
from ticketd.landing.ground import Ground, Needs
from ticketd.protocol.model import Order, Status
from ticketd.protocol.moves import assumptions
from ticketd.protocol.runs import fits, results, supervision
from ticketd.protocol.runs.results import Result, ResultFacts, ResultState
from ticketd.protocol.text import first_few
from ticketd.store.git import merges
from ticketd.store.git.branches import NEXT, WAITING, Branches
from ticketd.store.git.commits import Commits
from ticketd.store.home.home import Home
from ticketd.store.orders import locate


def _in_words(assuming: Sequence[Order]) -> str:
    named = [f"{each.id} {one.ref}" for each in assuming for one in each.assumptions]
    return f"it assumes an answer to {first_few(named, 5)}" if named else ""


class Ledger(Ground):
    def __init__(
        self,
        home: Home,
        needs: Needs,
        branches: Branches,
        commits: Commits,
        base_name: str | None = None,
    ) -> None:
        super().__init__(home, needs, branches, commits, base_name)
        self._home = home
        self._decided: dict[str, Decided] = {}
        self._assuming: dict[str, list[Order]] = {}
        self.dependencies = Dependencies(self, self._known_state)
        self.fittings = Fittings(self, self._decided, self._result_of)

    def has_landed(self, order: Order) -> bool:
        result = self.result(order)
        return result is not None and result.state == ResultState.LANDED

    def result(self, order: Order) -> Result | None:
        """Its dependencies' come first. A chain may be too long for recursion."""
        to_visit, begun = [order], set()
        while order.id not in self._decided:
            current = to_visit[-1]
            if current.id in begun:
                to_visit.pop()
                if current.id not in self._decided:
                    facts = self._facts(current)
                    result = results.decide(facts) if facts else None
                    self._decided[current.id] = Decided(current, result)
                continue
            begun.add(current.id)
            if current.work_is_in and self.tip(current):
                to_visit += [
                    each
                    for each in self.needs(current)
                    if each.id not in begun and each.id not in self._decided
                ]
        return self._decided[order.id].result

    def _result_of(self, order_id: str) -> Result | None:
        if order_id in self._decided:
            return self._decided[order_id].result
        try:
            return self.result(locate(self._home, order_id).read())
        except TicketdError:  # Its file may be gone.
            return None

    def _known_state(self, order: Order) -> ResultState | None:
        known = self._decided.get(order.id)
        return known.state if known else None

    def _facts(self, order: Order) -> ResultFacts | None:
        if not order.work_is_in:
            return None
        tip, checked = self.tip(order), results.checked_commit(order)
        commit = tip or checked
        if not commit or not (tip or self.commits.exists(commit)):
            return None
        in_base = self.base_of(order).evidence(order.id, commit)
        in_base = in_base or self.on_the_remote(order, commit)
        changes_nothing = self.changes_nothing(order, commit)
        if not tip and not in_base:
            return None
        outdated = ""
        if tip and (changes_nothing or not in_base):
            outdated = "; ".join(dict.fromkeys(self.dependencies.outdated(order, tip)))
        unchecked = "" if commit == checked else self._unchecked(order, commit, checked)
        outdated = assumptions.overruled(order) or outdated
        facts = ResultFacts(commit, changes_nothing, in_base, outdated, unchecked)
        facts = replace(facts, assumption=_in_words(self._gather_assumptions(order)))
        return facts if in_base or changes_nothing else self._with_next(order, facts)

    def _with_next(self, order: Order, facts: ResultFacts) -> ResultFacts:
        if self._next and self._next.contains(facts.commit):
            if self.stacked_on(self.base_of(order)):
                return replace(facts, in_next=True)
            clash = self._behind_a_clash(order) or self.fittings.conflict(order, facts)
            return replace(facts, clash=clash)
        clash = fits.clash(order) or self._behind_a_clash(order)
        if self.branches.marks.get(WAITING + order.id) == facts.commit and not clash:
            waiting = "it has yet to be checked with the others, in ticketd/next"
            return replace(facts, unchecked=facts.unchecked or waiting)
        return replace(facts, clash=clash or self.fittings.conflict(order, facts))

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
            if self._known_state(each) == ResultState.CLASHING:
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

    def releases(self, order: Order) -> bool:
        """Whether a PARTIAL order's result has landed, which is the user's consent."""
        return order.status == Status.PARTIAL and self.has_landed(order)

    def holding_back(self, order: Order, done: Collection[str] = ()) -> list[str]:
        """Why it cannot be built on those of its dependencies that are finished."""
        reasons = []
        for each in self.needs(order):
            result = self.result(each)
            if each.id in done or not self.dependencies.is_finished(each):
                continue
            if result and result.state == ResultState.STALE:
                reasons.append(f"{each.id} (stale: {result.why})")
            elif self.dependencies.has_moved(each):
                reasons.append(f"{each.id} (its new commits are not checked yet)")
            elif missing := self.dependencies.work(each).missing:
                reasons.append(missing)
        return reasons
