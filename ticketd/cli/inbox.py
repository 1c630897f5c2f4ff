"""`inbox` and `watch`."""

import sys
from datetime import datetime

import click

from ticketd.cli import cards, output
from ticketd.cli.arguments import current_home, for_option, json_option, on_terminal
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
    "--list", "only_list", is_flag=True, help="Only print them, even on a terminal."
)
@json_option
def inbox(
    to: str | None,
    and_wait: bool,
    seconds: float | None,
    only_list: bool,
    as_json: bool,
) -> int:
    """Show the questions that wait. On a terminal, answer them by key.

    \b
    Example:
      ticketd inbox --to tower --wait --for 100 --json
    """
    home = current_home()
    waits = and_wait or seconds is not None
    found = (
        reading.wait_for_inbox(home, to, seconds) if waits else reading.inbox(home, to)
    )
    output.warn(found.warnings)
    if as_json:
        output.json([each.to_json() for each in found.pending])
    elif not found.pending:
        output.say("No question is waiting.")
    # Some hosts give an agent's commands a terminal, and nobody would press a key there.
    elif (
        on_terminal()
        and sys.stdout.isatty()
        and not only_list
        and home.role not in ("tower", "worker")
    ):
        from ticketd.cli import answering

        answering.run(home, to, lambda each: card(each, home.now()))
    else:
        for each in found.pending:
            card(each, home.now())
            output.say()
        first = found.pending[0]
        by = "user" if first.question.user_only else "WHO"
        output.say(
            f"To answer, run: ticketd answer {first.order.id} {first.question.ref}"
            f" LETTER --by {by}",
            dim=True,
        )
    return 4 if waits and not found.pending else 0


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
