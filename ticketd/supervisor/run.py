"""One night from start to end: what comes before the supervisor's loop, and after."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from msgspec.structs import replace

from ticketd.errors import TicketdError
from ticketd.ops import repositories, roles
from ticketd.protocol.moves.cancelling import is_cancelled
from ticketd.protocol.runs.dependencies import Node
from ticketd.store import nights, supervisors
from ticketd.store.git import libgit2
from ticketd.store.home.home import Home
from ticketd.supervisor import own_daemon, preflight
from ticketd.supervisor.night import Night, Say
from ticketd.supervisor.options import Options
from ticketd.supervisor.queue import Queue
from ticketd.supervisor.steps import assuming, fleet, tidying
from ticketd.supervisor.supervisor import NightOutcome, Show, Supervisor
from ticketd.system import awake, processes
from ticketd.workspace.runner import Interrupted

# Each order in hand takes a lock or two, and macOS allows only 256 files at first.
_OPEN_FILES = 8192


def work(
    home: Home,
    options: Options,
    say: Say,
    show: Show,
    on_begin: Callable[[Supervisor], None],
) -> NightOutcome:
    """`on_begin` gets the way to stop."""
    roles.refuse_worker(home, "run a queue")
    if options.record.spent:
        return NightOutcome([], [], options.record.spent, options.record.spent)
    preflight.require_installed(home, options)
    preflight.require_usable(home, options)
    libgit2.switch_on()
    repositories.note(home)
    processes.allow_open_files(_OPEN_FILES)
    machine = supervisors.name_machine(home)
    night = Night(home.refreshed(), options, machine, say)
    preflight.settle_confinement(night)
    supervisor = Supervisor(night, show)
    on_begin(supervisor)
    is_first = not supervisors.any_running(home)
    with ExitStack() as stack:
        stack.enter_context(fleet.present(night))
        presence = supervisors.announce(home)
        if presence:
            stack.enter_context(presence)
        if not stack.enter_context(awake.kept_awake()):
            night.warn("", awake.NOT_OFFERED)
        with suppress(Interrupted), _stopped_on_time(supervisor):
            preflight.look_around(night)
            if preflight.needs_trial(night):
                preflight.try_on_base(night)
        running = None if is_first else nights.latest(home)
        record = replace(options.record, terms=assuming.by_agent(options))
        nights.save(home, running.with_limits_of(record) if running else record)
        _tidy(night)
        stack.enter_context(own_daemon.kept_running(night))
        outcome = supervisor.run()
        _tidy(night)
    if not supervisors.any_running(home):
        _leave(night, supervisor)
    return outcome


@contextmanager
def _stopped_on_time(supervisor: Supervisor) -> Iterator[None]:
    """For the time before the supervisor's loop, which then keeps the limit itself."""
    night = supervisor.night
    if night.options.stop_at is None:
        yield
        return
    seconds = (night.options.stop_at - night.home.clock()).total_seconds()
    timer = threading.Timer(seconds, supervisor.stop, ["its time is up"])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def exit_code(outcome: NightOutcome) -> int:
    if outcome.stopped:
        return 4
    held_back = any(line.active for line in outcome.lines)  # A stale result may be.
    unmet = (each for each in outcome.entries if not Node.of(each.order).released)
    all_done = all(is_cancelled(each.whole) for each in unmet)
    return 0 if all_done and not (held_back or outcome.unstacked) else 5


def _tidy(night: Night) -> None:
    try:
        tidying.remove_finished(night, Queue(night.home).scan(night.home).entries)
    except TicketdError as error:
        night.warn("", f"finished workspaces were not removed: {error}")
    except Interrupted:
        pass


def _leave(night: Night, supervisor: Supervisor) -> None:
    """The daemon stays while a question is open."""
    orders = (entry.order for entry in supervisor.snapshot.entries)
    waiting = any(order.unsettled and not order.finished for order in orders)
    if not waiting:
        own_daemon.stop(night.home)
        supervisor.send_what_is_due()  # The daemon may not have sent the last ones.
