"""What one run's trouble with its host means for the other runs of that agent.

The agent pauses, for longer each time, and then one run tests it. It is all read from
the orders' events, so a new supervisor keeps the same pause.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol.model import Event, Order
from ticketd.protocol.runs import reviews, spending, supervision
from ticketd.protocol.runs.endings import PAUSING, Ending
from ticketd.protocol.text import aware

FIRST = timedelta(seconds=15)
SHORT = timedelta(minutes=1)
LONGEST = timedelta(minutes=15)
LASTING = timedelta(minutes=5)  # Then the user is told.
# Nobody knows whether such a crash is an outage, so the night does not wait for ever.
UNKNOWN_FOR = timedelta(hours=1)
_FORGOTTEN = timedelta(hours=1)
_PAST_RESET = timedelta(seconds=30)  # For a host that names a time that has passed.
_BEGINS = {**spending.BEGINS, "given-back": "run"}
_SAY_NOTHING = (Ending.LOST, Ending.STOPPED, Ending.SILENT, Ending.NOT_SET_UP)


class Pause(Struct, frozen=True):
    ending: Ending  # CRASHED stands for orders that have crashed alike.
    order: Order  # The last to meet it.
    since: datetime
    met_at: datetime
    until: datetime
    rounds: int = 1
    needs_test: bool = True  # Not after a reset that the host has stated.
    being_tested: bool = False

    @property
    def hopeless(self) -> bool:
        if self.ending == Ending.SIGN_IN:
            return self.rounds > 1
        return self.ending == Ending.CRASHED and self.met_at >= self.since + UNKNOWN_FOR

    def holds(self, now: datetime) -> bool:
        return now < self.until or self.being_tested or self.hopeless

    @property
    def why(self) -> str:
        if self.ending == Ending.CRASHED:
            return "orders crash alike"
        return PAUSING[self.ending]


class _Run(Struct, frozen=True):
    """Of a worker, the Tower or the reviewer. One that is under way has no `end`."""

    order: Order
    agent: str
    began: datetime
    at: datetime
    end: Event | None = None


def by_agent(
    orders: Sequence[Order], started: datetime, answered: Collection[str] = ()
) -> dict[str, Pause]:
    """The model has `answered` the live workers of these orders.

    A supervisor that has `started` since tries a sign-in or a crash afresh.
    """
    runs = [run for order in orders for run in _runs(order, started)]
    pauses: dict[str, Pause] = {}
    for run in sorted(runs, key=lambda run: (run.end is None, run.at)):
        pause = pauses.get(run.agent)
        if ending := _trouble(run, started):
            pauses[run.agent] = _lengthened(pause, run, ending)
        elif pause is None or run.began < pause.until:
            continue
        elif _shows_health(run, answered):
            del pauses[run.agent]
        elif run.end is None and pause.needs_test:
            pauses[run.agent] = replace(pause, being_tested=True)
    return pauses


def _runs(order: Order, zone: datetime) -> Iterator[_Run]:
    begun: dict[str, _Run] = {}  # By the kind of event that began it.
    for event in filter(lambda each: each.at, order.events):
        at = aware(event.at or zone, zone)
        if event.kind in _BEGINS.values():
            begun[event.kind] = _Run(order, supervision.agent_key(event), at, at)
        elif run := begun.get(_BEGINS.get(event.kind, "")):
            yield replace(run, at=at, end=event)
    if "run" in begun and supervision.open_run(order):
        yield begun["run"]


def _trouble(run: _Run, started: datetime) -> Ending | None:
    if run.end is None:
        return None
    if run.end.value in (Ending.LIMIT, Ending.OUTAGE):
        return Ending(run.end.value)
    if run.at < started.replace(microsecond=0):
        return None
    if run.end.kind == "given-back":
        return Ending.CRASHED
    return Ending.SIGN_IN if run.end.value == Ending.SIGN_IN else None


def _shows_health(run: _Run, answered: Collection[str]) -> bool:
    if run.end is None:
        return run.order.id in answered
    doubtful = (*_SAY_NOTHING, *PAUSING, Ending.CRASHED)
    if run.end.kind == "tower-ended":
        return not run.end.text
    if run.end.kind == "reviewed":
        return run.end.value not in (reviews.ReviewOutcome.FAILED, *reviews.VOID)
    return run.end.kind == "ended" and run.end.value not in doubtful


def _lengthened(pause: Pause | None, run: _Run, ending: Ending) -> Pause:
    """Runs that were under way together are one round."""
    assert run.end
    since, rounds = run.at, 1
    if pause and _goes_on(pause, run, ending):
        since, rounds = pause.since, pause.rounds + (run.began >= pause.until)
    reset = supervision.stated_reset(run.end)
    if reset:
        until = aware(reset, run.at)
        if until < run.at - _PAST_RESET:
            until = run.at + _PAST_RESET
    elif ending == Ending.LIMIT:
        until = run.at + LONGEST
    else:
        until = run.at + _length(rounds, run.at - since)
    if pause and run.began < pause.until and pause.until > until:
        return replace(pause, met_at=run.at)
    return Pause(ending, run.order, since, run.at, until, rounds, needs_test=not reset)


def _length(rounds: int, lasted: timedelta) -> timedelta:
    """Doubling alone would leave the workers idle for as long again as the outage."""
    doubled: timedelta = FIRST * 2 ** min(rounds - 1, 10)
    return min(doubled, max(SHORT, lasted / 10), LONGEST)


def _goes_on(pause: Pause, run: _Run, ending: Ending) -> bool:
    """Not if the model has answered a run that began after the pause."""
    if ending != pause.ending or run.at > pause.until + _FORGOTTEN:
        return False
    return run.began < pause.until or not (run.end and run.end.fact("answered"))
