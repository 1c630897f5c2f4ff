"""What the shell offers for an order's ID."""

from pathlib import Path

import click

from ticketd.errors import TicketdError
from ticketd.ops.home import open_home
from ticketd.protocol import names
from ticketd.store.checkout import file_names


def order_ids(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    try:
        home = open_home(context.find_root().params.get("directory") or Path())
        found = {
            names.id_of_file(name)
            for checkout in home.checkouts()
            for name in file_names(checkout.directory)
        }
    except (TicketdError, OSError):
        return []
    return sorted(each for each in found if each and each.startswith(typed.upper()))
