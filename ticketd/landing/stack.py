"""Builds the commit that holds exactly some results, a merge commit each.

`ticketd/next` and `land` are both made here. Nothing is checked, and no branch moves.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from ticketd.landing.ledger import Ledger
from ticketd.protocol.model import Order
from ticketd.protocol.moves import assumptions
from ticketd.protocol.runs import fits, results
from ticketd.protocol.runs.dependencies import reachable
from ticketd.protocol.runs.fits import Fit, Named
from ticketd.protocol.runs.results import ResultState
from ticketd.protocol.text import few_names
from ticketd.store.git import merges, refs
from ticketd.store.git.branches import LAST, NEXT
from ticketd.store.git.merges import Merger, Stacked

_NAMED = 8


class Layer(Struct, frozen=True):
    order: Order
    tip: str
    merged: str  # The second parent: the tip, or the commit of its fit.
    commit: str
    tree: str
    fit: Fit | None = None


class Clash(Struct, frozen=True):
    why: str
    others: tuple[str, ...] = ()  # With none, it clashes with the base.
    files: tuple[str, ...] = ()  # Those that conflict.
    waits: bool = False  # The others are dependencies that are not there.


class Stack(Struct, frozen=True):
    onto: str
    layers: tuple[Layer, ...] = ()
    clashes: dict[str, Clash] = {}  # Each order that is left out, by its ID.

    @property
    def commit(self) -> str:
        return self.layers[-1].commit if self.layers else self.onto

    @property
    def ids(self) -> list[str]:
        return [layer.order.id for layer in self.layers]

    @property
    def named(self) -> tuple[Named, ...]:
        return tuple((layer.order.id, layer.tip) for layer in self.layers)


def build(ledger: Ledger, orders: Sequence[Order], onto: str) -> Stack:
    """An order that clashes is left out, with those that depend on it."""
    return in_turn(ledger, sequence(ledger, orders), onto)


def in_turn(
    ledger: Ledger,
    orders: Sequence[Order],
    onto: str,
    known: Mapping[str, Clash] = {},
    like: Sequence[Layer] = (),
) -> Stack:
    """In the given sequence. The orders in `known` are left out untried.

    The commits of `like`, and those of `ticketd/next`, are not made a second time.
    """
    made = {each.parents: (each.commit, each.tree) for each in in_next(ledger)}
    for below, each in zip([onto, *(e.commit for e in like)], like, strict=False):
        made[below, each.merged] = each.commit, each.tree
    with merges.merger(ledger.commits.root, onto) as merger:
        builder = _Builder(ledger, onto, merger, made)
        clashes = {}
        for order in orders:
            if clash := known.get(order.id) or builder.add(order):
                clashes[order.id] = clash
    return Stack(onto, tuple(builder.layers), clashes)


def in_next(ledger: Ledger) -> Sequence[Stacked]:
    commit = ledger.branches.tips.get(NEXT)
    if commit is None:
        return ()
    return merges.stacked(ledger.commits.root, commit, ledger.base.code)


def hold_back(ledger: Ledger, orders: Sequence[Order]) -> None:
    """These come last from now on, so `work` fits the others without them."""
    marks = {LAST + order.id: ledger.tip(order) for order in orders}
    refs.update(ledger.commits.root, marks)


def sequence(ledger: Ledger, orders: Sequence[Order]) -> list[Order]:
    """As `ticketd/next` has them, and then as they were checked.

    Each comes after its dependencies, and after what it was fitted to. One that rests
    on an assumption comes last, so that no other is fitted to it.
    """
    by_id = {order.id: order for order in orders}
    places = {each.tip: number for number, each in enumerate(in_next(ledger))}
    if ledger.is_shared:
        places = {}  # Or two machines would each fit its result to the other's.
    late = _late(ledger, orders)

    def rank(order: Order) -> tuple[bool, int, float, int, str]:
        times = [each.at.timestamp() for each in results.passes(order) if each.at]
        place = places.get(ledger.tip(order) or "", len(places))
        return order.id in late, place, max(times, default=0), len(order.id), order.id

    def before(order: Order) -> Iterator[str]:
        yield from (each.id for each in dependencies(ledger, order))
        for fit in reversed(fits.of(order)):
            names = [name for name, _ in fit.to]
            if fit.commit and (order.id in late or late.isdisjoint(names)):
                yield from names

    found: dict[str, Order] = {}
    begun = set()
    to_visit = sorted(orders, key=rank, reverse=True)
    while to_visit:  # A chain may be too long for recursion.
        order = to_visit[-1]
        if order.id in begun:
            found.setdefault(order.id, to_visit.pop())
            continue
        begun.add(order.id)
        first = {name for name in before(order) if name in by_id} - begun
        to_visit += sorted((by_id[name] for name in first), key=rank, reverse=True)
    return list(found.values())


def _late(ledger: Ledger, orders: Sequence[Order]) -> set[str]:
    """Those that are held back or rest on an assumption, and their dependants."""
    marks = ledger.branches.marks
    late = {
        order.id
        for order in orders
        if assumptions.of_the_worker(order)
        or marks.get(LAST + order.id, "") == ledger.tip(order)
    }
    dependants = defaultdict(list)
    for order in orders if late else ():
        for each in dependencies(ledger, order):
            dependants[each.id].append(order.id)
    return reachable(late, lambda each: dependants[each])


def dependencies(ledger: Ledger, order: Order) -> list[Order]:
    """Those with a checked change that has yet to land, also behind one with none."""
    found, seen = [], set()
    to_visit = list(ledger.needs(order))
    while to_visit:
        each = to_visit.pop()
        result = ledger.result(each)
        if each.id in seen or not result or result.state == ResultState.LANDED:
            continue
        seen.add(each.id)
        if result.changes_nothing or not results.passes(each):
            to_visit += ledger.needs(each)
        else:
            found.append(each)
    return found


def with_all_below(
    ledger: Ledger, layers: Sequence[Layer], ids: Collection[str]
) -> list[Order]:
    """Those orders of the layers, and the ones that they depend on or are fitted to."""
    wanted, found = set(ids), []
    for layer in reversed(layers):
        if layer.order.id in wanted:
            found.append(layer.order)
            wanted |= {each.id for each in dependencies(ledger, layer.order)}
            wanted |= {name for name, _ in layer.fit.to} if layer.fit else set()
    return found[::-1]


def holds(ledger: Ledger, there: Collection[Named], wanted: Sequence[Named]) -> bool:
    """Whether each wanted result is there, or has landed."""
    return all(
        (name, commit) in there
        or (ledger.commits.exists(commit) and ledger.base.evidence(name, commit))
        for name, commit in wanted
    )


def fit_that_applies(
    ledger: Ledger, order: Order, there: Collection[Named], onto: str
) -> Fit | None:
    """The latest that brings nothing with it but what is there already."""
    for fit in reversed(fits.of(order)):
        if fit.tip != ledger.tip(order) or not ledger.commits.exists(fit.commit):
            continue
        if ledger.holds(onto, fit.base) and holds(ledger, there, fit.to):
            return fit
    return None


def with_squashed(
    ledger: Ledger, ours: str, order: Order, fit: Fit | None, there: Collection[str]
) -> str:
    """`ours`, with the commits whose change it has, but which it lacks, as parents.

    They become the merge base, so that their change is not made again.
    """
    commits, base = ledger.commits, ledger.base
    given = [e for one in results.footings(order)[-1:] for e in one.dependencies]
    squashed = [
        commit
        for name, commit in given
        if name not in there and commits.exists(commit)
        if not base.contains(commit) and base.evidence(name, commit)
    ]
    if fit and fit.onto != ours:
        squashed.append(fit.onto)
    if not squashed:
        return ours
    message = f"Note the work that {order.id} builds on"
    return merges.commit(commits.root, ours, [ours, *squashed], message)


def listed(names: Sequence[str]) -> str:
    return few_names(names, _NAMED)


class _Builder:
    def __init__(
        self,
        ledger: Ledger,
        onto: str,
        merger: Merger,
        made: Mapping[tuple[str, ...], tuple[str, str]],
    ) -> None:
        self.layers: list[Layer] = []
        self._ledger = ledger
        self._onto = onto
        self._merger = merger
        self._made = made
        self._there: dict[str, str] = {}

    def add(self, order: Order) -> Clash | None:
        ledger, root = self._ledger, self._ledger.commits.root
        tip = ledger.tip(order)
        if tip is None:
            return Clash("it has no branch", waits=True)
        needs = (each.id for each in dependencies(ledger, order))
        if absent := tuple(name for name in needs if name not in self._there):
            return Clash(f"it waits for {listed(absent)}", absent, waits=True)
        fit = fit_that_applies(ledger, order, self._there.items(), self._onto)
        merged = fit.commit if fit else tip
        parents = self.layers[-1].commit if self.layers else self._onto, merged
        if parents in self._made:
            commit, tree = self._made[parents]
        else:
            ours = with_squashed(ledger, parents[0], order, fit, self._there)
            outcome = self._merger.merge(ours, merged)
            if outcome.conflicts:
                return self._conflict(order, merged, outcome.conflicts)
            subject = " ".join(f"Merge {order.id}: {order.title or 'work'}".split())
            tree = outcome.tree
            commit = merges.stack(root, order.id, tip, tree, parents, subject).commit
        self.layers.append(Layer(order, tip, merged, commit, tree, fit))
        self._there[order.id] = tip
        return None

    def _conflict(self, order: Order, merged: str, files: Sequence[str]) -> Clash:
        commits, others = self._ledger.commits, []
        below = self._onto
        for layer in self.layers:
            is_other = not commits.contains(merged, layer.merged)
            if is_other and commits.paths(below, layer.commit).intersection(files):
                others.append(layer.order.id)
            below = layer.commit
        name = listed(others) or self._ledger.base_of(order).name
        why = f"it conflicts with {name} in {listed(files)}"
        return Clash(why, tuple(others), tuple(files))
