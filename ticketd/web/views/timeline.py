"""The digest's timeline: a lane for each order, on one axis that ends now."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from msgspec import Struct

from ticketd.overview.digest import Digest
from ticketd.protocol.runs import timeline
from ticketd.protocol.runs.accounting import Activity
from ticketd.protocol.runs.timeline import Span
from ticketd.web.views import entries
from ticketd.web.views.blocks import HeadBlock, PageBlock
from ticketd.web.views.scene import Scene

_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_STEPS = (
    *(1, 2, 5, 10, 15, 30),
    *(minutes * _MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * _HOUR for hours in (1, 2, 3, 4, 6, 12, 24)),
)
# In percent of the axis.
_LEAST_WIDTH = 0.6  # A run of seconds shows in a night of hours.
_TICK_ROOM = 19
# As shares of the time in which something ran.
_LONGEST_LULL = 0.25
_FOLDED_LULL = 0.08


class Bar(Struct, frozen=True):
    span: Span
    left: float
    width: float
    lasts: bool


class Lane(Struct, frozen=True):
    order: HeadBlock
    worker: str | None  # The phrase for its worker's state.
    bars: tuple[Bar, ...]


class Timeline(PageBlock, frozen=True):
    ticks: tuple[tuple[datetime, float], ...]
    folds: tuple[tuple[float, float], ...]  # The left and the width of each.
    unit: str  # What a tick shows, and then what a bar's times do.
    exact: str
    states: tuple[str, ...]
    lanes: tuple[Lane, ...]
    every: int  # The seconds after which it is drawn again. 0 if nothing goes on.


class _Axis:
    """A long time in which nothing ran is folded, or it would squeeze the night."""

    def __init__(self, spans: list[Span], now: datetime) -> None:
        busy = [(e.start, e.end if e.state == "running" else e.start) for e in spans]
        busy.append((now, now))
        ran = sum((end - start for start, end in _joined(busy)), timedelta())
        ran = max(ran, timedelta(seconds=10))
        self.stretches = _joined(busy, ran * _LONGEST_LULL)
        self._fold = ran * _FOLDED_LULL
        self.length = max(self._distance(now), timedelta(seconds=1))

    def _distance(self, time: datetime) -> timedelta:
        total = timedelta()
        for start, end in self.stretches:
            total += min(max(time, start), end) - start
        for (_, start), (end, _) in pairwise(self.stretches):
            total += self._fold * min(max((time - start) / (end - start), 0), 1)
        return total

    def left(self, time: datetime) -> float:
        return round(100 * self._distance(time) / self.length, 2)

    def place(self, start: datetime, end: datetime) -> tuple[float, float]:
        width = max(self.left(end) - self.left(start), _LEAST_WIDTH)
        return min(self.left(start), 100 - _LEAST_WIDTH), round(width, 2)


def blocks(scene: Scene, found: Digest) -> list[PageBlock]:
    """The unfinished orders come first, and each group is in order of starting."""
    now, drawn = found.now, []
    for recap in found.orders:
        if spans := timeline.spans(recap.order, recap.account.worker, found.since, now):
            drawn.append((recap, spans))
    if not drawn:
        return []
    drawn.sort(key=lambda pair: (pair[0].finished, pair[1][0].start))
    every = [span for _, spans in drawn for span in spans]
    axis = _Axis(every, now)
    lanes = []
    for recap, spans in drawn:
        is_queued = recap.account.worker.state == Activity.QUEUED
        phrase = "worker-queued" if is_queued else entries.worker_phrase(recap.account)
        bars = (Bar(it, *axis.place(it.start, it.end), it.end >= now) for it in spans)
        lanes.append(Lane(scene.head(recap.row), phrase, tuple(bars)))
    room = axis.length.total_seconds() * _TICK_ROOM / 100
    step = next((each for each in _STEPS if each >= room), _DAY)
    unit, exact = ("second" if step < _MINUTE else "minute"), "second"
    if now - axis.stretches[0][0] > timedelta(days=1):
        unit, exact = "day", "moment"
    states = [each.state for each in every] + ["crashed" for e in every if e.failed]
    running = any(each.state == "running" and each.end >= now for each in every)
    return [
        Timeline(
            "timeline",
            tuple(_ticks(axis, timedelta(seconds=step), now)),
            tuple(axis.place(a[1], b[0]) for a, b in pairwise(axis.stretches)),
            unit,
            exact,
            tuple(dict.fromkeys(states)),
            tuple(lanes),
            min(max(step // 30, 2), 30) if running else 0,
        )
    ]


def _joined(
    periods: list[tuple[datetime, datetime]], gap: timedelta = timedelta()
) -> list[tuple[datetime, datetime]]:
    joined: list[tuple[datetime, datetime]] = []
    for start, end in sorted(periods):
        if joined and start - joined[-1][1] <= gap:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _ticks(
    axis: _Axis, step: timedelta, now: datetime
) -> Iterator[tuple[datetime, float]]:
    """Each stretch's start, and its round times, as far as their labels have room."""
    free = 0.0
    for start, end in axis.stretches:
        time = start.astimezone(now.tzinfo)
        midnight = time.replace(hour=0, minute=0, second=0, microsecond=0)
        while time <= end:
            if free <= (left := axis.left(time)) <= 100 - _TICK_ROOM:
                yield time, left
                free = left + _TICK_ROOM - 0.1
            time += step - (time - midnight) % step
