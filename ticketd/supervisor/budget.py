"""Keeps a night to its budget. What is spent is summed from the orders.

Each run of a worker, the Tower or the reviewer gets a share of what is left as its cap.
With all of it, four agents could spend it four times.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from msgspec.structs import replace

from ticketd.protocol.model import Order
from ticketd.protocol.runs import spending, supervision, tower_calls
from ticketd.protocol.runs.scheduling import Next, Step
from ticketd.supervisor.crew import Crew
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Snapshot

_LEAST_CAP = 0.01


class _NextRun(NamedTuple):
    order_id: str
    kind: str  # Of the event that begins it.
    earlier: int  # So many have ended. Each run gets a share of its own.

    @classmethod
    def of(cls, order: Order, kind: str) -> Self:
        ended = (run.begun.kind for run in spending.runs(order) if run.ended)
        return cls(order.id, kind, sum(each == kind for each in ended))


class Budget:
    def __init__(self, night: Night, crew: Crew) -> None:
        self._night = night
        self._crew = crew
        self._spent: dict[str, float] = {}  # By order. Archiving one takes nothing off.
        self._held: dict[str, float] = {}  # What each live run may still spend.
        self._caps: dict[_NextRun, float] = {}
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
        """Sets the caps of the runs that are to start. One that gets nothing waits."""
        night = self._night
        if night.options.budget_usd is None:
            return list(planned)
        wanted = [*self._tower_calls(planned), *self._runs_in_slots(planned)]
        self._caps = {each: self._caps[each] for each in wanted if each in self._caps}
        free = self.left - sum(self._caps.values()) - sum(self._held.values())
        share = max(free / self._shares(planned, wanted), _LEAST_CAP)
        for run in wanted:
            may_have = free >= _LEAST_CAP or not (self._caps or self._held)
            if may_have and run not in self._caps:
                self._caps[run] = min(share, free)
                free -= share
        night.caps = {(run.order_id, run.kind): cap for run, cap in self._caps.items()}
        unfunded = [run for run in wanted if run not in self._caps]
        waiting = {run.order_id for run in unfunded if run.kind != "tower"}
        why = "what is left of the budget is held for the agents that run"
        return [
            replace(each, step=Step.READY, why=why)
            if each.case.order.id in waiting
            else each
            for each in planned
        ]

    def _tower_calls(self, planned: Sequence[Next]) -> list[_NextRun]:
        """As many as can run at once, beginning with those that have their share."""
        options = self._night.options
        calls = [
            _NextRun.of(order, "tower")
            for order in (each.case.order for each in planned)
            if supervision.machine(order) == self._night.machine
            if tower_calls.open_call(order) or tower_calls.waiting(order)
        ]
        calls.sort(key=lambda call: call not in self._caps)
        return calls[: options.jobs] if options.tower else []

    def _runs_in_slots(self, planned: Sequence[Next]) -> Iterator[_NextRun]:
        reviews = self._night.options.review and not self.is_spent
        for each in planned:
            order = each.case.order
            if each.step == Step.START and order.id not in self._held:
                yield _NextRun.of(order, "run")
            elif each.step == Step.CHECK and reviews:
                yield _NextRun.of(order, "review")

    def _shares(self, planned: Sequence[Next], wanted: Sequence[_NextRun]) -> int:
        """One is kept for the Tower, which a worker that runs may be waiting for."""
        options = self._night.options
        busy = {run.order_id for run in self._caps if run.kind != "tower"}
        busy.update(self._held)
        in_hand = {each.case.order.id for each in planned if each.step != Step.LEAVE}
        slots = max(min(options.jobs - len(busy), len(in_hand - busy)), 0)
        calls = sum(run.kind == "tower" and run not in self._caps for run in wanted)
        return max(slots + max(calls, bool(options.tower)), 1)
