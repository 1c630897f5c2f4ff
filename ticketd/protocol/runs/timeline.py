"""When an order ran, and when it stood still, as its records tell it."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from msgspec import Struct

from ticketd.protocol.model import (
    SUCCEEDED,
    Answered,
    Asked,
    Event,
    Order,
    Receipt,
    Status,
)
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.accounting import Activity, Worker
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.text import aware

_BY_STATUS: dict[str, str] = {Status.PAUSED: "paused", Status.BLOCKED: "blocked"}
_BY_ENDING: dict[str, str] = {
    Ending.PARKED: "parked",
    Ending.LIMIT: "paused",
    Ending.OUTAGE: "paused",
}


class Span(Struct, frozen=True):
    state: str  # running, parked, paused, blocked or exited
    start: datetime
    end: datetime
    failed: bool = False  # It ended in a crash or a failed check.


class _Turn(Struct, frozen=True):
    at: datetime
    state: str | None  # None where there is nothing to draw.
    failed: bool = False


def last_record(order: Order) -> float:
    """The time of the latest record, in seconds. 0 if none has a time."""
    return max((time.timestamp() for time in _times(order) if time), default=0)


def _times(order: Order) -> Iterator[datetime | None]:
    for record in order.records:
        if isinstance(record, Asked):
            yield record.asked_at
        elif isinstance(record, Answered | Receipt):
            yield record.answer.at
        else:
            yield getattr(record, "at", None)


def spans(order: Order, worker: Worker, since: datetime, now: datetime) -> list[Span]:
    """Those between `since` and `now`, the earliest first."""
    turns = [*_turns(order, now), *_last_turn(order, worker, now), _Turn(now, None)]
    found = []
    start = since
    for turn, following in pairwise(turns):
        # A run's end is written late if nobody saw it, so times can go backwards.
        start = max(start, turn.at)
        end = min(max(start, following.at), now)
        if turn.state and following.at >= since and start <= end:
            found.append(Span(turn.state, start, end, following.failed))
    return found


def _turns(order: Order, now: datetime) -> Iterator[_Turn]:
    supervised = False
    state: str | None = None
    for event in sorted(order.events, key=lambda event: event.number):
        if event.kind in ("taken", "released"):
            supervised = event.kind == "taken"
        after = _state_after(event, state, supervised)
        failed = supervision.is_fault(event)
        if event.at and (after != state or failed):
            yield _Turn(aware(event.at, now), after, failed)
            state = after


def _state_after(event: Event, before: str | None, supervised: bool) -> str | None:
    at_rest = before in _BY_STATUS.values()
    match event.kind:
        case "run" | "released":
            return "running"
        case "ended" if not at_rest:
            if event.value == Ending.FINISHED:
                return before  # The check counts as part of the run.
            return _BY_ENDING.get(event.value)
        case "check" | "fit" if event.value != "claimed":
            return None
        case "status" if event.value in _BY_STATUS:
            return _BY_STATUS[event.value]
        case "status" if event.value == Status.IN_PROGRESS and not supervised:
            return "running"
        case "status" if supervised and before == "running":
            if event.value not in SUCCEEDED:
                return None
            return before
        case "status":
            return None
    return before


def _last_turn(order: Order, worker: Worker, now: datetime) -> Iterator[_Turn]:
    """What the locks know and the records do not, such as a worker's death."""
    last_seen = datetime.fromtimestamp(last_record(order), now.tzinfo)
    if worker.since:
        since = aware(worker.since, now)
    else:
        since = last_seen
    if worker.state in (Activity.EXITED, Activity.PARKED):
        if worker.state == Activity.EXITED or supervision.open_run(order):
            yield _Turn(since, worker.state)
    elif worker.state == Activity.QUEUED:
        yield _Turn(max(since, last_seen), None)
    elif worker.state == Activity.NONE and order.finished:
        yield _Turn(last_seen, None)
