"""One night from start to end: what comes before the supervisor's loop, and after."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from ticketd.errors import TicketdError
from ticketd.ops import repositories, roles
from ticketd.ops.background import daemon
from ticketd.ops.work import preflight, workspace
from ticketd.ops.work.chores import Interrupted
from ticketd.ops.work.night import Night, Say
from ticketd.ops.work.options import Options
from ticketd.ops.work.queue import Queue
from ticketd.ops.work.supervisor import Outcome, Show, Supervisor
from ticketd.protocol.dependencies import Node
from ticketd.store import supervisors
from ticketd.store.home import Home
from ticketd.system import awake


def work(
    home: Home,
    options: Options,
    arguments: Sequence[str],
    say: Say,
    show: Show,
    on_begin: Callable[[Supervisor], None],
) -> Outcome:
    """`arguments` is the command line without IDs. `on_begin` gets the way to stop."""
    roles.refuse_worker(home, "run a queue")
    preflight.require_usable(options)
    repositories.note(home)
    machine = supervisors.name_machine(home)
    night = Night(home.refreshed(), options, machine, say)
    supervisor = Supervisor(night, show)
    on_begin(supervisor)
    with ExitStack() as stack:
        if presence := supervisors.announce(home):
            stack.enter_context(presence)
        stack.enter_context(awake.kept_awake())
        if options.check and (options.follow or preflight.dry_run(night.home, options)):
            with suppress(Interrupted):
                preflight.try_on_base(night)
        started = supervisor.started.isoformat()
        last = supervisors.LastWork(started, list(options.orders), list(arguments))
        supervisors.remember(home, last)
        _tidy(night)
        stack.enter_context(_with_daemon(night, supervisor))
        outcome = supervisor.run()
        _tidy(night)
        return outcome


def exit_code(outcome: Outcome) -> int:
    if outcome.stopped:
        return 4
    if all(Node.of(entry.order).released for entry in outcome.entries):
        return 0
    return 5


def _tidy(night: Night) -> None:
    try:
        workspace.remove_merged(night, Queue(night.home).scan(night.home).entries)
    except TicketdError as error:
        night.say("", f"warning: merged worktrees were not removed: {error}")


@contextmanager
def _with_daemon(night: Night, supervisor: Supervisor) -> Iterator[None]:
    """It serves the page and keeps the timers, so it stays while a question is open."""
    started = False
    try:
        started = daemon.start(night.home)["started"]
    except TicketdError as error:
        night.say("", f"warning: going on without the daemon: {error}")
    yield
    orders = (entry.order for entry in supervisor.snapshot.entries)
    waiting = any(order.unsettled and not order.finished for order in orders)
    if started and not waiting:
        with suppress(TicketdError):
            daemon.stop(night.home)
