"""The commands with which a worker asks and waits, and how their result is printed."""

import re
from datetime import timedelta

import click
from msgspec.structs import replace

from ticketd.cli import cards, output
from ticketd.cli.arguments import (
    amount,
    current_home,
    file_option,
    for_option,
    id_argument,
    json_option,
    on_terminal,
    read_text,
)
from ticketd.errors import bad_input
from ticketd.ops import handover
from ticketd.ops.asking import ask as asking
from ticketd.ops.asking import wait as waiting
from ticketd.ops.asking.result import AskResult, Outcome
from ticketd.ops.home import Home
from ticketd.ops.sessions import memory
from ticketd.protocol import inputs, names
from ticketd.protocol.model import Question
from ticketd.protocol.runs import supervision

EXIT_PENDING = 4
EXIT_BLOCKED = 5


def report(home: Home, result: AskResult, as_json: bool, waited: bool) -> int:
    if as_json:
        output.json(result.to_json())
    else:
        _print(home, result, waited)
    output.warn(handover.confirm(home, result.shown))
    if result.status == Outcome.BLOCKED:
        return EXIT_BLOCKED
    if waited and result.status == Outcome.PENDING:
        return EXIT_PENDING
    return 0


def _how_to_wait(home: Home, order_id: str) -> str:
    if home.role == "worker" and memory.has_hooks(home, order_id):
        return "You may end your turn: ticketd continues it when the answer comes."
    return f"Run: ticketd wait {order_id}"


def _why_changed(question: Question) -> str:
    if question.answer and question.answer.revision == 1 and question.assumed:
        return "ANSWERED: this replaces the assumption"
    return "REVISED since you received it"


def _print(home: Home, result: AskResult, waited: bool) -> None:
    order = result.order
    for each in result.revisions:
        cards.question(order, each, [_why_changed(each)], brief=True)
    for each in result.questions:
        shown_with_its_chain = each.asked.step and each.settled
        if each not in result.revisions and not shown_with_its_chain:
            cards.question(order, each, brief=each.settled or waited)
    cards.chains(order)
    cards.messages(order, result.messages)
    output.warn(result.warnings)
    if result.hint:
        output.say(result.hint)
    elif result.status == Outcome.PENDING:
        channel = f"Pending, on the {result.channel} channel."
        output.say(f"{channel} {_how_to_wait(home, order.id)}")
        if result.url:
            output.say(f"Answer page: {result.url}")
    elif result.status == Outcome.HELD and supervision.is_held(order):
        output.say(f"To hear when it goes on, run: ticketd wait {order.id} --past-hold")
    elif result.status == Outcome.BLOCKED:
        advice = "Stop working on it: the Tower answers and renews it."
        output.say(f"{order.id} is BLOCKED. {advice}", fg="red")
    elif not order.questions and not result.messages:
        output.say(f"{order.id} has no questions.")


wait_option = click.option(
    "--wait", "and_wait", is_flag=True, help="Then wait for the answers."
)


