"""`completion`, and what the shell offers for an order's ID."""

from pathlib import Path

import click
from click.shell_completion import shell_complete

from ticketd.errors import TicketdError
from ticketd.ops.home import open_home


def order_ids(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from ticketd.ops.reading import listing  # Every command loads this module.

    try:
        home = open_home(context.find_root().params.get("directory") or Path())
        found = listing.ids_by_file_name(home)
    except (TicketdError, OSError):
        return []
    return [each for each in found if each.startswith(typed.upper())]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and IDs.

    \b
    Example, for ~/.bashrc:
      eval "$(ticketd completion bash)"
    """
    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "ticketd", "_TICKETD_COMPLETE", f"{shell}_source")
