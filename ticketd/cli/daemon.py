"""`serve` and `daemon`."""

import click

from ticketd import __version__
from ticketd.channel.client import RESTART
from ticketd.cli import output
from ticketd.cli.arguments import current_home, json_option
from ticketd.ops.background import daemon as control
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
    import logging.handlers

    control.require_address(current_home())
    from ticketd.daemon import server

    home = open_home(current_home().worktrees[0][0], "daemon", {})
    home.state_dir.mkdir(exist_ok=True)
    file = logging.handlers.RotatingFileHandler(
        control.log_path(home), "a", _LOG_BYTES, 1, "utf-8"
    )
    logging.basicConfig(
        format="%(asctime)s %(message)s",
        handlers=[file, *([] if background else [logging.StreamHandler()])],
    )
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
    _report(
        found,
        as_json,
        (
            "The daemon has started"
            if found["started"]
            else "The daemon is already running"
        ),
    )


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
    else:
        output.say(
            "The daemon has stopped." if found["stopped"] else "No daemon was running."
        )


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
        output.warn(
            [
                f"The daemon is ticketd {found.get('version')}, and this is {__version__}."
                f" {RESTART}"
            ]
        )
    if as_json:
        output.json(found)
    elif found["running"]:
        output.say(f"{running} (pid {found['pid']}).")
        output.say(
            "\n".join(
                f"  {name:7}{found[name]}"
                for name in ("socket", "log", "url")
                if found[name]
            ),
            dim=True,
        )
    elif found["stuck"]:
        output.say(
            f"A daemon (pid {found['pid']}) holds the lock but does not answer."
            f" {RESTART}"
        )
    else:
        output.say(
            "No daemon is running, so questions travel through the file. Run: ticketd"
            " daemon start"
        )
