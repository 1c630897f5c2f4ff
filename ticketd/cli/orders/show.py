"""`show`."""

import click

from ticketd.cli import cards, output
from ticketd.cli.arguments import current_home, directory, json_option
from ticketd.errors import bad_input
from ticketd.ops.reading import any_file, inbox
from ticketd.ops.reading.show import text_of_order, text_of_path
from ticketd.protocol import messages, names, views
from ticketd.protocol.model import Order


@click.command()
@click.argument("target", metavar="ID|PATH")
@click.argument("ref", metavar="[Q-n]", required=False)
@click.option(
    "--cap",
    metavar="N",
    type=int,
    help="Divide the options into pages, for a host that shows N at a time.",
)
@click.option("--text", "with_text", is_flag=True, help="Print the order's Markdown.")
@json_option
def show(
    target: str, ref: str | None, cap: int | None, with_text: bool, as_json: bool
) -> None:
    """Show an order and its questions, or one question.

    \b
    Examples:
      ticketd show T0007 --text
      ticketd show T0007 Q-2 --cap 4 --json
    """
    if ref and with_text:
        raise bad_input("--text is for a whole order.", f"Leave out {ref}.")
    if names.is_id(target):
        home = current_home()
        file, order, warnings = inbox.read_order(home, target)
        view = file.view(order)
        output.warn(warnings)
        if file.checkout.root == home.root:
            place = file.relative
        else:
            place = str(file.path)
        if with_text:
            view["text"] = text_of_order(file)
    else:
        order, view = any_file.read_path(directory() / target)
        place = target
        if with_text:
            view["text"] = text_of_path(directory() / target)
    if ref is not None:
        _show_question(order, names.parse_ref(ref), cap, as_json)
    elif cap is not None:
        hint = f"Run: ticketd show {order.id} Q-n --cap {cap}"
        raise bad_input("--cap needs a question.", hint)
    elif as_json:
        output.json(view)
    elif with_text:
        output.say(view["text"].rstrip("\n"))
    else:
        _show_order(order, place)


def _show_question(order: Order, number: int, cap: int | None, as_json: bool) -> None:
    question = order.question(number)
    view = {**views.order_name(order.id), **views.question(question)}
    if cap is not None:
        view["pages"] = views.pages(question.asked, cap)
    if as_json:
        output.json(view)
        return
    cards.question(order, question)
    for position, page in enumerate(view.get("pages", []), 1):
        letters = [each["letter"] for each in page["options"]]
        if page["more"]:
            letters.append("more…")
        output.say(f"  Page {position}: {', '.join(letters)}")


def _show_order(order: Order, place: str) -> None:
    output.say(f"{order.id}  {' '.join((order.title or '').split())}", bold=True)
    facts = [order.written_status or "no status"]
    if order.renew_count:
        facts.append(f"renewed {order.renew_count}×")
    if order.depends_on:
        facts.append(f"after {', '.join(order.depends_on)}")
    output.say(" · ".join([*facts, place]))
    for question in order.questions:
        output.say()
        notes = []
        if question.undelivered:
            notes = ["not delivered yet"]
        cards.question(order, question, notes)
    if order.chains:
        output.say()
        cards.chains(order)
    if said := messages.for_worker(order):
        output.say()
        cards.messages(order, said)
    if order.report:
        output.say()
        output.say("Report:", bold=True)
        for line in order.report.text.split("\n"):
            output.say(f"  {line}".rstrip())