@click.command()
@id_argument
@file_option
@wait_option
@for_option
@click.option(
    "--timeout",
    metavar="MIN",
    type=amount(7 * 24 * 60),
    help="Minutes until the order is BLOCKED, in place of its own timeout.",
)
@json_option
def ask(
    order_id: str,
    source: str | None,
    and_wait: bool,
    seconds: float | None,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Write questions into an order, commit, and notify the Tower.

    It reads one JSON question, or an array of them. Only "question" is required. The
    other keys are options, recommended, why, impact, detail, blocking, multi, kind and
    key.

    \b
    Example:
      ticketd ask T0007 --wait <<'JSON'
      {"question": "Round half up, or truncate?", "options": ["Half up", "Truncate"],
       "recommended": "A", "why": "The ledger rounds half up"}
      JSON
    """
    home = current_home()
    if source is None and on_terminal():
        given: object = _prompt_question()
    else:
        given = inputs.load_json(read_text(source, "JSON", required=True))
    limit = None
    if timeout is not None:
        limit = timedelta(seconds=round(timeout * 60))
    asked = asking.ask(home, order_id, inputs.questions(given), limit)
    return _then_wait(home, asked, and_wait, seconds, as_json)


def _prompt_question() -> dict[str, object]:
    question = read_text(None, "Question", required=True)
    options: list[str] = []
    while True:
        prompt = f"Option {names.letter(len(options))} (Enter for no more)"
        option = read_text(None, prompt, required=False)
        if not option:
            return {"question": question, "options": options}
        options.append(option)


@click.command()
@id_argument
@json_option
def notify(order_id: str, as_json: bool) -> int:
    """Notify the Tower of questions written and committed by hand.

    \b
    Example:
      git commit --only workorders/T0007-invoice.md -m "T0007 Q-1"
      ticketd notify T0007
    """
    home = current_home()
    result = asking.hand_written(home, order_id)
    return report(home, result, as_json, waited=False)


@click.command()
@id_argument
@click.argument("refs", metavar="[Q-n]...", nargs=-1)
@for_option
@click.option("--past-hold", is_flag=True, help="Keep waiting while a chain is held.")
@json_option
def wait(
    order_id: str,
    refs: tuple[str, ...],
    seconds: float | None,
    past_hold: bool,
    as_json: bool,
) -> int:
    """Wait for answers, and log a receipt for each.

    A revision or a message ends the wait early. Exit code 0: settled. 4: still pending,
    so call again. 5: the order is BLOCKED, so stop working on it.

    \b
    Example:
      ticketd wait T0007 Q-1 --for 100
    """
    numbers = [names.parse_ref(ref) for ref in refs]
    home = current_home()
    result = waiting.wait(home, order_id, numbers, seconds, past_hold=past_hold)
    code = report(home, result, as_json, waited=True)
    still_held = (
        past_hold
        and result.status == Outcome.HELD
        and supervision.is_held(result.order)
    )
    if still_held:
        return EXIT_PENDING
    return code


@click.command()
@id_argument
@file_option
@wait_option
@for_option
@json_option
def split(
    order_id: str,
    source: str | None,
    and_wait: bool,
    seconds: float | None,
    as_json: bool,
) -> int:
    """Ask the user about five or more independent items, one at a time.

    It reads JSON: a "topic", a "question" and "items". An item has a key and a label,
    and may have detail, recommended (include, defer or cut), why, needs and conflicts.

    \b
    Example:
      ticketd split T0007 --file platforms.json --wait
    """
    home = current_home()
    draft = inputs.chain(inputs.load_json(read_text(source, "JSON", required=True)))
    asked = asking.split(home, order_id, draft)
    return _then_wait(home, asked, and_wait, seconds, as_json)


@click.command()
@id_argument
@click.argument("chain", metavar="D1")
@click.argument("items", metavar="[ITEM]...", nargs=-1)
@wait_option
@for_option
@json_option
def resume(
    order_id: str,
    chain: str,
    items: tuple[str, ...],
    and_wait: bool,
    seconds: float | None,
    as_json: bool,
) -> int:
    """Go on with a chain that the user has stopped.

    After Hold it goes on from that item, or from ITEM. After Narrow, the ITEMs are
    those to keep.

    \b
    Example:
      ticketd resume T0007 D1 E4
    """
    if not re.fullmatch(r"[Dd][0-9]{1,9}", chain):
        raise bad_input(f"{chain!r} is not a chain.", "A chain is named like D1.")
    home = current_home()
    asked = asking.resume(home, order_id, int(chain[1:]), items)
    return _then_wait(home, asked, and_wait, seconds, as_json)


def _then_wait(
    home: Home, result: AskResult, and_wait: bool, seconds: float | None, as_json: bool
) -> int:
    if not and_wait and seconds is None:
        return report(home, result, as_json, waited=False)
    if result.goes_on_waiting:
        # Whoever watches the pane must learn now, not later, that it is up to them.
        output.warn(result.warnings)
        if not as_json:
            asked = names.refs([each.number for each in result.questions])
            click.echo(
                f"Asked {result.order.id} {asked}. Waiting… {result.url or ''}".strip(),
                err=True,
            )
            result = replace(result, warnings=())
    result = waiting.after_asking(home, result, seconds)
    return report(home, result, as_json, waited=True)
