"""`show` and `log`: one order as it is, and how it came to be so."""

from datetime import datetime

import click

from ticketd.cli import cards, output
from ticketd.cli.arguments import current_home, directory, json_option
from ticketd.errors import bad_input
from ticketd.ops.reading import inbox
from ticketd.ops.reading import log as reading
from ticketd.ops.reading.log import LogLine
from ticketd.ops.reading.show import read_path, text_of_order, text_of_path
from ticketd.overview import lookups
from ticketd.protocol import messages, names, views
from ticketd.protocol.model import By, Order, Status
from ticketd.protocol.runs import results, reviews
from ticketd.protocol.runs.results import Result
from ticketd.protocol.text import aware, summary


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
        result = None if ref else lookups.result_of(home, order)
        output.warn(warnings)
        if file.checkout.root == home.root:
            place = file.relative
        else:
            place = str(file.path)
        # A proposal is shown to be read before it is approved.
        with_text |= order.status == Status.PROPOSED and not (ref or as_json)
        if with_text:
            view["text"] = text_of_order(file)
    else:
        order, view = read_path(directory() / target)
        place, result = target, None
        if with_text:
            view["text"] = text_of_path(directory() / target)
    if ref is not None:
        _show_question(order, names.parse_ref(ref), cap, as_json)
    elif cap is not None:
        hint = f"Run: ticketd show {order.id} Q-n --cap {cap}"
        raise bad_input("--cap needs a question.", hint)
    elif as_json:
        output.json(view | {"result": result.to_json() if result else None})
    elif with_text:
        output.say(view["text"].rstrip("\n"))
    else:
        _show_order(order, place, result)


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


def _show_order(order: Order, place: str, result: Result | None) -> None:
    output.say(f"{order.id}  {' '.join((order.title or '').split())}", bold=True)
    facts = [order.written_status or "no status"]
    if order.renew_count:
        facts.append(f"renewed {order.renew_count}×")
    if order.depends_on:
        facts.append(f"after {', '.join(order.depends_on)}")
    output.say(" · ".join([*facts, place]))
    if result:
        why = f": {result.why}" if result.why not in ("", result.word) else ""
        output.say(f"Result {result.commit[:9]}, {result.word}{why}")
        for warning in results.warnings(order):
            output.say(f"Warning: {warning}", fg="yellow")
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
        _show_text("Report:", order.report.text)
    if review := reviews.passed(order):
        _show_text("The reviewer has passed it:", review.text)


def _show_text(heading: str, text: str) -> None:
    output.say()
    output.say(heading if text else heading.rstrip(":"), bold=True)
    for line in text.splitlines():
        output.say(f"  {line}".rstrip())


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
        _print_events(events, home.now())
    elif by or since:
        output.say("Nothing matches.")
    elif messages:
        output.say("No question has been asked, and no message sent.")
    else:
        output.say("No question has been asked.")


def _print_events(events: list[LogLine], now: datetime) -> None:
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


def _cells(event: LogLine, now: datetime) -> list[str]:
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


def _words(event: LogLine) -> str:
    choices = event.answer.choices if event.answer else ()
    return " ".join([*(f"[{letter}]" for letter in choices), *event.text.split()])
