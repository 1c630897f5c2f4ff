"""What `work` shows: a live table on a terminal, and a line for each event."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

import click

from ticketd.cli import output
from ticketd.ops.home import Home
from ticketd.protocol.runs import spending
from ticketd.protocol.text import printable, summary
from ticketd.supervisor.progress import ProgressLine

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

_COLOURS = {
    "running": "green",
    "checking": "cyan",
    "parked": "yellow",
    "paused": "yellow",
    "backing off": "red",
    "BLOCKED": "bold red",
    "FAILED": "bold red",
    "queued": "dim",
    "held back": "dim",
}
_SPARE_ROWS = 6


class NightView:
    def __init__(self, home: Home, quiet_stdout: bool) -> None:
        self._home = home
        self._to_stderr = quiet_stdout
        self._live: Live | None = None
        self._turn = threading.Lock()
        self._said_parked: set[str] = set()
        self._said_not_assumed: set[tuple[str, str]] = set()

    def __enter__(self) -> Self:
        if sys.stdout.isatty() and not self._to_stderr:
            from rich.live import Live

            self._live = Live(auto_refresh=False, transient=True)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with self._printing():
                self._live.stop()
        with self._printing():  # Finds a terminal that has closed since the last line.
            click.echo(err=self._to_stderr)

    def say(self, order_id: str, text: str) -> None:
        if text.startswith("is parked"):
            self._said_parked.add(order_id)
        words = " ".join([order_id, *text.split()]).strip()
        line = printable(f"{self._home.now():%H:%M:%S}  {words}")
        with self._printing():
            if self._live:
                self._live.console.print(
                    line, markup=False, highlight=False, emoji=False
                )
            else:
                click.echo(line, err=self._to_stderr or text.startswith("warning:"))

    def show(self, lines: Sequence[ProgressLine]) -> None:
        for line in lines:
            if line.state in ("starting", "running"):
                self._said_parked.discard(line.id)
            elif line.state == "parked" and line.id not in self._said_parked:
                # Its worker ended in another way, or on an earlier night.
                self.say(line.id, f"is parked: {summary(line.doing, 200)}")
            reason = line.id, line.not_assumed
            if line.not_assumed and reason not in self._said_not_assumed:
                self._said_not_assumed.add(reason)
                self.say(line.id, f"stays parked: {line.not_assumed}")
        if self._live:
            with self._printing():
                rows = self._live.console.height - _SPARE_ROWS
                self._live.update(self._table(lines, max(rows, 1)), refresh=True)

    @contextmanager
    def _printing(self) -> Iterator[None]:
        """The night goes on when its terminal or pipe has closed."""
        with self._turn:
            try:
                yield
            except OSError:
                nowhere = os.open(os.devnull, os.O_WRONLY)
                for stream in (sys.__stdout__, sys.__stderr__):
                    if stream:
                        os.dup2(nowhere, stream.fileno())
                os.close(nowhere)

    def _table(self, lines: Sequence[ProgressLine], most: int) -> "Table":
        from rich.table import Table
        from rich.text import Text

        shown = _most_telling(lines, most)
        table = Table(box=None, expand=True, header_style="bold", pad_edge=False)
        for heading, share in (("Order", 2), ("State", 0), ("For", 0), ("Doing", 3)):
            table.add_column(heading, ratio=share or None, no_wrap=True)
        table.add_column("Cost", justify="right", no_wrap=True)
        now = self._home.now()
        for line in sorted(shown, key=lambda line: line.id):
            table.add_row(
                Text(printable(summary(f"{line.id} {line.title}", 200))),
                Text(printable(line.state), _COLOURS.get(line.state, "")),
                output.age(line.since, now) if line.active else "",
                Text(printable(summary(line.doing, 200))),
                line.spent.price,
            )
        table.caption = Text(printable(_totals(lines, len(shown))), "dim")
        table.caption_justify = "left"
        return table


def _most_telling(lines: Sequence[ProgressLine], most: int) -> list[ProgressLine]:
    """Waiting orders get half of a short screen, unless nothing else needs it."""
    ranked = sorted(lines, key=_rank)
    waiting = [line for line in ranked if _rank(line) == 0]
    running = [line for line in ranked if _rank(line) == 1]
    half = most // 2
    rest = ranked[len(waiting) + len(running) :]
    return [*waiting[:half], *running, *waiting[half:], *rest][:most]


def _totals(lines: Sequence[ProgressLine], shown: int) -> str:
    states = Counter(line.state for line in sorted(lines, key=_rank))
    parts = [f"{count} {state}" for state, count in states.items()]
    if price := spending.total(line.spent for line in lines).price:
        parts.append(price)
    totals = ", ".join(parts) or "No order is queued"
    if shown < len(lines):
        return f"{totals} ({len(lines) - shown} not shown)"
    return totals


def _rank(line: ProgressLine) -> int:
    """On a short screen, what needs a person comes first, and what is done last."""
    if line.state in ("parked", "BLOCKED", "FAILED"):
        return 0
    if line.state in ("queued", "held back"):
        return 2
    return 1 if line.active else 3
