"""`inbox` and `watch`."""

import sys
from datetime import datetime

import click

from ticketd.cli import cards, output
from ticketd.cli.arguments import current_home, for_option, json_option, on_terminal
from ticketd.ops.home import Home
from ticketd.ops.reading import inbox as reading
from ticketd.protocol import text, views
from ticketd.protocol.model import Status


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
@json_option
def inbox(
    to: str | None,
    and_wait: bool,
    seconds: float | None,
    with_events: bool,
    only_list: bool,
    as_json: bool,
) -> int:
    """Show the questions that wait. On a terminal, answer them by key.

    \b
    Example:
      ticketd inbox --to tower --wait --events --for 100 --json
    """
    home = current_home()
    waits = and_wait or seconds is not None
    if waits or with_events:
        patience = seconds if waits else 0
        found = reading.wait_for_inbox(home, to, patience, with_events=with_events)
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
    return 4 if waits and not (found.pending or found.events) else 0


def _show(home: Home, to: str | None, found: reading.Inbox, only_list: bool) -> None:
    for event in found.events:
        output.say(event.text, bold=True)
    if not found.pending:
        output.say("No question is waiting.")
        return
    # Some hosts give an agent's commands a terminal, where nobody would press a key.
    is_agent = home.role in ("tower", "worker")
    if on_terminal() and sys.stdout.isatty() and not only_list and not is_agent:
        from ticketd.cli import answering

        answering.run(home, to, lambda each: card(each, home.now()))
        return
    for each in found.pending:
        card(each, home.now())
        output.say()
    first = found.pending[0]
    by = "user" if first.question.user_only else "WHO"
    command = f"ticketd answer {first.order.id} {first.question.ref} LETTER --by {by}"
    output.say(f"To answer, run: {command}", dim=True)


def card(each: reading.Pending, now: datetime) -> None:
    notes = [text.summary(each.order.title or "", 40)]
    if each.order.status == Status.BLOCKED:
        notes.append("order BLOCKED")
    elif each.due:
        notes.append(
            f"{output.span((each.due - now).total_seconds())} left"
            if each.due > now
            else "overdue"
        )
    if each.lapsed:
        notes.append("lease lapsed: nobody is waiting")
    if each.question.user_only:
        click.echo(cards.paused(each.order))
    cards.question(each.order, each.question, notes)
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
