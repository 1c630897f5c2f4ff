"""Where an order's worker is. Every report of that comes from `worker`.

It needs only the order and the kernel's locks, so it is right at once after a kill or
a reboot, with no daemon.
"""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from ticketd.protocol import chain, views
from ticketd.protocol.model import Event, Order, Status
from ticketd.protocol.runs import machines, supervision
from ticketd.protocol.runs.endings import PAUSING, Ending
from ticketd.protocol.runs.machines import MachineSigns, Presence
from ticketd.protocol.statuses import QUEUED
from ticketd.protocol.text import aware

_KILLED = "its worker was killed, or the machine went down"
_EXITED = "its worker exited with the order unfinished"


class Activity(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PARKED = "parked"
    PAUSED = "paused"
    EXITED = "exited"
    ELSEWHERE = "elsewhere"
    NONE = "none"


class Worker(Struct, frozen=True):
    state: Activity = Activity.NONE
    since: datetime | None = None
    why: str = ""
    # It has exited, and no supervisor saw that or will. So the user has to be told.
    unnoticed: bool = False

    def to_json(self) -> views.Json:
        return {"state": self.state, "since": views.time(self.since)}


class Process(Struct, frozen=True):
    """The last agent that a guardian has run for the order on this machine."""

    alive: bool
    started: datetime
    ended: datetime | None = None  # None if it is alive, or if nobody saw it end.
    last_heard: datetime | None = None
    event: int | None = None  # The number of its `run` event, under `work`.


class Seen(Struct, frozen=True):
    """What this machine knows of an order, outside its text."""

    now: datetime
    machine: str | None = None
    process: Process | None = None
    attended: bool = False  # A `work` that is running here has the order.
    signs: MachineSigns | None = None


def worker(order: Order, seen: Seen) -> Worker:
    unchecked = supervision.has_a_claim(order)
    if order.finished and not unchecked:
        return Worker()
    if seen.process and seen.process.alive:
        return Worker(Activity.RUNNING, seen.process.started)
    status_since = _time(supervision.latest(order, "status"))
    if order.status == Status.BLOCKED:
        return Worker()
    if order.status == Status.PAUSED:
        return Worker(Activity.PAUSED, status_since)
    machine = supervision.machine(order)
    if order.supervised and machine != seen.machine:
        return _elsewhere(order, seen)
    if unchecked and seen.attended:
        return Worker(Activity.RUNNING, status_since, "being checked")
    if unchecked:
        return Worker(Activity.QUEUED, status_since, "not checked yet")
    if is_queued(order.written_status):
        return Worker(Activity.QUEUED, status_since)
    if not order.under_way:
        return Worker()
    if order.supervised:
        return _between_runs(order, seen)
    return _without_supervisor(order, seen)


def is_live(order: Order) -> bool:
    """Whether someone has still to answer, receive or resume something."""
    if order.inbox:
        return True
    if order.finished:
        return False
    if order.awaits_answers:
        return True
    return any(each.state != chain.Stage.DONE for each in chain.progress(order))


def is_queued(written_status: str | None) -> bool:
    """TODO and READY are other tools' words, and `work` leaves those orders alone."""
    return written_status in QUEUED


def _time(event: Event | None) -> datetime | None:
    return event.at if event else None


def _elsewhere(order: Order, seen: Seen) -> Worker:
    machine = supervision.machine(order)
    heard = machines.heard(order, seen.signs, seen.now)
    if heard.presence == Presence.THERE:
        taken = _time(supervision.latest(order, "taken"))
        return Worker(Activity.ELSEWHERE, taken, f"on {machine}")
    if supervision.is_parked(order):
        return Worker(Activity.PARKED, heard.last)
    if heard.presence == Presence.LEFT:
        return Worker(Activity.QUEUED, heard.last, f"released by {machine}")
    why = f"its machine, {machine}, has not been heard from"
    return Worker(Activity.EXITED, heard.last, why, unnoticed=True)


def _between_runs(order: Order, seen: Seen) -> Worker:
    """This machine's `work` has the order, and no worker is alive."""
    if run := supervision.open_run(order):
        return _end_not_recorded(order, run, seen)
    outcome = supervision.last_outcome(order)
    since = _time(outcome or supervision.latest(order, "taken", "status"))
    if supervision.is_parked(order):
        return Worker(Activity.PARKED, since)
    reset = supervision.limit_reset(order)
    if reset and aware(reset, seen.now) > seen.now:
        until = aware(reset, seen.now).astimezone(seen.now.tzinfo)
        return Worker(Activity.PAUSED, since, f"usage limit, until {until:%a %H:%M}")
    if outcome and seen.attended and not reset and outcome.value in PAUSING:
        return Worker(Activity.PAUSED, since, PAUSING[Ending(outcome.value)])
    why = _why_gone(outcome)
    if why and not seen.attended:
        return Worker(Activity.EXITED, since, why)
    return Worker(Activity.QUEUED, since, why)


def _end_not_recorded(order: Order, run: Event, seen: Seen) -> Worker:
    process = seen.process
    if process is None or process.event != run.number:
        if seen.attended:
            return Worker(Activity.QUEUED, run.at, "starting")
        return Worker(Activity.EXITED, run.at, _KILLED, unnoticed=True)
    if supervision.is_parked(order):
        return Worker(Activity.PARKED, _gone_since(process))
    if process.ended and supervision.news(order):
        return Worker(Activity.QUEUED, process.ended)
    return _exited(process, unnoticed=not seen.attended)


def _why_gone(outcome: Event | None) -> str:
    """Empty if the worker has left in good order, as one that parks does."""
    if outcome is None:
        return ""
    if supervision.is_fault(outcome):
        return supervision.cause(outcome)
    reasons: dict[str, str] = {
        Ending.LOST: _KILLED,
        Ending.SIGN_IN: PAUSING[Ending.SIGN_IN],
        Ending.OUTAGE: PAUSING[Ending.OUTAGE],
        Ending.REJECTED: outcome.text,
        Ending.STOPPED: "its worker was stopped",
    }
    return reasons.get(outcome.value, "")


def _without_supervisor(order: Order, seen: Seen) -> Worker:
    """Nothing is known of an agent that was not started by `run`."""
    process = seen.process
    if process is None or process.event is not None:
        return Worker()
    status = supervision.latest(order, "status")
    started_by_hand = status is not None and status.value != Status.IN_PROGRESS
    if started_by_hand or _has_asked_since(order, process.ended):
        return Worker()
    return _exited(process, unnoticed=True)


def _has_asked_since(order: Order, time: datetime | None) -> bool:
    asked = (question.asked.asked_at for question in order.questions)
    return time is not None and any(aware(at, time) > time for at in asked if at)


def _exited(process: Process, unnoticed: bool) -> Worker:
    why = _EXITED if process.ended else _KILLED
    return Worker(Activity.EXITED, _gone_since(process), why, unnoticed)


def _gone_since(process: Process) -> datetime:
    return process.ended or process.last_heard or process.started
