"""The unattended Tower's part of the night: which orders it has, and its calls."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ticketd.errors import TicketdError
from ticketd.ops import notify
from ticketd.protocol.runs import supervision, tower_calls
from ticketd.supervisor import agents
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry
from ticketd.supervisor.tasks import TaskFailure, Tasks
from ticketd.supervisor.tower import tower_call


class Tower:
    """Its calls take no worker's slot. As many as `--jobs` run beside the workers."""

    def __init__(self, night: Night) -> None:
        self._night = night
        self._calls = Tasks(night.wake.set)

    @property
    def busy(self) -> bool:
        return len(self._calls) > 0

    def collect(self) -> list[TaskFailure]:
        return self._calls.collect()

    def attend(self, entries: Sequence[Entry], stopping: bool) -> None:
        """A call that an earlier `work` began is seen out, even with no `--tower`."""
        night = self._night
        for entry in entries:
            order = entry.order
            if entry.damaged or supervision.machine(order) != night.machine:
                continue
            has_room = not stopping and len(self._calls) < self._most_calls()
            due = night.options.tower and has_room and tower_calls.waiting(order)
            if due or tower_calls.open_call(order):
                call = partial(tower_call.attend, night, entry)
                self._calls.submit(order.id, "tower", call)

    def _most_calls(self) -> int:
        """After a pause, one call tests the host."""
        night, tower = self._night, agents.of_tower(self._night.options)
        pause = night.pauses.get(tower.key) if tower else None
        if pause and pause.holds(night.home.clock()):
            return 0
        return 1 if pause and pause.needs_test else night.options.jobs

    def hand_back(self, entries: Sequence[Entry]) -> None:
        """Once the Tower has gone, somebody else must hear of what it has not seen."""
        for entry in entries:
            if self._night.options.tower and tower_calls.waiting(entry.order):
                with suppress(TicketdError):
                    notify.send_due(self._night.home, entry.file, entry.order)
