"""`depends_on`: which orders hold another one back, and why."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

from ticketd.protocol import names, views
from ticketd.protocol.model import SUCCEEDED, Order, Status, standard_status
from ticketd.protocol.runs import supervision

_BUILT = {*SUCCEEDED, Status.PARTIAL, Status.IN_PROGRESS, Status.PAUSED, Status.BLOCKED}


def reachable(start: Iterable[str], onward: Callable[[str], Iterable[str]]) -> set[str]:
    """With the start. A chain may be too long for recursion, and may be a cycle."""
    found = set(start)
    to_visit = list(found)
    while to_visit:
        new = set(onward(to_visit.pop())) - found
        found |= new
        to_visit += new
    return found


class Node(Struct, frozen=True):
    """As much of an order as its dependants need to know."""

    id: str
    status: str | None
    depends_on: Sequence[str] = ()
    unchecked: bool = False  # It claims to be DONE, and `work` has yet to check that.

    @classmethod
    def of(cls, order: Order) -> "Node":
        unchecked = supervision.awaits_check(order)
        return cls(order.id, order.status, order.depends_on, unchecked)

    @classmethod
    def listed(cls, order_id: str, heading: views.Json) -> "Node":
        return cls(order_id, standard_status(heading["status"]), heading["depends_on"])

    @property
    def released(self) -> bool:
        return self.status in SUCCEEDED and not self.unchecked


class Graph:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self._exact: dict[str, list[Node]] = {}
        self._loose: dict[str, list[Node]] = {}
        for node in nodes:
            self._exact.setdefault(node.id, []).append(node)
            for name in {names.unprefixed(node.id), names.without_suffix(node.id)}:
                self._loose.setdefault(name, []).append(node)

    def named(self, order_id: str) -> list[Node]:
        """The orders that an ID stands for: T0033 means both T0033-A and T0033-B."""
        return self._exact.get(order_id) or self._loose.get(order_id, [])

    def unknown(self, node: Node) -> list[str]:
        return [each for each in node.depends_on if not self.named(each)]

    def cycle(self, node: Node) -> list[str]:
        """The IDs on a way from the order back to itself, if there is one."""
        if node.id in self.clear_of_cycles:
            return []
        came_from: dict[str, str] = {}
        to_visit = [node]
        while to_visit:
            current = to_visit.pop()
            for each in self.needs(current):
                if each.released or each.id in came_from:
                    continue
                came_from[each.id] = current.id
                if each.id == node.id:
                    return _way_to(node.id, came_from)
                to_visit.append(each)
        return []

    @cached_property
    def clear_of_cycles(self) -> set[str]:
        """Without this, each order of a long chain would walk all those before it."""
        sorter: TopologicalSorter[str] = TopologicalSorter()
        for nodes in self._exact.values():
            for node in nodes:
                sorter.add(node.id, *(e.id for e in self.needs(node) if not e.released))
        with suppress(CycleError):  # It still gives all that no cycle holds up.
            sorter.prepare()
        clear: set[str] = set()
        while ready := sorter.get_ready():
            clear.update(ready)
            sorter.done(*ready)
        return clear

    def needs(self, node: Node) -> list[Node]:
        return [each for name in node.depends_on for each in self.named(name)]

    def dependants(self, order_id: str) -> list[Node]:
        """Those that depend on the order, directly or through others, by ID."""
        found: dict[str, Node] = {}
        to_visit = [order_id]
        while to_visit:
            for node in self._needed_by.get(to_visit.pop(), ()):
                if node.id != order_id and node.id not in found:
                    found[node.id] = node
                    to_visit.append(node.id)
        return [found[each] for each in sorted(found)]

    def built_on(self, order_id: str) -> list[str]:
        """The dependants on which work has begun."""
        return [each.id for each in self.dependants(order_id) if each.status in _BUILT]

    @cached_property
    def _needed_by(self) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for nodes in self._exact.values():
            for node in nodes:
                for needed in self.needs(node):
                    found.setdefault(needed.id, []).append(node)
        return found

    def holding_back(self, node: Node, done: Collection[str] = ()) -> list[str]:
        """A phrase for each reason why it cannot start once those in `done` are."""
        reasons = [f"{each}, which is no order" for each in self.unknown(node)]
        unfinished = [each for each in self.needs(node) if not each.released]
        unfinished = [each for each in unfinished if each.id not in done]
        if unfinished and (cycle := self.cycle(node)):
            return [*reasons, f"a cycle: {' → '.join(cycle)}"]
        for each in unfinished:
            if each.unchecked:
                state = "not checked yet"
            else:
                state = each.status or "no status"
            reasons.append(f"{each.id} ({state})")
        return reasons


def _way_to(start: str, came_from: Mapping[str, str]) -> list[str]:
    way = [start, came_from[start]]
    while way[-1] != start:
        way.append(came_from[way[-1]])
    return way[::-1]
