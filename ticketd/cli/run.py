"""`run`."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from ticketd.cli import output
from ticketd.cli.arguments import current_home, on_terminal
from ticketd.cli.completing import order_ids
from ticketd.errors import TicketdError, bad_input
from ticketd.hosts import catalog
from ticketd.ops import orders, roles
from ticketd.ops.background import daemon
from ticketd.ops.home import Home
from ticketd.ops.running import guardian, workers
from ticketd.ops.worker import session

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

    It starts the daemon and the order, and sets TICKETD_ROLE, TICKETD_ORDER, CT_MODE
    and CT_HOME. With no ID it makes an order. An order has one worker at a time, and
    what that worker starts ends with it. A worker that exits with its order unfinished
    is reported. The exit code is the agent's.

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
    command = catalog.own_process([_find_program(home, words[0]), *words[1:]])
    if tower:
        return _tower(home, command)
    if not order_id:
        title = title or f"Session of {Path(words[0]).name}"
        order_id = orders.new(home, title).order.id
    with guardian.take(guardian.of_order(home, home.locate(order_id))) as held:
        return _work(home, order_id, held, command, worktree)


def _find_program(home: Home, name: str) -> str:
    path = name
    if os.path.dirname(name):
        path = str(home.workdir / name)
    found = shutil.which(path)
    if found is None:
        raise bad_input(f"The program {name} cannot be found or run.", _EXAMPLE)
    return os.path.abspath(found)


def _tower(home: Home, command: Sequence[str]) -> int:
    roles.refuse_worker(home, "start a Tower")
    _start_daemon(home)
    environ = workers.environment(home, None)
    with ExitStack() as stack:
        held = None
        try:
            held = stack.enter_context(guardian.take(guardian.of_tower(home)))
        except TicketdError as error:
            output.warn([f"{error.message} Nobody will be told when this one exits."])
        # A Tower starts workers, which must not end with it.
        return guardian.foreground(
            held, command, home.workdir, environ, on_terminal(), whole_tree=False
        )


def _work(
    home: Home,
    order_id: str,
    held: guardian.Held,
    command: Sequence[str],
    worktree: bool,
) -> int:
    try:
        started = orders.start(home, order_id)
    except TicketdError:
        held.withdraw()
        raise
    file, directory = started.file, home.workdir
    output.warn(started.warnings)
    _start_daemon(home)
    session.is_moving(home, started.order.id)
    try:
        notice = f"ticketd: working on {file.relative}"
        if worktree:
            from ticketd.ops.setup.install import carry_over

            directory = workers.worktree(home, started.order.id)
            output.warn(carry_over(home.worktrees[0][0], directory))
            notice += f", in {directory}"
        click.echo(output.styled(notice, dim=True), err=True)
        environ = workers.environment(home, file, directory)
        return guardian.foreground(held, command, directory, environ, on_terminal())
    finally:
        try:
            output.warn(workers.exited(home.refreshed(), file.read()))
        except TicketdError as error:  # Archived meanwhile, or half written.
            unknown = f"Whether {started.order.id} is finished cannot be told"
            output.warn([f"{unknown}: {error.message}"])


def _start_daemon(home: Home) -> None:
    try:
        daemon.start(home)
    except TicketdError as error:
        output.warn([f"Going on without the daemon: {error}"])
