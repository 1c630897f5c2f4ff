"""`show`."""

import click

from ticketd.cli import cards, output
from ticketd.cli.arguments import current_home, directory, json_option
from ticketd.errors import bad_input
from ticketd.ops.reading import inbox
from ticketd.protocol import names, views


@click.command()
@click.argument("target", metavar="ID|PATH")
@click.argument("ref", metavar="[Q-n]", required=False)
@click.option(
    "--cap",
    metavar="N",
    type=int,
    help="Divide the options into pages, for a host that shows N at a time.",
)
@json_option
def show(target: str, ref: str | None, cap: int | None, as_json: bool) -> None:
    """Show an order and its questions, or one question.

    \b
    Examples:
      ticketd show T0007
      ticketd show T0007 Q-2 --cap 4 --json
    """
    if names.is_id(target):
        file, order, warnings = inbox.read_order(home := current_home(), target)
        view = file.view(order)
        output.warn(warnings)
        place = file.relative if file.checkout.root == home.root else file.path
    else:
        order, view = inbox.read_path(directory() / target)
        place = target
    if cap is not None and ref is None:
        raise bad_input(
            "--cap needs a question.", f"Run: ticketd show {order.id} Q-n --cap {cap}"
        )
    if ref is not None:
        question = order.question(names.parse_ref(ref))
        pages = {} if cap is None else {"pages": views.pages(question.asked, cap)}
        if as_json:
            return output.json(
                {**views.order_name(order.id), **views.question(question), **pages}
            )
        cards.question(order, question)
        for number, page in enumerate(pages.get("pages", []), 1):
            output.say(
                f"  Page {number}: "
                + ", ".join(
                    [each["letter"] for each in page["options"]]
                    + ["more…"] * page["more"]
                )
            )
        return None
    if as_json:
        return output.json(view)
    output.say(f"{order.id}  {' '.join((order.title or '').split())}", bold=True)
    renewed = f" · renewed {order.renew_count}×" if order.renew_count else ""
    output.say(f"{order.written_status or 'no status'}{renewed} · {place}")
    for question in order.questions:
        output.say()
        cards.question(order, question, ["not delivered yet"] * question.undelivered)
    if order.chains:
        output.say()
        cards.chains(order)
    return None
