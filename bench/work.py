"""From an answer's commit to its worker's start, and what an idle supervisor costs."""

import json
import statistics
import subprocess
import time
from contextlib import contextmanager

import psutil

from bench.common import ENV, TICKETD, body, report, repository, run
from ticketd.ops import orders as new_orders
from ticketd.ops.answering import decide
from ticketd.protocol import inputs
from ticketd.protocol.model import By
from ticketd.protocol.moves import asking_moves
from ticketd.protocol.runs import supervision_moves
from ticketd.protocol.runs.supervision import Ending
from ticketd.protocol.runs.supervision_moves import Exit
from ticketd.store import orders, supervisors
from ticketd.store.home.home import open_home
from ticketd.store.writing import commit
from ticketd.supervisor import options
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry, Queue
from ticketd.supervisor.steps.preparing import Preparation

_PARKED = 200
_ANSWERS = 11
_IDLE_SECONDS = 60
# Its first act is to create a file, whose time is then that of its start.
_WORKER = ["sh", "-c", ': > "$0/$TICKETD_ORDER"; exec sleep 3600']
_QUESTION = inputs.questions({"question": "Which?", "options": ["This", "That"]})


def _park(home, machine, number):
    """An order as `work` leaves it once its worker has asked."""
    file = new_orders.new(home, f"Order {number}", body(number)).file
    moves = [
        lambda order, at: supervision_moves.take(order, machine, at),
        lambda order, at: supervision_moves.begin_run(order, "other", at),
        lambda order, at: asking_moves.ask(order, _QUESTION, at, {}),
        lambda order, at: supervision_moves.end_run(order, Exit(Ending.PARKED), at),
    ]
    change = orders.write(home, file, "ended", "supervisor", *moves)
    return Entry(change.file, change.order, committed=True)


@contextmanager
def _supervisor(root):
    command = [TICKETD, "work", "--jobs", str(_ANSWERS), "--", *_WORKER, root.parent]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=root, env=ENV, stdout=quiet) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def _latency(home, order_id):
    """The answer is made in this process, so the moment of its commit is known."""
    committed, real = [], commit.Writer.commit

    def note_the_moment(*args):
        real(*args)
        committed.append(time.time())

    commit.Writer.commit = note_the_moment
    try:
        decide.answer(home, order_id, {1: decide.decision(home, ["A"], "", By.USER)})
    finally:
        commit.Writer.commit = real
    started = home.root.parent / order_id
    give_up = time.monotonic() + 120
    while not started.exists():
        assert time.monotonic() < give_up, f"{order_id} was not resumed"
        time.sleep(0.05)
    return (started.stat().st_mtime - committed[0]) * 1000


def _cpu_seconds(process):
    """Its own, and those of the children that it has waited for, such as git."""
    return sum(process.cpu_times()[:4])


def _await_rest(process):
    before = None
    while before != (used := _cpu_seconds(process)):
        before = used
        time.sleep(0.5)


def _measure_idle(root, supervisor):
    pid = json.loads(run(root, TICKETD, "daemon", "status", "--json"))["pid"]
    daemon = psutil.Process(pid)
    before = [_cpu_seconds(each) for each in (supervisor, daemon)]
    time.sleep(_IDLE_SECONDS)
    own, daemons = (
        (_cpu_seconds(each) - used) / _IDLE_SECONDS * 100
        for each, used in zip((supervisor, daemon), before, strict=True)
    )
    report(f"idle supervisor, {_PARKED} parked orders", own, "% core", "target 1")
    report("its memory", supervisor.memory_info().rss / 1e6, "MB", "target 100")
    report("the daemon beside it", daemons, "% core")
    report("its memory", daemon.memory_info().rss / 1e6, "MB")


def main():
    with repository() as root:
        home = open_home(root, environ={})
        machine = supervisors.name_machine(home)
        home = home.refreshed()
        parked = [_park(home, machine, number) for number in range(_PARKED)]
        night = Night(home, options.read(home, [], _WORKER, {}), machine, print)
        snapshot = Queue(home).scan(home)
        for entry in parked[:_ANSWERS]:
            Preparation(night, entry, snapshot).run()
        with _supervisor(root) as supervisor:
            while not supervisors.is_attended(home, parked[-1].file, f"T{_PARKED:04}"):
                assert supervisor.status() != psutil.STATUS_ZOMBIE
                time.sleep(0.2)
            _await_rest(supervisor)
            _measure_idle(root, supervisor)
            samples = []
            for turn, entry in enumerate(parked[:_ANSWERS]):
                time.sleep(1 + turn / _ANSWERS)  # At every point of its rest in turn.
                samples.append(_latency(home, entry.order.id))
        what = f"answer's commit to the worker's start, among {_PARKED} parked"
        report(f"{what}, median", statistics.median(samples), note="target 1000")
        report("the same, the slowest", max(samples), note="target 2000")
