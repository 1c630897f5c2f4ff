"""A worker's commands on its order: from `brief` and `start` to `finish`."""

import sys

import click

from ticketd.cli import cards, output
from ticketd.cli.arguments import (
    by_option,
    current_home,
    file_option,
    file_option_for,
    id_argument,
    json_option,
    read_text,
    ref_argument,
)
from ticketd.cli.orders.orders import report
from ticketd.cli.tower import deciding
from ticketd.ops import handover, orders
from ticketd.ops.answering import decide
from ticketd.ops.asking import brief as briefing
from ticketd.protocol import messages, names
from ticketd.protocol.model import Status


@click.command()
@id_argument
@json_option
def start(order_id: str, as_json: bool) -> None:
    """Set an order IN_PROGRESS. This also reopens a finished one.

    \b
    Example:
      ticketd start T0007
    """
    done = orders.start(current_home(), order_id)
    order = done.order
    said = messages.undelivered(order)
    advice = ""
    if order.awaits_answers:
        advice = f"For its answers, run: ticketd wait {order.id}"
    report(done, as_json, advice)
    if not as_json:
        cards.messages(order, said)


@click.command()
@id_argument
@click.option(
    "--status",
    default="DONE",
    show_default=True,
    type=click.Choice(
        [each.value for each in orders.FINISH_STATUSES], case_sensitive=False
    ),
)
@file_option_for("The report. - is stdin.")
@json_option
def finish(order_id: str, status: str, source: str | None, as_json: bool) -> None:
    """Set an order's final status, commit, and notify the Tower.

    \b
    Example:
      ticketd finish T0007 --status PARTIAL --file report.md
    """
    home = current_home()
    text = None
    if source:
        text = read_text(source, "Report", required=True)
    report(orders.finish(home, order_id, Status(status), text), as_json)


@click.command()
@id_argument
@ref_argument
@by_option
@file_option
@json_option
def withdraw(
    order_id: str, ref: str, by: str | None, source: str | None, as_json: bool
) -> None:
    """Take back a question. The text, if any, is the reason.

    The Tower and the user add --by. The Tower cannot withdraw the user's question.

    \b
    Example:
      echo "The style guide settles it" | ticketd withdraw T0007 Q-2
    """
    home, number = current_home(), names.parse_ref(ref)
    reason = read_text(source, "Reason (optional)", required=False)
    deciding.report(decide.withdraw(home, order_id, number, reason, by), as_json)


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
        output.warn(handover.confirm(home, given.shown))


@click.command("report")
@id_argument
@file_option
@json_option
def send_report(order_id: str, source: str | None, as_json: bool) -> None:
    """Set an order's report. It replaces any earlier one.

    \b
    Example:
      echo "Added the CSV export; the tests pass" | ticketd report T0007
    """
    home = current_home()
    text = read_text(source, "Report", required=True)
    done = orders.report(home, order_id, text)
    if as_json:
        output.json(done.to_json())
        return
    output.say(f"The report of {done.order.id} is committed.")
    output.warn(done.warnings)
