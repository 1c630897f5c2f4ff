"""`status`."""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, directory, json_option
from ticketd.ops.home import Home, Listing
from ticketd.ops.reading.everywhere import Everywhere
from ticketd.ops.reading.status import Board, Wait, board
from ticketd.protocol.text import printable, summary

if TYPE_CHECKING:
    from rich.console import RenderableType

_COLOURS = {"user": "magenta", "tower": "yellow", "worker": "cyan"}
_NAMES = {"user": "you", "tower": "Tower", "worker": "worker"}
_URGENT_SECONDS = 300
_PIPE_WIDTH = 160
_ALL_SECONDS = 2


@click.command()
@click.option("--watch", is_flag=True, help="Keep it up to date, until Ctrl-C.")
@click.option("--all", "everywhere", is_flag=True, help="In all your repositories.")
@json_option
def status(watch: bool, everywhere: bool, as_json: bool) -> None:
    """Show who waits for whom, for how long, and the time left.

    \b
    Example:
      ticketd status --watch
    """
    if everywhere:
        return _of_all(watch, as_json)
    home = current_home()
    if watch and sys.stdout.isatty() and not as_json:
        return _live(home)
    shown = None
    for found in _boards(home) if watch else [board(home)]:
        if found != shown:
            _print(shown := found, home.now(), as_json, watch)
    return None


def _of_all(watch: bool, as_json: bool) -> None:
    everywhere = Everywhere(directory())
    redraws = watch and sys.stdout.isatty() and not as_json
    shown = None
    while True:
        boards, warnings = everywhere.boards()
        latest = [(home.root, found) for home, found in boards], warnings
        if redraws:
            click.clear()
        if redraws or latest != shown:
            output.warn(warnings)
            _print_all(boards, as_json, one_line=watch)
        if not watch:
            return
        shown = latest
        time.sleep(_ALL_SECONDS)


def _print_all(boards: list[tuple[Home, Board]], as_json: bool, one_line: bool) -> None:
    if as_json:
        entries = [
            {"repository": str(home.root), **each.to_json(home.now())}
            for home, found in boards
            for each in found.orders
        ]
        output.json(entries, one_line)
        return
    with_orders = [(home, found) for home, found in boards if found.orders]
    for home, found in with_orders:
        output.say(str(home.root), bold=True, underline=True)
        _print(replace(found, warnings=[]), home.now(), as_json, one_line)
        output.say()
    if not with_orders:
        output.say("No repository has orders. One is listed after init, run or work.")


def _boards(home: Home) -> Iterator[Board]:
    listing = Listing(home)
    while True:
        started = time.monotonic()
        yield board(home.refreshed(), listing)
        time.sleep(max(1, 10 * (time.monotonic() - started)))


def _print(found: Board, now: datetime, as_json: bool, one_line: bool) -> None:
    output.warn(found.warnings)
    if as_json:
        return output.json([each.to_json(now) for each in found.orders], one_line)
    from rich.console import Console

    return Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(
        _drawn(found, now)
    )


def _live(home: Home) -> None:
    from rich.console import Group
    from rich.live import Live
    from rich.text import Text

    with Live(auto_refresh=False) as live:
        for found in _boards(home):
            warnings = [
                Text(f"warning: {printable(each)}", "yellow") for each in found.warnings
            ]
            live.update(Group(*warnings, _drawn(found, home.now())), refresh=True)


def _drawn(found: Board, now: datetime) -> "RenderableType":
    """Every cell is a `Text`, as rich would read markup in a string."""
    from rich.console import Group
    from rich.table import Table
    from rich.text import Text

    if not found.orders:
        return Text('No orders yet. Run: ticketd new "TITLE"')
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name in ("Order", "Who waits", "For", "Left"):
        table.add_column(
            name, no_wrap=True, justify="right" if name in ("For", "Left") else "left"
        )
    table.add_column("About", overflow="fold")
    unfinished = [each for each in found.orders if not each.finished]
    for order in unfinished:
        heading = order.heading
        state = printable(summary(heading["status"] or "no status", 12))
        title = Text(printable(summary(heading["title"] or "")), "bold")
        table.add_row(
            Text(heading.get("stated_id") or heading["id"], "bold"),
            Text(state, "red" if state == "BLOCKED" else ""),
            "",
            "",
            title,
        )
        for wait in order.waits:
            table.add_row(
                *(Text(printable(text), style) for text, style in _cells(wait, now))
            )
    yours = sum(wait.on == "user" for order in unfinished for wait in order.waits)
    counts = (
        f"{len(unfinished)} unfinished, {len(found.orders) - len(unfinished)} finished,"
        f" {yours} waiting for you."
    )
    return Group(table, Text(), Text(counts, "dim")) if unfinished else Text(counts)


def _cells(wait: Wait, now: datetime) -> list[tuple[str, str]]:
    waited, left = wait.waited(now), wait.left(now)
    return [
        (f"  {wait.ref or ''}", ""),
        (f"{wait.who} → {_NAMES[wait.on]}", _COLOURS[wait.on]),
        ("" if waited is None else output.span(waited), ""),
        (
            "" if left is None else output.span(left) if left else "overdue",
            "red" * ((left or 0) < _URGENT_SECONDS),
        ),
        (" · ".join([summary(wait.text), *wait.notes]), "red" * wait.lapsed),
    ]
