"""`inbox` and `watch`. What only waiting, answering or `--all` needs is loaded late."""

import sys
from collections.abc import Callable
from datetime import datetime

import click

from ticketd.cli import cards, output
from ticketd.cli.arguments import (
    all_option,
    current_home,
    directory,
    for_option,
    json_option,
    on_terminal,
)
from ticketd.errors import bad_input
from ticketd.ops.home import Home, Listing
from ticketd.ops.reading import inbox as reading
from ticketd.ops.reading.inbox import Waiting
from ticketd.protocol import text, views
from ticketd.protocol.model import Status

_RESTING_NAMED = 8
_CONFIRMING = "The same answer keeps that work. Another, or any reason, sends it back."


@click.command()
@click.option(
    "--to",
    type=click.Choice(["tower", "user"], case_sensitive=False),
    help="Only the questions that wait for them.",
)
@click.option(
    "--wait", "and_wait", is_flag=True, help="If there is none, wait for one."
)
@for_option
@click.option(
    "--events",
    "with_events",
    is_flag=True,
    help="Also list, once, each order that has finished or needs help.",
)
@click.option(
    "--list", "only_list", is_flag=True, help="Only print them, even on a terminal."
)
@all_option
@json_option
def inbox(
    to: str | None,
    and_wait: bool,
    seconds: float | None,
    with_events: bool,
    only_list: bool,
    everywhere: bool,
    as_json: bool,
) -> int:
    """Show the questions that wait. On a terminal, answer them by key.

    \b
    Example:
      ticketd inbox --to tower --wait --events --for 100 --json
    """
    waits = and_wait or seconds is not None
    patience = seconds if waits else 0
    if everywhere and with_events:
        raise bad_input("--events is for one repository's Tower, so it takes no --all.")
    if everywhere:
        any_waiting = _of_all(to, patience, only_list, as_json)
        return 4 if waits and not any_waiting else 0
    home = current_home()
    if waits or with_events:
        from ticketd.ops.reading.watch import wait_for_inbox

        found = wait_for_inbox(home, to, patience, with_events=with_events)
    else:
        found = reading.inbox(home, to)
    output.warn(found.warnings)
    questions = [each.to_json() for each in found.pending]
    if as_json and with_events:
        events = [each.to_json() for each in found.events]
        output.json({"questions": questions, "events": events})
    elif as_json:
        output.json(questions)
    else:
        _show(home, to, found, only_list)
    if waits and not (found.pending or found.events):
        return 4
    return 0


def _show(home: Home, to: str | None, found: reading.Inbox, only_list: bool) -> None:
    for event in found.events:
        output.say(event.text, bold=True)
    listing = Listing(home)

    def look() -> list[Waiting]:
        return [(home, each) for each in reading.inbox(home, to, listing).pending]

    pending = [(home, each) for each in found.pending]
    _go_through(pending, look, only_list, everywhere=False)


def _of_all(
    to: str | None, seconds: float | None, only_list: bool, as_json: bool
) -> bool:
    """Returns whether a question was waiting."""
    from ticketd.overview.everywhere import Everywhere

    everywhere = Everywhere(directory())
    found = everywhere.wait_for_inboxes(to, seconds)
    output.warn(found.warnings)

    def look() -> list[Waiting]:
        return everywhere.inboxes(to).pending

    if as_json:
        entries = [
            {"repository": str(home.root), **each.to_json()}
            for home, each in found.pending
        ]
        output.json(entries)
    else:
        _go_through(found.pending, look, only_list, everywhere=True)
    return bool(found.pending)


def _go_through(
    pending: list[Waiting],
    look: Callable[[], list[Waiting]],
    only_list: bool,
    everywhere: bool,
) -> None:
    if not pending:
        output.say("No question is waiting.")
        return

    def show(home: Home, each: reading.Pending) -> None:
        if everywhere:
            output.say(str(home.root), underline=True)
        card(each, home.now())

    def hint(home: Home, words: str) -> str:
        if everywhere:
            from ticketd.ops import repositories

            return repositories.hint_for(home.root, words)
        return words

    home, first = pending[0]
    # Some hosts give an agent's commands a terminal, where nobody would press a key.
    is_agent = home.role in ("tower", "worker")
    if on_terminal() and sys.stdout.isatty() and not only_list and not is_agent:
        from ticketd.cli.tower import answering

        answering.run(look, show, hint)
        return
    for waiting in pending:
        show(*waiting)
        output.say()
    by = "user" if first.question.user_only else "WHO"
    command = f"ticketd answer {first.order.id} {first.question.ref} LETTER --by {by}"
    output.say(f"To answer, run: {hint(home, command)}", dim=True)


def card(each: reading.Pending, now: datetime) -> None:
    notes = [text.summary(each.order.title or "", 40)]
    if each.order.status == Status.BLOCKED:
        notes.append("order BLOCKED")
    elif each.due:
        seconds_left = (each.due - now).total_seconds()
        if seconds_left > 0:
            notes.append(f"{output.span(seconds_left)} left")
        else:
            notes.append("overdue")
    if each.lapsed:
        notes.append("lease lapsed: nobody is waiting")
    if each.question.user_only and not each.question.assumed:
        click.echo(cards.paused(each.order))
    cards.question(each.order, each.question, notes)
    if each.resting:
        output.say(f"    Resting on it: {text.first_few(each.resting, _RESTING_NAMED)}")
        output.say(f"    {_CONFIRMING}", dim=True)
    for order_id, earlier in each.earlier:
        if earlier.answer:
            output.say(
                f"    Earlier, {order_id} {earlier.ref}:"
                f" {' '.join(views.sentence(earlier.answer).split())}",
                fg="cyan",
            )


@click.command()
@click.argument("order_id", metavar="[ID]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object a line.")
def watch(order_id: str | None, as_json: bool) -> None:
    """Print a line per notification. With an ID, a line per revision, for its worker.

    \b
    Example:
      ticketd watch
    """
    from ticketd.ops.reading import watch as watching

    def show(event: dict[str, object]) -> None:
        if as_json:
            output.json(event, one_line=True)
        else:
            output.say(str(event["text"]))

    if order_id:
        watching.for_a_worker(current_home(), order_id, show)
    else:
        watching.for_the_tower(current_home(), show)
