"""Printing. Whatever came from an order is made harmless to the terminal first."""

import json as jsonlib
import sys
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import click

from ticketd.errors import TicketdError
from ticketd.protocol.text import aware, printable


def styled(text: str, **style: Any) -> str:
    if not style:
        return printable(text)
    return click.style(printable(text), **style)


def say(text: str = "", **style: Any) -> None:
    click.echo(styled(text, **style))


def json(value: object, one_line: bool = False) -> None:
    indent = None
    if sys.stdout.isatty() and not one_line:
        indent = 2
    text = jsonlib.dumps(value, ensure_ascii=False, indent=indent)
    # JSON leaves C1 controls and direction marks as they are, and they steer terminals.
    click.echo(printable(text, lambda char: f"\\u{ord(char):04x}"))


def warn(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        click.echo(f"{styled('warning:', fg='yellow')} {styled(warning)}", err=True)


def error(failure: TicketdError) -> None:
    click.echo(
        f"{styled('error:', fg='red', bold=True)} {styled(failure.message)}", err=True
    )
    if failure.hint:
        click.echo(styled(failure.hint), err=True)


def span(seconds: float) -> str:
    """A length of time, as short as a person would say it."""
    for unit, size, least in (("d", 86_400, 2), ("h", 3_600, 2), ("min", 60, 1)):
        if seconds >= size * least:
            return f"{round(seconds / size)} {unit}"
    return f"{max(0, round(seconds))} s"


def age(time: datetime | None, now: datetime) -> str:
    return span((now - aware(time, now)).total_seconds()) if time else ""
