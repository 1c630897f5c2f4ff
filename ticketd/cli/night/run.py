"""`run`."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from ticketd.cli import output
from ticketd.cli.arguments import WithCommand, current_home, on_terminal
from ticketd.cli.completion import order_ids
from ticketd.errors import TicketdError, bad_input
from ticketd.guardian import guardian
from ticketd.install import install
from ticketd.ops import daemon, orders, repositories, roles
from ticketd.ops.home import Home, OrderFile, locate
from ticketd.ops.sessions import idle, memory
from ticketd.supervisor import interactive, workers
from ticketd.supervisor.interactive import Program

_EXAMPLE = "For example: ticketd run -- claude"


@click.command(cls=WithCommand, usage="[--tower | ID [--worktree]] -- COMMAND...")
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
    and CT_HOME. Unless you give a prompt, claude, codex and gemini start on the order's
    brief, or as the Tower on the inbox. With no ID it makes an empty order, and you
    type the task. An order has one worker at a time, and what that worker starts ends
    with it. A worker that exits with its order unfinished is reported. The exit code is
    the agent's.

    \b
    Examples:
      ticketd run T0007 --worktree -- codex
      ticketd run -- claude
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
    roles.refuse_worker(home, "start a Tower" if tower else "start another worker")
    repositories.note(home)
    program = interactive.find(home, words)
    if program is None:
        raise bad_input(f"The program {words[0]} cannot be found or run.", _EXAMPLE)
    if tower:
        return _tower(home, program)
    file = locate(home, order_id) if order_id else None
    if worktree:
        workers.require_room_for_worktree(home, file.id if file else None)
    if file:
        command = program.as_worker(file.id)
    else:
        file = orders.new(home, title or f"Session of {Path(words[0]).name}").file
        command = program.as_worker(None)
    with guardian.take(guardian.of_order(home, file)) as held:
        try:
            if worktree:  # Git may fail, and the order must then not look started.
                orders.require_startable(home, file)
                workers.worktree(home, file.id)
            file = _start_order(home, file)
        except TicketdError:
            held.withdraw()
            raise
        try:
            directory = _place(home, file, program, worktree)
            environ = workers.environment(home, file, directory)
            return guardian.foreground(held, command, directory, environ, on_terminal())
        finally:
            _report_exit(home, file, held.run.token, words)


def _tower(home: Home, program: Program) -> int:
    _start_daemon(home)
    command = program.as_tower()
    directory = program.directory(home)
    environ = workers.environment(home, None, directory)
    with ExitStack() as stack:
        stack.callback(idle.tower_has_exited, home)  # Once its lock is free.
        held = None
        try:
            held = stack.enter_context(guardian.take(guardian.of_tower(home)))
        except TicketdError as error:
            output.warn([f"{error.message} Nobody will be told when this one exits."])
        # Another program might not be an agent, and take a typed line as a command.
        if held and program.is_known_host:
            idle.register_tower_pane(home)
        # A Tower starts workers, which must not end with it.
        return guardian.foreground(
            held, command, directory, environ, on_terminal(), whole_tree=False
        )


def _start_order(home: Home, file: OrderFile) -> OrderFile:
    before = file.read()
    started = orders.start(home, file.id)
    if before.finished:
        _note(f"{file.id} was {before.status}, and this reopens it")
    output.warn(started.warnings)
    _start_daemon(home)
    memory.forget(home, file.id)
    return started.file


def _place(home: Home, file: OrderFile, program: Program, worktree: bool) -> Path:
    """The folder that the worker is to run in. The user is told of it."""
    if not worktree:
        _note(f"working on {file.relative}")
        return program.directory(home)
    directory = workers.worktree(home, file.id)
    written = install.carry_over(home.worktrees[0][0], directory)
    if written:
        cause = "ticketd's host settings are not committed"
        output.warn([f"{cause}, so they were also written into {directory}."])
    _note(f"working on {file.relative}, in {directory}")
    return directory


def _note(text: str) -> None:
    click.echo(output.styled(f"ticketd: {text}", dim=True), err=True)


def _report_exit(home: Home, file: OrderFile, token: str, words: Sequence[str]) -> None:
    memory.forget(home, file.id)
    try:
        order = file.read()
        output.warn(workers.exited(home.refreshed(), order, token, shlex.join(words)))
    except TicketdError as error:  # Archived meanwhile, or half written.
        output.warn([f"Whether {file.id} is finished cannot be told: {error.message}"])


def _start_daemon(home: Home) -> None:
    try:
        daemon.start(home)
    except TicketdError as error:
        output.warn([f"Going on without the daemon: {error}"])
