"""What the kernel's locks say of an order's worker, and of the Tower."""

import os
from contextlib import suppress
from datetime import datetime

from ticketd.channel import feed, stall_flags
from ticketd.errors import TicketdError
from ticketd.protocol.model import Order
from ticketd.protocol.runs import accounting, supervision
from ticketd.protocol.runs.accounting import Process, Seen
from ticketd.store import nights, run_locks, supervisors
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile, locate
from ticketd.store.remote import code
from ticketd.store.run_locks import Run, WorkerLock


def last_run(lock: WorkerLock) -> Run | None:
    run = lock.look()
    if run is None or lock.is_superseded(run):
        return None
    return run


def seen(home: Home, file: OrderFile, order: Order, run: Run | None) -> Seen:
    attended = order.supervised and supervisors.is_attended(home, file, order.id)
    process = _process(run) if run else None
    return Seen(
        home.now(), supervisors.machine(home), process, attended, code.signs(home)
    )


def unnoticed_exit(home: Home, order: Order) -> str | None:
    """The token of the order's last run, if it has ended and nobody goes on."""
    if order.supervised and supervision.machine(order) != supervisors.machine(home):
        return _silence(home, order)
    if order.supervised and supervision.open_run(order) is None:
        return None
    if order.supervised and _work_will_resume(home, order.id):
        return None
    # Finding the order's file may be slow, so first see whether anything has ended.
    runs = map(last_run, run_locks.all_with_id(home, order.id))
    if all(run is None or run.alive for run in runs):
        return None
    try:
        file = locate(home, order.id)
    except TicketdError:
        return None
    run = last_run(run_locks.of_order(home, file, order.id))
    if run and accounting.worker(order, seen(home, file, order, run)).unnoticed:
        return run.token
    return None


def _silence(home: Home, order: Order) -> str | None:
    """Of another machine. With shared code, a `work` here takes its orders over."""
    if home.settings.shares_code and _work_will_resume(home, order.id):
        return None
    known = Seen(home.now(), supervisors.machine(home), signs=code.signs(home))
    worker = accounting.worker(order, known)
    return f"silent since {worker.since}" if worker.unnoticed else None


def _work_will_resume(home: Home, order_id: str) -> bool:
    """A new `work` starts the daemon a moment before it takes its orders."""
    last = nights.latest(home)
    return last is not None and last.takes(order_id) and supervisors.any_running(home)


def tower_is_gone(home: Home) -> bool:
    """`run --tower` started one, it has ended, and no other has turned up since."""
    run = last_run(run_locks.of_tower(home))
    return run is not None and not run.alive and not feed.watched(home)


def signs(home: Home) -> set[str]:
    """Differs once a worker or a supervisor has come or gone, or a worker is stuck."""
    flags = {f"{name} {need}" for name, need in stall_flags.current(home).items()}
    return {*run_locks.alive(home), *flags, f"work {supervisors.any_running(home)}"}


def _process(run: Run) -> Process:
    ended = last_heard = None
    if run.ended_at:
        ended = _time(run.ended_at)
    elif run.transcript and not run.alive:
        with suppress(OSError):
            last_heard = _time(os.stat(run.transcript).st_mtime)
    started = _time(run.started_at)
    return Process(run.alive, started, ended, last_heard, run.note.event)


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds)).astimezone()
