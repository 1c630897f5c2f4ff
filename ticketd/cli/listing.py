"""`list`. With a warm cache it loads neither the parsers nor the model."""

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.ops.reading import listing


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
    found, warnings = listing.list_orders(current_home(), status)
    output.warn(warnings)
    if as_json:
        return output.json(found)
    if not found:
        return output.say(
            f"No order is {status}."
            if status
            else 'No orders yet. Run: ticketd new "TITLE"'
        )
    ids = [each.get("stated_id", each["id"]) for each in found]
    width = max(map(len, ids))
    lines = (
        f"{order_id:{width}}  {each['status'] or '?':11} "
        f" {' '.join((each['title'] or '').split())}"
        + (f"  ({each['open_questions']} open)" if each["open_questions"] else "")
        for order_id, each in zip(ids, found, strict=True)
    )
    return output.say("\n".join(lines))
