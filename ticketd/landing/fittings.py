"""Which of a result's fits can still be used, and what conflicts in spite of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from ticketd.landing import conflicts
from ticketd.landing.base import Base
from ticketd.landing.ground import Ground
from ticketd.protocol.model import Order, Status
from ticketd.protocol.runs import fits
from ticketd.protocol.runs.dependencies import reachable
from ticketd.protocol.runs.results import Result, ResultFacts, ResultState
from ticketd.protocol.text import first_few

_HELD_UP = (ResultState.STALE, ResultState.CLASHING)


class Decided(Struct, frozen=True):
    order: Order
    result: Result | None

    @property
    def state(self) -> ResultState | None:
        return self.result.state if self.result else None


class Fittings:
    def __init__(
        self,
        ground: Ground,
        decided: Mapping[str, Decided],
        result_of: Callable[[str], Result | None],
    ) -> None:
        """`decided` lacks a result while it is being decided. `result_of` decides."""
        self._ground = ground
        self._decided = decided
        self._result_of = result_of
        self._weighing: set[str] = set()

    def conflict(self, order: Order, facts: ResultFacts) -> str:
        """One with the base, which no supervisor has recorded yet."""
        if facts.outdated or facts.unchecked:
            return ""
        base, usable = self._ground.base_of(order), self.usable(order)
        below = self._below(order, usable)
        files = conflicts.with_base(
            self._ground.commits, base, order, facts.commit, usable, below
        )
        if not files:
            return ""
        cure = "it needs a fit, which `ticketd work` makes"
        if order.status == Status.PARTIAL:
            cure = f"to have that mended, run `ticketd reopen {order.id}`"
        return f"it conflicts with {base.name} in {first_few(files, 8)}: {cure}"

    def _below(self, order: Order, usable: Sequence[fits.Fit]) -> Iterator[str]:
        """Those of the unlanded results that it is built on, or is fitted to."""

        def needed(name: str) -> list[str]:
            if name not in self._decided:
                return []
            return [each.id for each in self._ground.needs(self._decided[name].order)]

        names = [each.id for each in self._ground.needs(order)]
        names += [name for fit in usable[-1:] for name, _ in fit.to]
        for name in sorted(reachable(names, needed) & self._decided.keys()):
            below = self._decided[name]
            if below.state != ResultState.LANDED:
                yield from (fit.commit for fit in self.usable(below.order)[-1:])

    def usable(self, order: Order) -> list[fits.Fit]:
        """Those to results that have landed or still can, the oldest first."""
        if order.id in self._weighing:  # Two results may be fitted to each other.
            return []
        self._weighing.add(order.id)
        base = self._ground.base_of(order)
        try:
            return [
                fit
                for fit in fits.of(order)
                if fit.tip == self._ground.tip(order)
                if self._ground.commits.exists(fit.commit)
                if self._ground.holds(base.commit, fit.base)
                if all(self._may_land(base, *each) for each in fit.to)
            ]
        finally:
            self._weighing.remove(order.id)

    def _may_land(self, base: Base, order_id: str, commit: str) -> bool:
        if self._ground.commits.exists(commit) and base.evidence(order_id, commit):
            return True
        if self._ground.branches.of_orders.get(order_id) != commit:
            return False
        if order_id in self._weighing:
            return True
        result = self._result_of(order_id)
        return result is not None and result.state not in _HELD_UP
