"""`serve` and `daemon`."""

import logging.handlers

import click

from ticketd import __version__
from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.ops import daemon as control
from ticketd.ops.home import open_home
from ticketd.protocol.views import Json

_LOG_BYTES = 2 * 1024 * 1024


@click.command()
@click.option("--background", is_flag=True, hidden=True)
def serve(background: bool) -> None:
    """Run the daemon in the foreground.

    \b
    Example:
      ticketd serve
    """
    # It is slow to load, and `daemon status` has no use for it.
    from ticketd.daemon import server

    home = open_home(current_home().worktrees[0][0], "daemon", {})
    home.state_dir.mkdir(exist_ok=True)
    handlers: list[logging.Handler] = [
        logging.handlers.RotatingFileHandler(
            control.log_path(home), maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8"
        )
    ]
    if not background:
        handlers.append(logging.StreamHandler())
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=handlers)
    logging.getLogger("ticketd").setLevel(logging.INFO)
    server.serve(home)


@click.group()
def daemon() -> None:
    """Start, stop or check the daemon. It serves all worktrees.

    \b
    Example:
      ticketd daemon start
    """


@daemon.command()
@json_option
def start(as_json: bool) -> None:
    """Start the daemon in the background, unless it is running.

    \b
    Example:
      ticketd daemon start
    """
    found = control.start(current_home())
    if found["started"]:
        _report(found, as_json, "The daemon has started")
    else:
        _report(found, as_json, "The daemon is already running")


@daemon.command()
@json_option
def stop(as_json: bool) -> None:
    """Stop the daemon. Waiting workers go on through the file.

    \b
    Example:
      ticketd daemon stop
    """
    found = control.stop(current_home())
    if as_json:
        output.json(found)
    elif found["stopped"]:
        output.say("The daemon has stopped.")
    else:
        output.say("No daemon was running.")


@daemon.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether the daemon is running.

    \b
    Example:
      ticketd daemon status --json
    """
    _report(control.status(current_home()), as_json, "The daemon is running")


def _report(found: Json, as_json: bool, running: str) -> None:
    if found["running"] and found.get("version") != __version__:
        output.warn([control.other_version(found.get("version"))])
    if as_json:
        output.json(found)
    elif found["running"]:
        output.say(f"{running} (pid {found['pid']}).")
        for name in ("socket", "log", "url"):
            if found[name]:
                output.say(f"  {name:7}{found[name]}", dim=True)
    elif found["stuck"]:
        output.say(
            f"A daemon (pid {found['pid']}) holds the lock but does not answer."
            f" {control.RESTART}"
        )
    else:
        output.say(
            "No daemon is running, so questions travel through the file."
            " Run: ticketd daemon start"
        )
