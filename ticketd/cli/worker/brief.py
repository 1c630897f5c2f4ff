"""`brief` and `report`: a worker's order, without access to its file."""

import sys

import click

from ticketd.cli import output
from ticketd.cli.arguments import (
    current_home,
    file_option,
    id_argument,
    json_option,
    read_text,
)
from ticketd.ops.asking import brief as briefing
from ticketd.ops.asking import report as reporting


@click.command()
@id_argument
@json_option
def brief(order_id: str, as_json: bool) -> None:
    """Print all that a worker needs to start or go on.

    That is the order, its answers and messages, and how to ask and finish. Receipts
    are logged for them, unless it is the Tower or a person at a terminal who reads.

    \b
    Example:
      ticketd brief T0007
    """
    home = current_home()
    given = briefing.prepare(home, order_id)
    if as_json:
        output.json(given.to_json())
    else:
        output.say(given.text.rstrip("\n"))
        output.warn(given.warnings)
    if home.role == "worker" or not sys.stdout.isatty():
        output.warn(briefing.confirm(home, given))


@click.command()
@id_argument
@file_option
@json_option
def report(order_id: str, source: str | None, as_json: bool) -> None:
    """Set an order's report. It replaces any earlier one.

    \b
    Example:
      echo "Added the CSV export; the tests pass" | ticketd report T0007
    """
    home = current_home()
    text = read_text(source, "Report", required=True)
    done = reporting.report(home, order_id, text)
    if as_json:
        output.json(done.to_json())
        return
    output.say(f"The report of {done.order.id} is committed.")
    output.warn(done.warnings)
