"""One night from start to end: what comes before the supervisor's loop, and after."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime

from ticketd.errors import TicketdError
from ticketd.ops import repositories, roles
from ticketd.protocol.runs.dependencies import Node
from ticketd.store import supervisors
from ticketd.store.git import libgit2
from ticketd.store.home.home import Home
from ticketd.supervisor import own_daemon, preflight, tidying
from ticketd.supervisor.night import Night, Say
from ticketd.supervisor.options import Options
from ticketd.supervisor.queue import Queue
from ticketd.supervisor.supervisor import Outcome, Show, Supervisor
from ticketd.system import awake, processes
from ticketd.workspace.runner import Interrupted

# Each order in hand takes a lock or two, and macOS allows only 256 files at first.
_OPEN_FILES = 8192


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
    libgit2.switch_on()
    repositories.note(home)
    processes.allow_open_files(_OPEN_FILES)
    machine = supervisors.name_machine(home)
    night = Night(home.refreshed(), options, machine, say)
    preflight.settle_confinement(night)
    supervisor = Supervisor(night, show)
    on_begin(supervisor)
    with ExitStack() as stack:
        presence = supervisors.announce(home)
        if presence:
            stack.enter_context(presence)
        stack.enter_context(awake.kept_awake())
        with suppress(Interrupted), _stopped_on_time(supervisor):
            preflight.look_around(night)
            if preflight.needs_trial(night, arguments):
                preflight.try_on_base(night)
        _note_the_start(night, supervisor.started, arguments)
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


def exit_code(outcome: Outcome) -> int:
    if outcome.stopped:
        return 4
    held_back = any(line.active for line in outcome.lines)  # A stale result may be.
    if not held_back and all(Node.of(each.order).released for each in outcome.entries):
        return 0
    return 5


def _note_the_start(night: Night, now: datetime, arguments: Sequence[str]) -> None:
    this = supervisors.LastWork(
        now.isoformat(),
        list(night.options.orders),
        list(arguments),
        part_of_queue=_is_part_of_queue(night),
    )
    supervisors.remember(night.home, this)


def _is_part_of_queue(night: Night) -> bool:
    """Naming an order to go on with it, as after `stop`, does not drop the others."""
    named, before = night.options.orders, supervisors.last_work(night.home)
    if not named or before is None or before.queue:
        return False
    entries = Queue(night.home).scan(night.home).entries
    begun = {entry.order.id for entry in entries if entry.order.supervised}
    return begun.issuperset(named)


def _tidy(night: Night) -> None:
    try:
        tidying.remove_finished(night, Queue(night.home).scan(night.home).entries)
    except TicketdError as error:
        night.say("", f"warning: finished workspaces were not removed: {error}")
    except Interrupted:
        pass


def _leave(night: Night, supervisor: Supervisor) -> None:
    """The daemon stays while a question is open."""
    orders = (entry.order for entry in supervisor.snapshot.entries)
    waiting = any(order.unsettled and not order.finished for order in orders)
    if not waiting:
        own_daemon.stop(night.home)
        supervisor.send_what_is_due()  # The daemon may not have sent the last ones.
