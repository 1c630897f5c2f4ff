"""`mcp`."""

import os

import click

from ticketd.agents.mcp.session import Session
from ticketd.cli.arguments import directory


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
    session = Session(directory().absolute(), environ)
    session.starter.start()  # The daemon comes up while the MCP library loads.

    from ticketd.agents.mcp import server

    server.serve(session, role)
