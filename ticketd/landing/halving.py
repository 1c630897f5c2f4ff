"""Checks results together, and finds by halving which one fails, and with which."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from ticketd.landing import stack
from ticketd.landing.ledger import Ledger
from ticketd.landing.stack import Clash, Stack
from ticketd.protocol.model import Order
from ticketd.workspace.runner import Failure

_MOST_FLAKES = 5
_LEAST_BUDGET = 12


class Checker(Protocol):
    def has_passed(self, commit: str) -> bool: ...

    def once(self, commit: str, alone: bool) -> Failure | None: ...


class Blame(Struct, frozen=True):
    clash: Clash
    failing: Stack  # The fewest results that were seen to fail, twice.
    failure: Failure


class NobodysFault(Exception):
    """The text says why no result can be judged."""


def settle(
    ledger: Ledger,
    orders: Sequence[Order],
    checker: Checker,
    known: Mapping[str, Clash],
    blames: dict[str, Blame],
) -> Stack:
    """A stack that has passed. Each order that fails in it is added to `blames`."""
    turns = stack.sequence(ledger, orders)
    built, flakes = Stack(ledger.base.code), 0
    while flakes < _MOST_FLAKES:
        left_out = {name: each.clash for name, each in blames.items()} | dict(known)
        built = stack.in_turn(ledger, turns, built.onto, left_out, built.layers)
        search = _Search(ledger, checker, built)
        if not built.layers or not search.fails(built):
            return built
        suspect = search.first_to_fail()
        if blame := search.blame(suspect):
            blames[built.ids[suspect]] = blame
        else:
            flakes += 1
    raise NobodysFault("the check passes and fails on the same commits")


def _halve(
    good: int, bad: int, fails: Callable[[int], bool], may_go_on: Callable[[], bool]
) -> tuple[int, int]:
    while bad - good > 1 and may_go_on():
        middle = (good + bad) // 2
        if fails(middle):
            bad = middle
        else:
            good = middle
    return good, bad


class _Search:
    def __init__(self, ledger: Ledger, checker: Checker, built: Stack) -> None:
        self._ledger = ledger
        self._checker = checker
        self._built = built
        # Two halvings. It covers the failure's second run, and the check of the rest.
        self._budget = max(_LEAST_BUDGET, 2 * len(built.layers).bit_length())

    def fails(self, some: Stack, alone: bool = False) -> Failure | None:
        if self._checker.has_passed(some.commit):
            return None
        self._budget -= 1
        return self._checker.once(some.commit, alone)

    def _first(self, count: int) -> Stack:
        return Stack(self._built.onto, self._built.layers[:count])

    def first_to_fail(self) -> int:
        """The layer's index. Those that are in `ticketd/next` have usually passed."""
        old = {each.commit for each in stack.in_next(self._ledger)}
        kept = sum(layer.commit in old for layer in self._built.layers[:-1])
        good = kept if self._checker.has_passed(self._first(kept).commit) else 0
        _, bad = _halve(
            good,
            len(self._built.layers),
            lambda count: bool(self.fails(self._first(count))),
            lambda: True,
        )
        return bad - 1

    def blame(self, suspect: int) -> Blame | None:
        """None if the failure does not come again."""
        ledger, built = self._ledger, self._built
        own = stack.with_all_below(ledger, built.layers, [built.ids[suspect]])
        below = {order.id for order in own}
        others = [name for name in built.ids[:suspect] if name not in below]
        tried = {len(others): self._first(suspect + 1)}

        def with_first(count: int) -> Stack:
            names = {*below, *others[:count]}
            chosen = [each.order for each in built.layers if each.order.id in names]
            return stack.in_turn(ledger, chosen, built.onto, like=built.layers)

        def fails(count: int) -> bool:
            tried[count] = with_first(count)
            return not tried[count].clashes and bool(self.fails(tried[count]))

        passes_alone = bool(others) and self._checker.has_passed(with_first(0).commit)
        start = 0 if passes_alone else -1
        good, bad = _halve(start, len(others), fails, lambda: self._budget > 2)
        failure = self.fails(tried[bad], alone=True)
        if failure is None:
            return None
        if good < 0:
            self._require_green_base()
        partners = tuple(others[max(good, 0) : bad])
        names = stack.listed(partners) or ledger.base.name
        clash = Clash(f"it fails together with {names}: {failure.cause}", partners)
        return Blame(clash, tried[bad], failure)

    def _require_green_base(self) -> None:
        base = self._first(0)
        if self.fails(base) and (failure := self.fails(base, alone=True)):
            name = self._ledger.base.name
            raise NobodysFault(f"{name} itself fails: {failure.cause}")
