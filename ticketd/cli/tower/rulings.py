"""`rule`: the user's standing decisions."""

import re

import click

from ticketd.cli import output
from ticketd.cli.arguments import (
    by_option,
    current_home,
    file_option,
    json_option,
    read_text,
)
from ticketd.errors import TicketdError
from ticketd.ops.answering import rulings
from ticketd.ops.home import Home
from ticketd.protocol.model import By
from ticketd.protocol.rulings import Ruling


@click.group()
def rule() -> None:
    """Keep decisions that hold for every order.

    Every worker, Tower and reviewer is given them. `answer --always` makes one too.

    \b
    Example:
      echo "Never add a dependency." | ticketd rule add
    """


@rule.command()
@by_option
@file_option
@json_option
def add(by: str | None, source: str | None, as_json: bool) -> None:
    """Make a ruling. Workers that are running are told at once.

    \b
    Example:
      echo "Never add a dependency." | ticketd rule add
    """
    home, text = current_home(), read_text(source, "Ruling", required=True)
    report(rulings.add(home, text, By(by or By.USER)), as_json)


@rule.command()
@click.argument("number", metavar="N", type=int)
@by_option
@json_option
def remove(number: int, by: str | None, as_json: bool) -> None:
    """Remove a ruling. Its number is not used again.

    \b
    Example:
      ticketd rule remove 2
    """
    report(rulings.remove(current_home(), number, By(by or By.USER)), as_json)


@rule.command("list")
@json_option
def list_rulings(as_json: bool) -> None:
    """List the rulings that stand.

    \b
    Example:
      ticketd rule list
    """
    found, warnings = rulings.listed(current_home())
    output.warn(warnings)
    if as_json:
        output.json([each.to_json() for each in found])
    else:
        show(found)


def show(found: list[Ruling]) -> None:
    if not found:
        output.say("No rulings.")
    for each in found:
        output.say(each.spelled_out())
        day = f"{each.at:%Y-%m-%d}" if each.at else None
        if made := ", ".join(filter(None, [each.name, day, each.origin])):
            output.say(f"  ({made})", dim=True)


def report(done: rulings.Ruled, as_json: bool = False) -> None:
    if as_json:
        output.json({**done.ruling.to_json(), "warnings": done.warnings})
        return
    announce(done.ruling)
    output.warn(done.warnings)


def announce(ruling: Ruling) -> None:
    fate = "is removed" if ruling.removed else "now holds for every order"
    output.say(f"Ruling {ruling.number} {fate}.")


def amend_at_a_prompt(home: Home) -> None:
    """For the terminal's inbox."""
    try:
        show(rulings.standing(home))
        prompt = "  A new ruling, or -N to remove one (Enter goes back)"
        typed = str(click.prompt(prompt, default="", show_default=False)).strip()
        if number := re.fullmatch(r"[-－]\s*(\d{1,9})", typed):
            report(rulings.remove(home, int(number[1])))
        elif typed:
            report(rulings.add(home, typed))
    except TicketdError as error:
        output.error(error)
