"""`hook`, for the help and for `ticketd -C DIR hook`. Otherwise `__main__` calls it without loading click."""

import click

from ticketd.agents.hooks.entry import handle
from ticketd.cli.arguments import directory


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument(
    "arguments", metavar="EVENT [--for SECONDS]", nargs=-1, type=click.UNPROCESSED
)
def hook(arguments: tuple[str, ...]) -> int:
    """Handle an agent host's event. `init` sets the host up to call this.

    It reads the event as JSON on stdin, prints the host's JSON or nothing, and always exits with 0.
    --for is how long a question waits for its answer, which must be less than the host allows the hook.

    \b
    PreToolUse, BeforeTool           under CT_MODE=yolo, the host's question tool becomes an ask
    PostToolUse, AfterTool           brings new answers and revisions
    SessionStart                     restores the order's questions and answers
    Stop, AfterAgent                 objects once to stopping with a question open
    Notification, PermissionRequest  reports a dialog that nobody watches

    \b
    Example:
      echo '{}' | TICKETD_ORDER=T0007 ticketd hook SessionStart
    """
    return handle(list(arguments), str(directory()))
