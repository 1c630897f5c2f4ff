"""`list`. With a warm cache it loads neither the parsers nor the model."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.ops.reading import listing
from ticketd.overview import lookups

T = TypeVar("T")


@click.command("list")
@click.option(
    "--status",
    metavar="S",
    help="Only orders with this status, such as PENDING or BLOCKED.",
)
@json_option
def list_orders(status: str | None, as_json: bool) -> None:
    """List the active orders.

    \b
    Example:
      ticketd list --status BLOCKED
    """
    home = current_home()
    found, warnings = listing.list_orders(home, status, _with_progress_bar)
    output.warn(warnings)
    results = lookups.results_with_a_branch(home)
    if as_json:
        views = {order_id: each.to_json() for order_id, each in results.items()}
        output.json([each | {"result": views.get(_id(each))} for each in found])
    elif found:
        width = max(len(_id(heading)) for heading in found)
        words = {order_id: each.word for order_id, each in results.items()}
        lines = (_line(each, width, words.get(_id(each))) for each in found)
        output.say("\n".join(lines))
    elif status:
        output.say(f"No order is {status}.")
    else:
        output.say('No orders yet. Run: ticketd new "TITLE"')


def _with_progress_bar(steps: Iterable[T], total: int, label: str) -> Iterator[T]:
    if not sys.stderr.isatty():
        yield from steps
        return
    with click.progressbar(steps, total, label, file=sys.stderr) as bar:
        yield from bar


def _id(heading: dict[str, Any]) -> str:
    return str(heading.get("stated_id", heading["id"]))


def _line(heading: dict[str, Any], id_width: int, result: str | None) -> str:
    title = " ".join((heading["title"] or "").split())
    line = f"{_id(heading):{id_width}}  {heading['status'] or '?':11}  {title}"
    if heading["open_questions"]:
        line += f"  ({heading['open_questions']} open)"
    if result:
        line += f"  ({result})"
    return line
