"""How long the supervisor rests between two rounds, and what ends a rest early."""

import time
from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta

from ticketd.ops import remote
from ticketd.protocol.model import Order
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.scheduling import Next, Step
from ticketd.store.home.home import Home
from ticketd.store.state import Table
from ticketd.supervisor import queue
from ticketd.supervisor.night import Night

_GLANCE_SECONDS = 0.2
_BUSY_SECONDS = 1
_IDLE_SECONDS = 10
_IDLE_SHARE = 400  # An idle supervisor rests this many times as long as a round takes.
_IDLE_STEPS = {Step.LEAVE, Step.HELD_BACK, Step.PARKED, Step.PAUSED}
_ASLEEP = timedelta(minutes=2)
_SLEPT = Table("slept", float)  # Seconds, by the attempt. A later `work` needs them.


class SleepWatch:
    """While a worker runs there is a round a second, unless the machine is asleep."""

    def __init__(self, home: Home, now: datetime) -> None:
        self._home = home
        self._last_round = now
        self._woke_at: datetime | None = None

    def note_round(self, now: datetime, running: Iterable[Order]) -> None:
        gap = now - self._last_round
        if gap > _ASLEEP:
            self._woke_at = now
            for order in running:
                seconds = (self.slept(order) + gap).total_seconds()
                _SLEPT.put(self._home, seconds, _attempt(order))
        self._last_round = now

    def slept(self, order: Order) -> timedelta:
        if not (order.under_way or order.fitting):
            return timedelta()
        return timedelta(seconds=_SLEPT.get(self._home, _attempt(order)) or 0)

    def last_heard(self, printed_at: datetime) -> datetime:
        """A closed lid silences every worker, and that is no fault of theirs."""
        return max(printed_at, self._woke_at or printed_at)


def _attempt(order: Order) -> str:
    first = [event.number for event in supervision.current_attempt(order)[:1]]
    return f"{order.id} {first}"


def longest(
    night: Night, planned: Collection[Next], round_seconds: float, stopping: bool
) -> float:
    """Seconds until the next round, if nothing happens meanwhile."""
    seconds = max(_IDLE_SECONDS, _IDLE_SHARE * round_seconds)
    if stopping or any(each.step not in _IDLE_STEPS for each in planned):
        seconds = _BUSY_SECONDS
    timers = [night.options.stop_at, *(each.look_again for each in planned)]
    now = night.home.clock()
    # A timer that has come due during the round must not wait for the next long rest.
    due = [(each - now).total_seconds() for each in timers if each]
    if due and not stopping:
        seconds = min(seconds, max(min(due), _GLANCE_SECONDS))
    return min(seconds, remote.seconds_to_poll(night.home))


def take(
    night: Night,
    seconds: float,
    round_seconds: float,
    seen: object,
    is_called_off: Callable[[], bool],
) -> None:
    """Ends early if the orders differ from `seen`, or a worker or a task has ended."""
    until = time.monotonic() + seconds
    # Among many workers something always changes. Rounds must leave them the machine.
    time.sleep(min(2 * round_seconds, _BUSY_SECONDS, seconds))
    while (left := until - time.monotonic()) > 0 and not is_called_off():
        if seen is not None and queue.glance(night.home) != seen:
            return
        if night.wake.wait(min(left, _GLANCE_SECONDS)):
            return
