"""The commands that decide on a question: `answer`, `revise` and `escalate`."""

import re
from collections.abc import Callable
from functools import partial

import click
from msgspec.structs import replace

from ticketd.cli import cards, output
from ticketd.cli.arguments import (
    by_option,
    current_home,
    file_option,
    id_argument,
    json_option,
    on_terminal,
    read_text,
    ref_argument,
)
from ticketd.cli.tower import rulings
from ticketd.errors import Refused, bad_input
from ticketd.ops import roles
from ticketd.ops.answering import decide
from ticketd.ops.home import Home
from ticketd.protocol import names
from ticketd.protocol.model import USER_KINDS, By, Kind, State
from ticketd.protocol.moves.decisions import Decision, command_to

letters_argument = click.argument("letters", metavar="[LETTER]...", nargs=-1)
always_option = click.option(
    "--always", is_flag=True, help="Also make it a ruling, which holds for every order."
)


def _decision(
    home: Home, action: str, words: tuple[str, ...], by: str | None, source: str | None
) -> Decision:
    decider = roles.decider(home, action, by, on_terminal())
    letters = [
        letter
        for word in words
        for letter in re.split(r"[,，]", word.strip("[]"))
        if letter
    ]
    if not all(re.fullmatch("[A-Za-z]{1,2}", letter) for letter in letters):
        raise bad_input(
            "Only option letters go on the command line.",
            "Send text on stdin, or with --file.",
        )
    required = not letters or decider == By.TOWER
    if not letters:
        prompt = "Decision"
    elif required:
        prompt = "Reason"
    else:
        prompt = "Reason (optional)"
    return decide.decision(home, letters, read_text(source, prompt, required), decider)


@click.command()
@id_argument
@ref_argument
@letters_argument
@by_option
@always_option
@file_option
@json_option
def answer(
    order_id: str,
    ref: str,
    letters: tuple[str, ...],
    by: str | None,
    always: bool,
    source: str | None,
    as_json: bool,
) -> None:
    """Answer a question. The first answer wins.

    With a letter, the text is the reason; the Tower must give one.
    Without, the text is the decision.

    \b
    Example:
      echo "The ledger rounds half up" | ticketd answer T0007 Q-1 A --by tower
    """
    home, number = current_home(), names.parse_ref(ref)
    decision = replace(_decision(home, "answer", letters, by, source), always=always)
    report(decide.answer(home, order_id, {number: decision}), as_json)


@click.command()
@id_argument
@ref_argument
@letters_argument
@by_option
@always_option
@click.option(
    "--from",
    "seen",
    metavar="REVISION",
    type=int,
    help="Refuse unless this is still the latest revision.",
)
@click.option(
    "--reopen", is_flag=True, help="If the order is finished, send it back with this."
)
@file_option
@json_option
def revise(
    order_id: str,
    ref: str,
    letters: tuple[str, ...],
    by: str | None,
    always: bool,
    seen: int | None,
    reopen: bool,
    source: str | None,
    as_json: bool,
) -> None:
    """Change an answer. The worker is sure to hear of it.

    A finished order has no worker, so it has to be reopened. A terminal offers that.

    \b
    Example:
      echo "Finance wants truncation" | ticketd revise T0007 Q-1 B --by user --from 1
    """
    home, number = current_home(), names.parse_ref(ref)
    decision = _decision(home, "revise an answer", letters, by, source)
    decision = replace(decision, always=always)
    change = partial(decide.revise, home, order_id, number, decision, seen)
    try:
        done = change(reopen=reopen)
    except Refused as refusal:
        if refusal.code != "order-finished" or as_json or not on_terminal():
            raise
        output.say(refusal.message)
        if not click.confirm("Reopen it with this change?"):
            raise
        done = change(reopen=True)
    report(done, as_json)


@click.command()
@id_argument
@ref_argument
@click.option(
    "--kind",
    required=True,
    type=click.Choice([each.value for each in USER_KINDS], case_sensitive=False),
    help="Why it is the user's.",
)
@file_option
@json_option
def escalate(
    order_id: str, ref: str, kind: str, source: str | None, as_json: bool
) -> None:
    """Pass a question to the user. The text, if any, says why.

    \b
    Example:
      echo "This adds a table" | ticketd escalate T0007 Q-2 --kind scope
    """
    home, number = current_home(), names.parse_ref(ref)
    reason = read_text(source, "Reason (optional)", required=False)
    report(decide.escalate(home, order_id, number, Kind(kind), reason), as_json)


def report(done: decide.Decided, as_json: bool) -> None:
    if as_json:
        output.json(done.to_json())
        return
    order = done.order
    for question in done.questions:
        escalated = question.state == State.ESCALATED
        if escalated:
            click.echo(cards.paused(order))
        cards.question(order, question, brief=not escalated)
        if escalated:
            command = command_to("answer", order, question, By.USER)
            output.say(f"When the user has decided, run: {command}")
    for question in done.next_steps:
        output.say()
        cards.question(order, question)
    report_consequences(done)


def report_consequences(done: decide.Decided, hint: Callable[[str], str] = str) -> None:
    """`hint` makes a command work where the user is."""
    if done.questions[0].asked.step and not done.next_steps:
        cards.chains(done.order, hint)
    for ruling in done.rulings:
        rulings.announce(ruling)
    if done.reopened:
        output.say(hint(done.reopened))
    if done.renewable:
        command = hint(done.renew_command)
        output.say(f"Nothing holds {done.order.id} up now. Run: {command}")
    output.warn(map(hint, done.warnings))
