"""`bat-env`."""

import base64
import shlex

import click

from ticketd.agents.bat import environment
from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.ops import daemon


@click.command("bat-env")
@click.option(
    "--role",
    type=click.Choice(["worker", "tower"], case_sensitive=False),
    help="Also set TICKETD_ROLE. Without a role, the shell can play both sides.",
)
@click.option("--powershell", is_flag=True, help="Print them for PowerShell, not sh.")
@json_option
def bat_env(role: str | None, powershell: bool, as_json: bool) -> None:
    """Print the variables that run Control Tower's commands without BAT.

    Start the agent from that shell. In JSON, null means unset.

    \b
    Examples:
      ticketd daemon start && eval "$(ticketd bat-env)"
      ticketd bat-env --powershell | Invoke-Expression
    """
    home = current_home()
    found = environment.variables(role or home.role, home.environ.get("TICKETD_ORDER"))
    if role:
        found["TICKETD_ROLE"] = role
    if not daemon.answers(home):
        output.warn(
            [
                "No daemon is running, so --ask will fail over to the file channel."
                " Run: ticketd daemon start"
            ]
        )
    if as_json:
        output.json(found)
        return
    for name, value in found.items():
        if powershell:
            click.echo(_for_powershell(name, value))
        else:
            click.echo(_for_sh(name, value))


def _for_sh(name: str, value: str | None) -> str:
    """It ends in a semicolon, since an unquoted `eval` gets all as one line."""
    if value is None:
        return f"unset {name};"
    return f"export {name}={shlex.quote(value)};"


def _for_powershell(name: str, value: str | None) -> str:
    if value is None:
        return f"$env:{name} = $null"
    if value.isascii():
        doubled = value.replace("'", "''")
        return f"$env:{name} = '{doubled}'"
    # PowerShell reads a pipe in the console's code page, which would garble the path.
    encoded = base64.b64encode(value.encode()).decode()
    data = f"[Convert]::FromBase64String('{encoded}')"
    return f"$env:{name} = [Text.Encoding]::UTF8.GetString({data})"
