"""What the shell offers for an order's ID."""

from pathlib import Path

import click

from ticketd.errors import TicketdError
from ticketd.ops.home import open_home
from ticketd.ops.reading import listing


def order_ids(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    try:
        home = open_home(context.find_root().params.get("directory") or Path())
        found = listing.ids_by_file_name(home)
    except (TicketdError, OSError):
        return []
    return [each for each in found if each.startswith(typed.upper())]
