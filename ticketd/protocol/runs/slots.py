"""Which of the ready orders get the free slots. No new one does while others fail."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol import names
from ticketd.protocol.model import Order, Status
from ticketd.protocol.runs import fits, supervision
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.scheduling import Next, Rules, Step
from ticketd.protocol.text import aware

ALIKE_FAULTS = 3

_ENDING = {Step.PARK, Step.END, Step.END_SILENT, Step.END_SPENT}
_BUSY = {Step.START, Step.WATCH, *_ENDING, Step.SETTLE, Step.CHECK}


class Failing(Struct, frozen=True):
    cause: str
    orders: list[Order]
    crashed: bool = False  # In a way that no row of the endings knows.

    @property
    def for_good(self) -> bool:
        """Until then, a retry may still succeed."""
        blocked = [each for each in self.orders if each.status == Status.BLOCKED]
        return len(blocked) >= ALIKE_FAULTS

    @property
    def to_give_back(self) -> list[str]:
        return [each.id for each in self.orders if self.crashed]


def failing_alike(orders: Sequence[Order], since: datetime) -> Failing | None:
    """Three or more orders that have failed alike, with no success after them."""
    outcomes = []
    for order in orders:
        event = supervision.latest(order, "ended", "check")
        if event and event.at and aware(event.at, since) >= since:
            outcomes.append((aware(event.at, since), event, order))
    passes = [time for time, event, _ in outcomes if event.value == "passed"]
    last_pass = max(passes, default=since)
    groups: dict[str, Failing] = {}
    for time, event, order in outcomes:
        unresolved = order.status in (Status.IN_PROGRESS, Status.BLOCKED)
        if time >= last_pass and supervision.is_fault(event) and unresolved:
            new = Failing(supervision.cause(event), [], event.value == Ending.CRASHED)
            groups.setdefault(supervision.kind_of_fault(event), new).orders.append(
                order
            )
    large = (each for each in groups.values() if len(each.orders) >= ALIKE_FAULTS)
    return max(large, key=lambda each: each.crashed, default=None)


def plan(
    steps: Sequence[Next],
    rules: Rules,
    slots_in_use: int,
    failing: Failing | None = None,
) -> list[Next]:
    """Gives the free slots to ready orders. While orders are `failing`, to no new one.

    Orders that have begun go first, so that an answer does not queue behind new work.
    After a pause, one run tests the agent.
    """
    planned = []
    free = rules.jobs - slots_in_use
    has_fit = any(fits.unfinished(e.case.order) for e in steps if e.step in _BUSY)
    to_test = {key: pause for key, pause in rules.pauses.items() if pause.needs_test}
    # These will soon be in the records, where they may be the test, or a new pause.
    may_test = not any(each.step in (Step.START, Step.GIVE_BACK) for each in steps)
    for each in sorted(steps, key=lambda each: _priority(each, bool(to_test))):
        begun = each.case.order.under_way
        pause = to_test.get(each.case.agent)
        if each.step == Step.READY and failing and not begun:
            why = (
                f"the queue, which orders that fail alike have paused: {failing.cause}"
            )
            each = replace(each, step=Step.HELD_BACK, why=why)
        elif each.step == Step.READY and pause and not may_test:
            each = replace(each, step=Step.PAUSED, why=pause.why)
        elif each.step == Step.READY and each.case.order.fitting and has_fit:
            each = replace(each, why="another order's fit has the turn")
        elif each.step == Step.READY and free > 0 and not rules.stopping:
            has_fit |= each.case.order.fitting
            may_test = may_test and pause is None
            each = replace(each, step=Step.START)
            free -= 1
        planned.append(each)
    return _with_idle_slots(planned, 0 if rules.stopping else free)


def _with_idle_slots(planned: list[Next], idle: int) -> list[Next]:
    """An order stays parked while other work can use the slot: an answer may come."""
    waiting = [each.case.order.id for each in planned if each.step == Step.ASSUME]
    no_slot = set(waiting[max(idle, 0) :])
    return [
        replace(each, step=Step.PARKED) if each.case.order.id in no_slot else each
        for each in planned
    ]


def _priority(each: Next, in_turns: bool) -> tuple[int, int, int, str]:
    """Orders test an agent `in_turns`, so that no one uses up its runs."""
    order = each.case.order
    ranks: dict[str | None, int] = {Status.IN_PROGRESS: 0, Status.URGENT: 1}
    # Of two IDs, the longer has the higher number: T10000 comes after T9999.
    digits = len(names.without_suffix(order.id))
    runs = supervision.runs(order.events) if in_turns else 0
    rank = 0 if order.fitting else ranks.get(order.status, 2)
    return rank, runs, digits, order.id
