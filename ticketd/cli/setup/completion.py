"""`completion`."""

import click
from click.shell_completion import shell_complete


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
