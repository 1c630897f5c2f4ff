"""`remote`."""

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.install import placing
from ticketd.ops import remote as sharing
from ticketd.protocol.views import Json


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
    help="The orders' own branch. Default: the one they are on, or ticketd/orders.",
)
@json_option
def setup(name: str, branch: str | None, as_json: bool) -> None:
    """Start the orders' branch on a remote, or join it.

    \b
    Example:
      ticketd remote setup origin --branch ticketd/backend
    """
    _report(placing.share(current_home(), name, branch), as_json)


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
    """Return to local use.

    After init --branch, the orders stay on their branch. Otherwise they are
    committed to the main checkout.

    \b
    Example:
      ticketd remote off
    """
    _report(placing.stop_sharing(current_home()), as_json)


def _report(found: Json, as_json: bool) -> None:
    if as_json:
        output.json(found)
        return
    if found["enabled"]:
        _describe_sharing(found)
    else:
        output.say(f"The orders are local, in {found['home']}.")
    output.warn(found["warnings"])


def _describe_sharing(found: Json) -> None:
    place = f"{found['branch']} of {found['remote']}"
    output.say(f"The orders are shared on {place}: {found['state']}.")
    output.say(f"  orders  {found['home']}/{found['folder']}", dim=True)
    output.say(f"  synced  {found['synced_at'] or 'never'}", dim=True)
    if count := found["unpushed_commits"]:
        output.say(f"  Commits made by hand that wait to be pushed: {count}")
