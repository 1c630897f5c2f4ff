"""`repair`."""

from collections.abc import Iterator

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.cli.completion import order_ids
from ticketd.ops import repair as repairing
from ticketd.protocol.merging import losses


@click.command()
@click.argument("order_id", metavar="[ID]", required=False, shell_complete=order_ids)
@click.option(
    "--dry-run", is_flag=True, help="Say what it would do, and write nothing."
)
@click.option(
    "--accept",
    is_flag=True,
    help="Put nothing back, and record that the loss was meant.",
)
@json_option
def repair(order_id: str | None, dry_run: bool, accept: bool, as_json: bool) -> None:
    """Put lost records back, and mend a damaged order.

    Records come back from the history, in one commit, and the worker's text stays.
    A draft with conflict markers, or one that hides a record, is set aside in _kept/.

    \b
    Examples:
      ticketd repair --dry-run
      ticketd repair T0007
      ticketd repair T0007 --accept    # after removing a secret from an answer
    """
    done = repairing.repair(current_home(), order_id, dry_run, accept)
    if as_json:
        output.json(done.to_json())
        return
    for line in _lines(done):
        output.say(line)
    output.warn(done.warnings)


def _lines(done: repairing.Repaired) -> Iterator[str]:
    if not done.orders and not done.warnings:
        yield "Nothing is lost or damaged."
    for each in done.orders:
        yield each.file.id
        if each.deleted:
            yield f"  Put back: the deleted file {each.file.relative}"
        if each.damage:
            yield f"  Damage: {each.damage}"
        if each.restored:
            yield f"  Put back: {losses.listed(each.restored)}"
        if each.keys:
            yield f"  Frontmatter put back: {', '.join(each.keys)}"
        if each.accepted:
            yield f"  Meant to go: {losses.listed(each.accepted)}"
        if each.kept:
            yield f"  The draft is kept in {each.kept}"
    if done.orders and done.dry_run:
        yield "This was a dry run: nothing was written."
