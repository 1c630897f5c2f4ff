"""Keeps a night to its budget. What is spent is summed from the orders.

Each run gets a share of what is left as its cap. With all of it, four workers could
spend it four times.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ticketd.protocol.model import Order
from ticketd.protocol.runs import spending, supervision
from ticketd.protocol.runs.scheduling import Next, Step
from ticketd.supervisor.crew import Crew
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Snapshot

_LEAST_CAP = 0.01


class Budget:
    def __init__(self, night: Night, crew: Crew) -> None:
        self._night = night
        self._crew = crew
        self._spent: dict[str, float] = {}  # By order. Archiving one takes nothing off.
        self._held: dict[str, float] = {}  # What each live run may still spend.
        self._has_read_archive = False

    @property
    def left(self) -> float:
        spent = round(sum(self._spent.values()), 6)
        return (self._night.options.budget_usd or 0) - spent

    @property
    def is_spent(self) -> bool:
        return self._night.options.budget_usd is not None and self.left <= 0

    def count(self, snapshot: Snapshot) -> None:
        night, since = self._night, self._night.options.record.started
        if night.options.budget_usd is None:
            return
        self._held = {}
        for order in self._changed(snapshot, since.timestamp()):
            ours = (run for run in spending.runs(order) if run.machine == night.machine)
            tonight = [run for run in ours if run.began_since(since)]
            spent = (spending.of(tonight).usd or 0) + self._count_live(order)
            self._spent[order.id] = spent

    def _changed(self, snapshot: Snapshot, since: float) -> Iterator[Order]:
        if not self._has_read_archive:
            rows = (row for row in snapshot.listing.archived() if row.heading)
            yield from (row.order() for row in rows if row.changed_since(since))
            self._has_read_archive = True
        for entry in snapshot.entries:
            if entry.unopened is None or entry.unopened.changed_since(since):
                yield entry.whole

    def _count_live(self, order: Order) -> float:
        run = supervision.open_run(order)
        if run is None or supervision.machine(order) != self._night.machine:
            return 0
        follower = self._crew.follower(order.id)
        so_far = 0.0
        if follower and follower.run.note.event == run.number:
            so_far = follower.cost_usd or 0
        self._held[order.id] = max((spending.amount(run, "cap") or 0) - so_far, 0)
        return so_far

    def share_out(self, planned: Sequence[Next]) -> list[Next]:
        """Sets the caps of the orders that start. One that would get nothing waits."""
        options, caps = self._night.options, self._night.caps
        if options.budget_usd is None:
            return list(planned)
        steps = {each.case.order.id: each.step for each in planned}
        self._cap_calls(steps.values())
        for order_id in list(caps):
            if steps.get(order_id) != Step.START:
                del caps[order_id]
        held = caps | self._held
        free = self.left - sum(held.values())
        wanting = [key for key in steps if steps[key] != Step.LEAVE and key not in held]
        shares = max(min(options.jobs - len(held), len(wanting)), 1)
        share = max(free / shares, _LEAST_CAP)
        found = []
        for each in planned:
            order_id = each.case.order.id
            is_new = each.step == Step.START and order_id not in held
            if is_new and (free >= _LEAST_CAP or not (caps or self._held)):
                caps[order_id] = min(share, free)
                free -= share
            elif is_new:
                why = "what is left of the budget is held for the workers that run"
                each = replace(each, step=Step.READY, why=why)
            found.append(each)
        return found

    def _cap_calls(self, steps: Iterable[Step]) -> None:
        """A call does not wait for what workers hold, as one may wait for it."""
        in_hand = sum(step not in (Step.LEAVE, Step.HELD_BACK) for step in steps)
        shares = max(min(self._night.options.jobs, in_hand), 1)
        self._night.call_cap = max(self.left / shares, _LEAST_CAP)
