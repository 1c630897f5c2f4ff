"""What agent hosts call: `hook`, `mcp` and `bat-env`.

`hook` is here for its help and for `ticketd -C DIR hook`. Otherwise `__main__` calls
the handler without loading click.
"""

import base64
import os
import shlex

import click

from ticketd.agents.bat import environment
from ticketd.agents.hooks.entry import handle
from ticketd.agents.mcp.call import CallRunner
from ticketd.cli import output
from ticketd.cli.arguments import current_home, directory, json_option
from ticketd.ops import daemon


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


@click.command()
@click.option(
    "--role",
    type=click.Choice(["worker", "tower"], case_sensitive=False),
    help=(
        "Offer only this role's tools, and act in it."
        " Default: TICKETD_ROLE, else all tools."
    ),
)
def mcp(role: str | None) -> None:
    """Serve ticketd's tools to an agent host, over stdio.

    The host runs this command. It starts the daemon, and commits for a worker whose
    sandbox cannot.

    \b
    Example:
      claude mcp add ticketd -- ticketd mcp --role worker
    """
    # Some hosts pass no environment on, and without HOME git finds no identity.
    os.environ.setdefault("HOME", os.path.expanduser("~"))
    usual_path = [os.defpath, "/usr/local/bin", "/opt/homebrew/bin"]
    os.environ.setdefault("PATH", os.pathsep.join(usual_path))
    role = role or os.environ.get("TICKETD_ROLE", "").strip().lower() or None
    environ = {**os.environ, "TICKETD_ROLE": role or ""}
    session = CallRunner(directory().absolute(), environ)
    session.starter.start()  # The daemon comes up while the MCP library loads.

    from ticketd.agents.mcp import server

    server.serve(session, role)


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
