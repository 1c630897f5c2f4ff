"""`watch`."""

import click

from ticketd.cli import output
from ticketd.cli.arguments import (
    current_home,
)
from ticketd.ops.reading import watch as watching


@click.command()
@click.argument("order_id", metavar="[ID]", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object a line.")
def watch(order_id: str | None, as_json: bool) -> None:
    """Print a line per notification. With an ID, a line per revision, for its worker.

    \b
    Example:
      ticketd watch
    """

    def show(event: dict[str, object]) -> None:
        if as_json:
            output.json(event, one_line=True)
        else:
            output.say(str(event["text"]))

    if order_id:
        watching.for_a_worker(current_home(), order_id, show)
    else:
        watching.for_the_tower(current_home(), show)
