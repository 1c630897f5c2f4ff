"""`status`."""

import sys
from collections.abc import Iterator
from datetime import datetime

import click
from msgspec.structs import replace

from ticketd.cli import output
from ticketd.cli.arguments import all_option, current_home, directory, json_option
from ticketd.ops.home import Home, Listing
from ticketd.ops.watcher import Deadline, changes
from ticketd.overview.everywhere import Everywhere
from ticketd.overview.status import StatusBoard, board

_IDLE_SHARE = 10  # A watch rests this many times as long as a look takes.


@click.command()
@click.option("--watch", is_flag=True, help="Keep it up to date, until Ctrl-C.")
@all_option
@json_option
def status(watch: bool, everywhere: bool, as_json: bool) -> None:
    """Show where each order's worker is, and who waits for whom.

    \b
    Example:
      ticketd status --watch
    """
    if everywhere:
        _of_all(watch, as_json)
        return
    home = current_home()
    if not watch:
        _print(board(home), home.now(), as_json, one_line=False)
    elif sys.stdout.isatty() and not as_json:
        _redraw(home)
    else:
        _print_changes(home, as_json)


def _of_all(watch: bool, as_json: bool) -> None:
    everywhere = Everywhere(directory())
    redraws = watch and sys.stdout.isatty() and not as_json
    shown = None
    for _ in changes(None, Deadline(None), _IDLE_SHARE):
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


def _print_all(
    boards: list[tuple[Home, StatusBoard]], as_json: bool, one_line: bool
) -> None:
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


def _boards(home: Home) -> Iterator[StatusBoard]:
    listing = Listing(home)
    for _ in changes(home, Deadline(None), _IDLE_SHARE):
        yield board(home.refreshed(), listing)


def _print_changes(home: Home, as_json: bool) -> None:
    shown = None
    for found in _boards(home):
        if found != shown:
            _print(found, home.now(), as_json, one_line=True)
        shown = found


def _print(found: StatusBoard, now: datetime, as_json: bool, one_line: bool) -> None:
    output.warn(found.warnings)
    if as_json:
        output.json([each.to_json(now) for each in found.orders], one_line)
        return
    from ticketd.cli.orders import status_view  # rich takes long to load.

    status_view.show(found, now)


def _redraw(home: Home) -> None:
    from ticketd.cli.orders import status_view

    status_view.keep_showing(_boards(home), home.now)
