"""`digest`."""

import shutil
import sys
from collections.abc import Callable
from datetime import datetime
from functools import partial

import click

from ticketd.cli import output
from ticketd.cli.arguments import all_option, current_home, directory, json_option
from ticketd.cli.orders import digest_view
from ticketd.ops import repositories
from ticketd.ops.home import Home, system_clock
from ticketd.ops.reading.log import parse_since
from ticketd.overview import digest as digests
from ticketd.overview.digest import Digest
from ticketd.protocol.runs import spending
from ticketd.protocol.views import Json

_PIPE_WIDTH = 100
_WIDTHS = 60, 140
_LISTS = ("orders", "waiting", "stalled", "decided", "left", "proposed")


@click.command()
@click.option(
    "--since",
    metavar="TIME",
    help="From then on: 22:00, 8h, yesterday, 2026-03-02T09:00."
    " [default: when the latest `work` began, else 12 hours ago]",
)
@all_option
@json_option
def digest(since: str | None, everywhere: bool, as_json: bool) -> None:
    """Show what happened while you were away, the most urgent first.

    What waits for you, what has stalled or failed, what was decided for you, and what
    is finished. It is read from the orders, with no model.

    \b
    Example:
      ticketd digest
      ticketd digest --all --since 22:00
    """
    now = system_clock().replace(microsecond=0)
    start = None if since is None else parse_since(since, now)
    if everywhere:
        _of_all(start, as_json)
    else:
        show(digests.digest(current_home(), start), as_json)


def show(found: Digest, as_json: bool) -> None:
    output.warn(found.warnings)
    if as_json:
        output.json(found.to_json())
        return
    lines = digest_view.lines(found, _width(), hint=str)
    if _scrolls_away(lines):
        lines = digest_view.upside_down(found, _width(), hint=str)
    click.echo("\n".join(lines))


def _scrolls_away(lines: list[str]) -> bool:
    """The next prompt takes a row too."""
    return sys.stdout.isatty() and len(lines) >= shutil.get_terminal_size().lines


def _width() -> int:
    if not sys.stdout.isatty():
        return _PIPE_WIDTH
    narrowest, widest = _WIDTHS
    return min(max(shutil.get_terminal_size().columns, narrowest), widest)


def _of_all(since: datetime | None, as_json: bool) -> None:
    look = partial(digests.digest, since=since)
    found, warnings = repositories.gather(directory(), look)
    for home, each in found:
        warnings += repositories.warnings_of(home, each.warnings)
    output.warn(warnings)
    found.sort(key=lambda pair: (not pair[1].waiting, not pair[1].stalled))
    if as_json:
        output.json(_united(found))
        return
    with_news = [(home, each) for home, each in found if not each.is_empty]
    lines = _one_after_another(with_news, digest_view.lines)
    if _scrolls_away(lines):
        lines = _one_after_another(with_news[::-1], digest_view.upside_down)
    if lines:
        click.echo("\n".join(lines))
    else:
        output.say("Nothing has happened in any repository, and nothing waits.")


def _one_after_another(
    found: list[tuple[Home, Digest]], view: Callable[..., list[str]]
) -> list[str]:
    lines = []
    for home, each in found:
        name = output.styled(str(home.root), bold=True, underline=True)
        hint = partial(repositories.hint_for, home.root)
        lines += [name, *view(each, _width(), hint), ""]
    return lines


def _united(found: list[tuple[Home, Digest]]) -> Json:
    """One digest, in which each entry names its repository."""
    united: Json = {name: [] for name in _LISTS}
    for home, each in found:
        whole = each.to_json()
        for name in _LISTS:
            united[name] += [_for_anywhere(home, entry) for entry in whole[name]]
    earliest = min((each.since for _, each in found), default=None)
    return {
        "since": earliest and earliest.isoformat(timespec="seconds"),
        **spending.total(each.spent for _, each in found).to_json(),
        **united,
    }


def _for_anywhere(home: Home, entry: Json) -> Json:
    if entry.get("command"):
        entry["command"] = repositories.hint_for(home.root, entry["command"])
    return {"repository": str(home.root), **entry}
