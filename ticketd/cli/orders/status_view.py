"""The table that `status` draws. Every cell is a `Text`, or rich would read markup."""

import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ticketd.cli import output
from ticketd.overview.status import OrderStanding, StatusBoard, Wait
from ticketd.protocol.runs.accounting import Activity
from ticketd.protocol.runs.results import ResultState
from ticketd.protocol.statuses import Status
from ticketd.protocol.text import first_few, printable, summary

_COLOURS = {"user": "magenta", "tower": "yellow", "worker": "cyan"}
_NAMES = {"user": "you", "tower": "Tower", "worker": "worker"}
_WORKER_COLOURS = {Activity.RUNNING: "green", Activity.EXITED: "red"}
_URGENT_SECONDS = 300
_PIPE_WIDTH = 160
_WHY_CHARS = 200
_IDS_NAMED = 12


def show(found: StatusBoard, now: datetime) -> None:
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    if table := _table(found, now):
        console.print(table, "")
    # Unwrapped, so that a command can be pasted.
    for line in _footer(found):
        console.print(line, soft_wrap=True)


def keep_showing(boards: Iterable[StatusBoard], now: Callable[[], datetime]) -> None:
    with Live(auto_refresh=False) as live:
        for found in boards:
            warnings = [_text(f"warning: {each}", "yellow") for each in found.warnings]
            table = _table(found, now()) or Text()
            live.update(Group(*warnings, table, *_footer(found)), refresh=True)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _table(found: StatusBoard, now: datetime) -> Table | None:
    listed = [each for each in found.orders if each.waits or not each.finished]
    if not listed:
        return None
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("Order", no_wrap=True)
    table.add_column("Who waits", no_wrap=True)
    table.add_column("For", no_wrap=True, justify="right")
    table.add_column("Left", no_wrap=True, justify="right")
    table.add_column("About", overflow="fold")
    for order in listed:
        table.add_row(*_order_cells(order, now))
        for wait in filter(_says_something, order.waits):
            table.add_row(*_wait_cells(wait, now))
        if order.account.transcript and order.account.worker.state != Activity.PARKED:
            path = _short_path(order.account.transcript)
            table.add_row("", Text("transcript", "dim"), "", "", _text(path, "dim"))
        if path := order.account.workspace or "":
            table.add_row("", Text("workspace", "dim"), "", "", _text(path, "dim"))
    return table


def _says_something(wait: Wait) -> bool:
    """An order that simply stands in the queue says so in its own row."""
    return bool(wait.ref or wait.text or wait.notes or wait.command)


def _short_path(path: str) -> str:
    if Path(path).is_relative_to(Path.cwd()):
        return str(Path(path).relative_to(Path.cwd()))
    return path


def _order_cells(order: OrderStanding, now: datetime) -> list[Text]:
    heading, worker = order.heading, order.account.worker
    status = summary(heading["status"] or "no status", 12)
    state = _text(status, "red" if status == "BLOCKED" else "")
    about = _text(summary(heading["title"] or ""), "bold")
    if worker.state != Activity.NONE and worker.state.upper() != status:
        state.append(f", {worker.state}", _WORKER_COLOURS.get(worker.state, "dim"))
    if worker.state in (Activity.RUNNING, Activity.ELSEWHERE) and worker.why:
        about.append(printable(f" · {worker.why}"), "not bold")
    elapsed = output.age(worker.since, now)
    order_id = heading.get("stated_id") or heading["id"]
    return [_text(order_id, "bold"), state, Text(elapsed), Text(), about]


def _wait_cells(wait: Wait, now: datetime) -> list[Text]:
    return [
        _text(f"  {wait.ref or ''}"),
        Text(f"{wait.who} → {_NAMES[wait.on]}", _COLOURS[wait.on]),
        Text(output.age(wait.since, now)),
        _time_left(wait.left(now)),
        _text(_about(wait), "red" if wait.lapsed else ""),
    ]


def _time_left(seconds: int | None) -> Text:
    if seconds is None:
        return Text()
    if seconds == 0:
        return Text("overdue", "red")
    return Text(output.span(seconds), "red" if seconds < _URGENT_SECONDS else "")


def _about(wait: Wait) -> str:
    text = summary(wait.text) if wait.ref else summary(wait.text, _WHY_CHARS)
    parts = [text, *wait.notes]
    if _needs_a_supervisor(wait):
        parts.append("no supervisor has it")
    about = " · ".join(filter(None, parts))
    if wait.command and not _needs_a_supervisor(wait):
        # After a long reason it would be wrapped, and could not be pasted.
        return f"{about}\n{wait.command}".lstrip()
    return about


def _needs_a_supervisor(wait: Wait) -> bool:
    """Such a command is long, and is the same for many orders. So it is said once."""
    return " work " in (wait.command or "").partition(" --")[0] + " "


def _results(found: StatusBoard) -> Iterator[Text]:
    """The finished orders whose work the base lacks."""
    by_word: dict[str, list[str]] = {}
    for order in found.orders:
        result = order.result
        if not (order.finished and result) or result.state == ResultState.LANDED:
            continue
        order_id = order.heading.get("stated_id") or order.heading["id"]
        if result.state in (ResultState.STALE, ResultState.CLASHING):
            yield _text(f"{order_id} is {result.state}: {result.why}", "yellow")
        elif order.heading["status"] == Status.PARTIAL:
            by_word.setdefault("partial", []).append(order_id)
        else:
            by_word.setdefault(result.word, []).append(order_id)
    for word, order_ids in by_word.items():
        yield _text(f"{word.capitalize()}: {first_few(order_ids, _IDS_NAMED)}")
    if ResultState.READY in by_word:
        yield Text("To land what is ready, run: ticketd land")


def _footer(found: StatusBoard) -> Iterator[Text]:
    if not found.orders:
        yield Text('No orders yet. Run: ticketd new "TITLE"')
        return
    unfinished = [each for each in found.orders if not each.finished]
    waits = [wait for order in found.orders for wait in order.waits]
    finished = len(found.orders) - len(unfinished)
    yours = sum(wait.on == "user" for wait in waits)
    counts = (
        f"{len(unfinished)} unfinished, {finished} finished, {yours} waiting for you."
    )
    yield Text(counts, "dim" if unfinished else "")
    yield from _results(found)
    commands = [wait.command for wait in waits if _needs_a_supervisor(wait)]
    for command in dict.fromkeys(commands):
        yield _text(f"To go on, run: {command}")
