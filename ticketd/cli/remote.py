"""`remote`."""

import click

from ticketd.channel import client
from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.ops import remote as sharing
from ticketd.protocol.views import Json
from ticketd.store.settings import DEFAULT_BRANCH, Remote


@click.group()
def remote() -> None:
    """Share the orders between machines, through a git remote.

    \b
    Example:
      ticketd remote setup origin
    """


@remote.command()
@click.argument("name", metavar="[REMOTE]", default="origin")
@click.option(
    "--branch",
    metavar="NAME",
    default=DEFAULT_BRANCH,
    show_default=True,
    help="The orders' own branch.",
)
@json_option
def setup(name: str, branch: str, as_json: bool) -> None:
    """Start the orders' branch on a remote, or join it.

    \b
    Example:
      ticketd remote setup origin --branch ticketd/backend
    """
    _report(sharing.setup(current_home(), Remote(name, branch)), as_json)
    client.nudge(current_home())


@remote.command()
@json_option
def status(as_json: bool) -> None:
    """Look at the remote, and say how this machine stands.

    \b
    Example:
      ticketd remote status --json
    """
    _report(sharing.status(current_home()), as_json)


@remote.command()
@json_option
def off(as_json: bool) -> None:
    """Return to local use: commit the orders to the main checkout.

    \b
    Example:
      ticketd remote off
    """
    _report(sharing.off(current_home()), as_json)
    client.nudge(current_home())


def _report(found: Json, as_json: bool) -> None:
    if as_json:
        output.json(found)
        return
    if found["enabled"]:
        output.say(
            f"The orders are shared on {found['branch']} of {found['remote']}:"
            f" {found['state']}."
        )
        output.say(
            f"  orders  {found['home']}/{found['folder']}\n  synced "
            f" {found['synced_at'] or 'never'}",
            dim=True,
        )
        if found["unpushed_commits"]:
            output.say(
                "  Commits made by hand that wait to be pushed:"
                f" {found['unpushed_commits']}"
            )
    else:
        output.say(f"The orders are local, in {found['home']}.")
    output.warn(found["warnings"])
