"""When an order ran, and when it stood still, as its records tell it."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from msgspec import Struct

from ticketd.protocol import messages
from ticketd.protocol.model import (
    SUCCEEDED,
    Answered,
    Asked,
    Assumption,
    Event,
    Order,
    Receipt,
    Record,
    Resumption,
    Status,
    Withdrawal,
)
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.accounting import Activity, Worker
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.text import aware

_BY_STATUS: dict[str, str] = {
    Status.PAUSED: "paused",
    Status.BLOCKED: "blocked",
    Status.FAILED: "failed",
}
_BY_ENDING: dict[str, str] = {
    Ending.PARKED: "parked",
    Ending.LIMIT: "paused",
    Ending.OUTAGE: "paused",
    Ending.LOST: "exited",
}


class Span(Struct, frozen=True):
    state: str  # running, parked, paused, blocked, failed or exited
    start: datetime
    end: datetime
    failed: bool = False  # It ended in a crash or a failed check.
    is_fit: bool = False


class _Turn(Struct, frozen=True):
    at: datetime
    state: str | None  # None where there is nothing to draw.
    failed: bool = False
    is_fit: bool = False


def last_record(order: Order) -> float:
    """The time of the latest record, in seconds. 0 if none has a time."""
    return max((at.timestamp() for at in map(_time, order.records) if at), default=0)


def _time(record: Record) -> datetime | None:
    if isinstance(record, Asked):
        return record.asked_at
    if isinstance(record, Answered | Receipt):
        return record.answer.at
    return getattr(record, "at", None)


def spans(order: Order, worker: Worker, since: datetime, now: datetime) -> list[Span]:
    """Those between `since` and `now`, the earliest first."""
    turns = [*_turns(order, now), *_last_turn(order, worker, now), _Turn(now, None)]
    found = []
    start = since
    for turn, following in pairwise(turns):
        # A run's end is written late if nobody saw it, so times can go backwards.
        start = max(start, turn.at)
        end = min(max(start, following.at), now)
        if turn.state == "parked":
            end = min(end, _freed(order, turn.at, now))
        if turn.state and following.at >= since and start <= end:
            found.append(Span(turn.state, start, end, following.failed, turn.is_fit))
    return found


def _freed(order: Order, parked: datetime, now: datetime) -> datetime:
    """When an order that was parked had something to go on with. It is then queued."""
    settled: dict[int, datetime] = {}
    told = [each.at for each in messages.for_worker(order) if each.kind != "note"]
    for record in order.question_records:
        at = _time(record)
        if at and isinstance(record, Answered | Assumption | Withdrawal):
            at = aware(at, now)
            settled[record.number] = min(at, settled.get(record.number, at))
        elif isinstance(record, Resumption):
            told.append(at)
    awaited = [
        each
        for each in order.questions
        if aware(each.asked.asked_at or parked, now) <= parked
        and settled.get(each.number, now) >= parked
    ]
    if not awaited and not any(each.asked.step for each in order.questions):
        return parked  # A message came between the run's end and its record.
    blocking = [settled.get(each.number, now) for each in awaited if each.blocks]
    others = [settled.get(each.number, now) for each in awaited]
    answered = max(blocking, default=min(others, default=now))
    if not awaited or supervision.is_held(order):
        answered = now  # It was parked for a chain on hold.
    later = (aware(at, now) for at in told if at and aware(at, now) > parked)
    return min([answered, *later])


def _turns(order: Order, now: datetime) -> Iterator[_Turn]:
    supervised = False
    state: str | None = None
    for event in order.events:
        if event.kind in ("taken", "released"):
            supervised = event.kind == "taken"
        after = _state_after(event, state, supervised)
        failed = supervision.is_fault(event)
        if event.at and (after != state or failed):
            is_fit = event.kind == "run" and event.fact("fit") == "yes"
            yield _Turn(aware(event.at, now), after, failed, is_fit)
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
    has_failed = order.status == Status.FAILED
    if worker.state in (Activity.EXITED, Activity.PARKED):
        if worker.state == Activity.EXITED or supervision.open_run(order):
            yield _Turn(since, worker.state)
    elif worker.state == Activity.QUEUED:
        yield _Turn(max(since, last_seen), None)
    elif worker.state == Activity.NONE and order.finished and not has_failed:
        yield _Turn(last_seen, None)
