"""`bat-env`."""

import shlex

import click

from ticketd.agents.bat import environment
from ticketd.channel import client
from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option


@click.command("bat-env")
@click.option(
    "--role",
    type=click.Choice(["worker", "tower"], case_sensitive=False),
    help="Also set TICKETD_ROLE. Without a role, the shell can play both sides.",
)
@json_option
def bat_env(role: str | None, as_json: bool) -> None:
    """Print the variables that run Control Tower's commands without BAT.

    Start the agent from that shell. In JSON, null means unset.

    \b
    Example:
      ticketd daemon start && eval "$(ticketd bat-env)"
    """
    home = current_home()
    found = environment.variables(role or home.role, home.environ.get("TICKETD_ORDER"))
    found |= {"TICKETD_ROLE": role} if role else {}
    if client.request(home, "status") is None:
        output.warn(
            [
                "No daemon is running, so --ask will fail over to the file channel. Run:"
                " ticketd daemon start"
            ]
        )
    if as_json:
        output.json(found)
        return
    # Each ends in a semicolon, so that it also works when `eval` gets it unquoted, as one line.
    for name, value in found.items():
        click.echo(
            f"unset {name};"
            if value is None
            else f"export {name}={shlex.quote(value)};"
        )
