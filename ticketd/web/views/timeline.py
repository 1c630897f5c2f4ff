"""The digest's timeline: a lane for each order, on one axis of round times."""

from datetime import datetime, timedelta

from ticketd.overview.digest import Digest
from ticketd.protocol.runs import timeline
from ticketd.protocol.runs.timeline import Span
from ticketd.web.views.blocks import Bar, Block, Lane, Timeline
from ticketd.web.views.scene import Scene

_MOST_STEPS = 8  # A phone shows every other label.
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_STEPS = (
    *(1, 2, 5, 10, 15, 30),
    *(minutes * _MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * _HOUR for hours in (1, 2, 3, 4, 6, 12)),
)
_LEAST_WIDTH = 0.6  # Percent. A run of seconds shows in a night of hours.


def blocks(scene: Scene, found: Digest) -> list[Block]:
    """The unfinished orders come first, and each group is in order of starting."""
    drawn = []
    for result in found.orders:
        worker = result.account.worker
        spans = timeline.spans(result.order, worker, found.since, found.now)
        if spans:
            drawn.append((result, spans))
    if not drawn:
        return []
    drawn.sort(key=lambda pair: (pair[0].finished, pair[1][0].start))
    ticks = _ticks([span for _, spans in drawn for span in spans], found.now)
    lanes = tuple(
        Lane(scene.head(result.row), tuple(_bar(span, ticks) for span in spans))
        for result, spans in drawn
    )
    return [Timeline("timeline", ticks, _unit(ticks), lanes)]


def _last_change(span: Span, now: datetime) -> datetime:
    """An order that has waited ever since must not squeeze the night into a corner."""
    if span.end >= now and span.state != "running":
        return span.start
    return span.end


def _ticks(spans: list[Span], now: datetime) -> tuple[datetime, ...]:
    start = min(span.start for span in spans).astimezone(now.tzinfo)
    end = max(_last_change(span, now) for span in spans)
    end += (end - start) / 20  # Room for the last wait to show.
    midnight = start.replace(hour=0, minute=0, second=0, microsecond=0)
    first = (start - midnight).total_seconds()
    last = (end - midnight).total_seconds()
    days = int(last / _DAY / _MOST_STEPS) + 1
    for step in (*_STEPS, days * _DAY):
        numbers = range(int(first // step), int(last // step) + 2)
        if len(numbers) <= _MOST_STEPS + 1:
            break
    return tuple(midnight + timedelta(seconds=step * number) for number in numbers)


def _unit(ticks: tuple[datetime, ...]) -> str:
    step = (ticks[1] - ticks[0]).total_seconds()
    if step < _MINUTE:
        return "second"
    return "minute" if step < _DAY else "day"


def _bar(span: Span, ticks: tuple[datetime, ...]) -> Bar:
    length = ticks[-1] - ticks[0]
    left = 100 * (span.start - ticks[0]) / length
    right = min(100 * (span.end - ticks[0]) / length, 100)
    width = max(right - left, _LEAST_WIDTH)
    return Bar(span.state, round(left, 2), round(width, 2), span.failed)
