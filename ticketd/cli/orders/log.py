"""`log`."""

from datetime import datetime

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.ops.reading import log as reading
from ticketd.ops.reading.log_events import Event
from ticketd.protocol.model import By
from ticketd.protocol.text import aware, summary


@click.command()
@click.argument("order_id", metavar="[ID]", required=False)
@click.option(
    "--by",
    type=click.Choice([each.value for each in By], case_sensitive=False),
    help="Only this party's decisions.",
)
@click.option(
    "--since",
    metavar="TIME",
    help="Only from then on: 2026-03-02, 2026-03-02T09:00, 2h, yesterday.",
)
@click.option(
    "--messages",
    is_flag=True,
    help="Also messages and Renew instructions, and when the worker got them.",
)
@json_option
def log(
    order_id: str | None,
    by: str | None,
    since: str | None,
    messages: bool,
    as_json: bool,
) -> None:
    """Show who asked and answered what, when, and in which commit.

    \b
    Example:
      ticketd log T0007 --messages
      ticketd log --by tower --since yesterday
    """
    home = current_home()
    party = By(by) if by else None
    start = None if since is None else reading.parse_since(since, home.now())
    events = reading.log(home, order_id, party, start, messages)
    if as_json:
        output.json([each.to_json() for each in events])
    elif events:
        _print(events, home.now())
    elif by or since:
        output.say("Nothing matches.")
    elif messages:
        output.say("No question has been asked, and no message sent.")
    else:
        output.say("No question has been asked.")


def _print(events: list[Event], now: datetime) -> None:
    rows = [_cells(each, now) for each in events]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    asked = {(each.order, each.ref) for each in events if each.event == "asked"}
    for row, event in zip(rows, events, strict=True):
        lead = "  ".join(map(str.ljust, row, widths))
        words = _words(event)
        # A decision means little without its question, which a filter may leave out.
        if event.question is not None and (event.order, event.ref) not in asked:
            words = f"{summary(event.question)} → {words}"
        is_receipt = event.event in ("received", "delivered")
        output.say(f"{lead}  {words}".rstrip(), dim=is_receipt)


def _cells(event: Event, now: datetime) -> list[str]:
    time = ""
    if event.at:
        time = f"{aware(event.at, now).astimezone():%Y-%m-%d %H:%M}"
    commit = event.commit[:7] if event.commit else "uncommitted"
    what = event.event
    if event.answer and event.answer.revision > 1:
        what += f" #{event.answer.revision}"
    if event.event == "delivered":
        what += f" to {event.by}"
    elif event.by:
        what += f" by {event.by}"
    if event.answer and event.answer.relayed:
        what += ", relayed"
    return [time, commit, f"{event.order} {event.ref}", what]


def _words(event: Event) -> str:
    choices = event.answer.choices if event.answer else ()
    return " ".join([*(f"[{letter}]" for letter in choices), *event.text.split()])
