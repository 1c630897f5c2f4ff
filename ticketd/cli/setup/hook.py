"""`hook`, for its help and for `ticketd -C DIR hook`.

Otherwise `__main__` calls the handler without loading click.
"""

import click

from ticketd.agents.hooks.entry import handle
from ticketd.cli.arguments import directory


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument(
    "arguments", metavar="EVENT [--for SECONDS]", nargs=-1, type=click.UNPROCESSED
)
def hook(arguments: tuple[str, ...]) -> int:
    """Handle an agent host's event. `init` sets the host up to call this.

    It reads the event as JSON on stdin, and prints the host's JSON or nothing. --for is
    how long it may wait for an answer, which must be less than the host allows it.
    It exits with 0, except that Wake wakes Claude Code with 2.

    \b
    PreToolUse, BeforeTool           turns the host's question tool into an ask
    PostToolUse, AfterTool           brings new answers and messages
    SessionStart                     restores the order's answers and messages
    Stop, AfterAgent                 objects once to a turn that ends too early
    Wake                             waits for news, and wakes the idle session
    Notification, PermissionRequest  reports a dialog that nobody watches

    \b
    Example:
      echo '{}' | TICKETD_ORDER=T0007 ticketd hook SessionStart
    """
    return handle(list(arguments), str(directory()))
