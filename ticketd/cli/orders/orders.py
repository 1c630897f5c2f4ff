"""`new`, and how a change of status is reported."""

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, file_option_for, json_option, read_text
from ticketd.cli.completion import order_ids
from ticketd.errors import bad_input
from ticketd.ops import orders
from ticketd.protocol.text import is_blank


@click.command()
@click.argument("title")
@file_option_for("The order's text, in Markdown. - is stdin.", "BODY")
@click.option(
    "--timeout",
    metavar="MIN",
    type=int,
    help="How long its worker waits for an answer: 0 to 120 minutes.",
)
@click.option(
    "--after",
    metavar="ID",
    multiple=True,
    shell_complete=order_ids,
    help="An order that must be DONE first. May be repeated.",
)
@json_option
def new(
    title: str,
    source: str | None,
    timeout: int | None,
    after: tuple[str, ...],
    as_json: bool,
) -> None:
    """Commit a new order, and print its ID.

    If the file has frontmatter, that is merged into the order's. A worker's order is
    only PROPOSED, until the user approves it.

    \b
    Example:
      ticketd new "Export invoices" --file brief.md
    """
    from ticketd.install import placing  # The users of `report` do without it.

    home = current_home()
    body = ""
    if source:
        body = read_text(source, "Body", required=True)
        if is_blank(body):
            where = "stdin" if source == "-" else source
            hint = "Write the task there. For a title alone, leave --file out."
            raise bad_input(f"{where} is empty.", hint)
    done = orders.new(home, title, body, timeout, after)
    if as_json:
        return output.json(done.to_json())
    output.warn(done.warnings)
    mention = placing.take_advice(home)
    if done.order.status == "PROPOSED":
        mention = "It is PROPOSED, and runs only once the user approves it."
    if mention:
        click.echo(output.styled(mention, dim=True), err=True)
    return output.say(done.order.id)


def report(done: orders.Done, as_json: bool, advice: str = "") -> None:
    if as_json:
        output.json(done.to_json())
    else:
        output.say(f"{done.order.id} is {done.order.status}. {advice}".strip())
        output.warn(done.warnings)
