"""The command group, and the one handler of expected errors.

Only the command that is run gets loaded.
"""

import importlib
import io
import sys
from itertools import takewhile
from pathlib import Path

import click

from ticketd import __version__
from ticketd.cli import output
from ticketd.errors import GitFailure, TicketdError, bad_input

# Heading in the help, then each command's module.
_COMMANDS = {
    "Getting started": {
        "demo": "demo",
        "init": "setup.install",
        "work": "night.work",
        "run": "night.run",
        "doctor": "checks",
        "uninstall": "setup.install",
    },
    "Orders": {
        "new": "orders.orders",
        "list": "orders.listing",
        "show": "orders.show",
        "status": "orders.status",
        "digest": "orders.digest",
        **dict.fromkeys(("diff", "land", "cancel"), "night.landing"),
        "log": "orders.show",
        "repair": "orders.repair",
    },
    "For a worker": {
        "brief": "worker.working",
        "start": "worker.working",
        **dict.fromkeys(("ask", "wait"), "worker.asking"),
        "withdraw": "worker.working",
        **dict.fromkeys(("notify", "split", "resume"), "worker.asking"),
        "report": "worker.working",
        "finish": "worker.working",
    },
    "For the Tower and the user": {
        "inbox": "tower.inbox",
        "watch": "tower.inbox",
        **dict.fromkeys(("answer", "escalate", "revise"), "tower.deciding"),
        **dict.fromkeys(("renew", "tell", "reopen"), "tower.instructing"),
        "stop": "night.work",
        "open": "tower.page",
        "phone": "tower.phone",
        "rule": "tower.rulings",
        "pref": "tower.preferences",
    },
    "Checks": {
        "lint": "checks",
        "explain": "checks",
        "audit": "checks",
        "hooks": "setup.git_hooks",
    },
    "The daemon, agent hosts and other machines": {
        "daemon": "setup.daemon",
        "serve": "setup.daemon",
        "mcp": "setup.hosts",
        "hook": "setup.hosts",
        "bat-env": "setup.hosts",
        "remote": "setup.install",
        "completion": "completion",
    },
}
_MODULES = {
    name: module for group in _COMMANDS.values() for name, module in group.items()
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        found = vars(
            importlib.import_module(f"ticketd.cli.{_MODULES[cmd_name]}")
        ).values()
        return next(
            (
                each
                for each in found
                if isinstance(each, click.Command) and each.name == cmd_name
            ),
            None,
        )

    def format_commands(
        self, ctx: click.Context, formatter: click.HelpFormatter
    ) -> None:
        for heading, names in _COMMANDS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (name.ljust(9), each.get_short_help_str(66))
                        for name, each in commands.items()
                        if each
                    ]
                )


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    default=".",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in DIR.",
)
@click.version_option(__version__, prog_name="ticketd", message="%(prog)s %(version)s")
@click.pass_context
def ticketd(context: click.Context, directory: Path) -> None:
    """Coding agents ask their questions in git, and get their answers there.

    \b
    Example:
      ticketd demo
    """
    context.obj = directory


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        return int(
            ticketd.main(arguments, prog_name="ticketd", standalone_mode=False) or 0
        )
    except SystemExit as stop:  # Shell completion, and a closed pipe.
        return stop.code if isinstance(stop.code, int) else 0
    except click.Abort:
        return 130
    except click.exceptions.NoArgsIsHelpError as usage:
        click.echo(usage.format_message())
        return 2
    except click.ClickException as usage:
        context = getattr(usage, "ctx", None)
        command = context.command_path if context else "ticketd"
        hint = f"Run: {command} --help"
        error: TicketdError = bad_input(usage.format_message(), hint)
    except TicketdError as expected:
        error = expected
    except OSError as failure:
        error = GitFailure(
            "io-failed",
            f"{failure.filename or 'A file'}: {failure.strerror or failure}.",
        )
    # What follows `--` is an agent's command line.
    if "--json" in takewhile(lambda word: word != "--", arguments):
        output.json({"error": error.to_json()})
    else:
        output.error(error)
    return error.exit_code
