"""`run`."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from ticketd.channel import stall_flags
from ticketd.cli import output
from ticketd.cli.arguments import current_home, on_terminal
from ticketd.cli.completing import order_ids
from ticketd.errors import TicketdError, bad_input
from ticketd.hosts import catalog
from ticketd.ops import orders, roles
from ticketd.ops.background import daemon
from ticketd.ops.home import Home
from ticketd.ops.running import workers

_EXAMPLE = "For example: ticketd run -- claude"


class _WithCommand(click.Command):
    """Click drops the `--`, and could not tell an ID from the command's first word."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[--tower | ID [--worktree]] -- COMMAND..."]


@click.command(cls=_WithCommand)
@click.argument("order_id", metavar="ID", required=False, shell_complete=order_ids)
@click.option("--tower", is_flag=True, help="Run it as the Tower.")
@click.option(
    "--worktree",
    is_flag=True,
    help="Run it in the worktree .worktrees/ID, on the branch work/ID.",
)
@click.option(
    "--title", help="The title of the order that is made when no ID is given."
)
def run(order_id: str | None, tower: bool, worktree: bool, title: str | None) -> int:
    """Run an agent as an order's worker, or as the Tower.

    It starts the daemon and the order, and sets TICKETD_ROLE, TICKETD_ORDER, CT_MODE and CT_HOME. With no ID it makes
    an order. A worker that exits with its order unfinished is reported. The exit code is the agent's.

    \b
    Examples:
      ticketd run -- claude
      ticketd run T0007 --worktree -- codex "Do your ticketd order"
      ticketd run --tower -- claude
    """
    words = click.get_current_context().meta["command"]
    if not words:
        raise bad_input("Give the agent's command, after --.", _EXAMPLE)
    if tower and (order_id or worktree or title):
        raise bad_input(
            "The Tower has no order, so --tower takes no ID, --worktree or --title."
        )
    if order_id and title:
        raise bad_input("--title is for a new order, so it takes no ID.")
    home = current_home()
    program = shutil.which(
        home.workdir / words[0] if os.path.dirname(words[0]) else words[0]
    )
    if program is None:
        raise bad_input(f"The program {words[0]} cannot be found or run.", _EXAMPLE)
    command = catalog.own_process([os.path.abspath(program), *words[1:]])
    if tower:
        roles.refuse_worker(home, "start a Tower")
        _start_daemon(home)
        return _supervise(command, home.workdir, workers.environment(home, None))
    order_id = (
        order_id
        or orders.new(home, title or f"Session of {Path(words[0]).name}").order.id
    )
    return _work(home, order_id, command, worktree)


def _work(home: Home, order_id: str, command: Sequence[str], worktree: bool) -> int:
    started = orders.start(home, order_id)
    file, directory = started.file, home.workdir
    output.warn(started.warnings)
    _start_daemon(home)
    stall_flags.clear(home, started.order.id)
    try:
        if worktree:
            from ticketd.ops.setup.install import carry_over

            directory = workers.worktree(home, started.order.id)
            output.warn(carry_over(home.worktrees[0][0], directory))
        place = f", in {directory}" * worktree
        click.echo(
            output.styled(f"ticketd: working on {file.relative}{place}", dim=True),
            err=True,
        )
        return _supervise(command, directory, workers.environment(home, file))
    finally:
        try:
            output.warn(workers.exited(home.refreshed(), file.read()))
        except TicketdError as error:  # Archived meanwhile, or half written.
            output.warn(
                [
                    f"Whether {started.order.id} is finished cannot be told:"
                    f" {error.message}"
                ]
            )


def _start_daemon(home: Home) -> None:
    try:
        daemon.start(home)
    except TicketdError as error:
        output.warn([f"Going on without the daemon: {error}"])


def _supervise(
    command: Sequence[str], directory: Path, environ: Mapping[str, str]
) -> int:
    """Outlives the agent, to report it. Signals are passed on, except those that the terminal sends to both."""
    agent = subprocess.Popen(command, cwd=directory, env=environ)
    for name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            from_keyboard = name in ("SIGINT", "SIGQUIT") and on_terminal()
            signal.signal(
                number,
                (
                    signal.SIG_IGN
                    if from_keyboard
                    else lambda number, _: agent.send_signal(number)
                ),
            )
    code = agent.wait()
    return code if code >= 0 else 128 - code
