"""Tells a running daemon that git has changed the orders."""

from pathlib import Path

from ticketd.channel import client
from ticketd.ops.home import open_home


def daemon_of(directory: Path) -> None:
    client.nudge(open_home(directory))
