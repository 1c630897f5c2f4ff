"""The command group, and the one handler of expected errors.

Only the command that is run gets loaded.
"""

import importlib
from itertools import takewhile
from pathlib import Path

import click

from ticketd import __version__
from ticketd.cli import output
from ticketd.errors import TicketdError, bad_input, io_failure
from ticketd.ops import process

# Heading in the help, then each command's module.
_COMMANDS = {
    "A night, from a plan to a landed branch": {
        "init": "setup.install",
        "import": "orders.backlog",
        "work": "night.work",
        "digest": "orders.digest",
        "inbox": "tower.inbox",
        **dict.fromkeys(("diff", "land"), "night.landing"),
    },
    "Orders": {
        "new": "orders.orders",
        "approve": "orders.backlog",
        "status": "orders.status",
        "show": "orders.show",
        "stop": "night.work",
        "cancel": "night.landing",
    },
    "To try it, and when something is wrong": {"demo": "demo", "doctor": "checks"},
}
# These are only named. `ticketd NAME --help` describes each.
_MORE_COMMANDS = {
    "Answering": {
        **dict.fromkeys(("answer", "revise"), "tower.deciding"),
        "open": "tower.page",
        "phone": "tower.phone",
        "rule": "tower.rulings",
        "pref": "tower.preferences",
    },
    "Steering": {
        **dict.fromkeys(("tell", "renew", "reopen"), "tower.instructing"),
        "run": "night.run",
    },
    "Looking": {
        "list": "orders.listing",
        "log": "orders.show",
        **dict.fromkeys(("lint", "explain", "audit"), "checks"),
    },
    "Upkeep": {
        "repair": "orders.repair",
        "daemon": "setup.daemon",
        "remote": "setup.install",
        "hooks": "setup.git_hooks",
        "completion": "completion",
        "uninstall": "setup.install",
    },
    "For agents and hooks": {
        **dict.fromkeys(("brief", "start"), "worker.working"),
        **dict.fromkeys(("ask", "wait", "notify", "split", "resume"), "worker.asking"),
        **dict.fromkeys(("withdraw", "report", "finish"), "worker.working"),
        "watch": "tower.inbox",
        "escalate": "tower.deciding",
        **dict.fromkeys(("mcp", "hook", "bat-env"), "setup.hosts"),
        "serve": "setup.daemon",
    },
}
_MODULES = {
    name: module
    for group in (_COMMANDS | _MORE_COMMANDS).values()
    for name, module in group.items()
}


def _load(name: str) -> click.Command:
    module = importlib.import_module(f"ticketd.cli.{_MODULES[name]}")
    commands = (
        each for each in vars(module).values() if isinstance(each, click.Command)
    )
    return next(each for each in commands if each.name == name)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _MODULES else None

    def format_commands(
        self, ctx: click.Context, formatter: click.HelpFormatter
    ) -> None:
        for heading, names in _COMMANDS.items():
            rows = [
                (name.ljust(9), _load(name).get_short_help_str(66)) for name in names
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)
        with formatter.section("More (see ticketd COMMAND --help)"):
            more = _MORE_COMMANDS.items()
            formatter.write_dl([(heading, ", ".join(names)) for heading, names in more])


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
    """Runs coding agents through a plan overnight. They ask their questions in git.

    \b
    Example:
      ticketd init --branch
      ticketd import PLAN.md
      ticketd work --check "make test" -- claude
      ticketd land
    """
    context.obj = directory


def run(arguments: list[str]) -> int:
    process.print_utf8()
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
        error = io_failure(failure)
    # What follows `--` is an agent's command line.
    if "--json" in takewhile(lambda word: word != "--", arguments):
        output.json({"error": error.to_json()})
    else:
        output.error(error)
    return error.exit_code
