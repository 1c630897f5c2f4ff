"""From an answer's commit to its waiter's exit, and what waiting costs the daemon and a
waiter.
"""

import json
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager

import psutil

from bench.common import ENV, TICKETD, report, repository, run, timed
from ticketd.channel import client
from ticketd.ops.answering import decide
from ticketd.ops.asking import ask
from ticketd.protocol import inputs
from ticketd.protocol.model import By
from ticketd.store.home.home import open_home
from ticketd.store.writing import commit

_IDLE_SECONDS = 120  # At least one rescan falls inside.


def _ask(home, number, text="Yes?"):
    return ask.ask(
        home,
        f"T{number:04}",
        inputs.questions({"question": text, "options": ["Yes", "No"]}),
    ).questions[0]


@contextmanager
def _waiter(root, number):
    with subprocess.Popen(
        [TICKETD, "wait", f"T{number:04}"], cwd=root, env=ENV, stdout=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _await_waiters(home, count):
    while (client.request(home, "status") or {}).get("waiters") != count:
        time.sleep(0.05)


@contextmanager
def _crowd(root, home, count):
    """Waiters on other orders."""
    with ExitStack() as stack:
        for position, number in enumerate(range(501, 501 + 2 * count, 2), 1):
            _ask(home, number)
            stack.enter_context(_waiter(root, number))
            if position % 2 == 0:
                _await_waiters(home, position)
        yield


def _latencies(root, home, numbers, others=None):
    """The answer is made in this process, so that the moment at which git has committed
    it is known.
    """
    samples, committed, real = [], [], commit.Writer.commit

    def note_the_moment(*args):
        real(*args)
        committed.append(time.perf_counter())

    commit.Writer.commit = note_the_moment
    try:
        for turn, number in enumerate(numbers):
            question = _ask(home, number)
            with _waiter(root, number) as waiter:
                if others is not None:
                    _await_waiters(home, others + 1)
                time.sleep(
                    0.6 + 0.2 * turn / len(numbers)
                )  # At every point of the poll's cycle in turn.
                decide.answer(
                    home,
                    f"T{number:04}",
                    {question.number: decide.decision(home, ["A"], "Yes", By.TOWER)},
                )
                assert waiter.wait() == 0
                samples.append((time.perf_counter() - committed[-1]) * 1000)
    finally:
        commit.Writer.commit = real
    return samples


def _bare_commit(root):
    (root / "notes.txt").write_text(str(time.time()))
    return timed(
        lambda: run(root, "git", "commit", "-qm", "Note", "--only", "notes.txt")
    )


def _share_of_a_core(process, seconds):
    before = sum(process.cpu_times()[:4])
    time.sleep(seconds)
    return (sum(process.cpu_times()[:4]) - before) / seconds * 100


def main():
    with repository(1_000) as root:
        home = open_home(root, environ={})
        on_file = _latencies(root, home, range(1, 42, 2))
        report(
            "commit to the waiter's exit, file, median",
            statistics.median(on_file),
            note="target 400",
        )
        _ask(home, 99)
        with _waiter(root, 99) as waiter:
            time.sleep(2)
            report(
                "a waiter on the file channel",
                _share_of_a_core(psutil.Process(waiter.pid), 20),
                "% core",
                "target 1",
            )
        run(root, TICKETD, "daemon", "start")
        median = statistics.median(_latencies(root, home, range(101, 142, 2), others=0))
        bare = statistics.median(_bare_commit(root) for _ in range(21))
        report("commit to the waiter's exit, socket, median", median, note="target 100")
        report(
            f"the same, in runs of git commit --only ({bare:.1f} ms)",
            median / bare,
            "runs",
            "target 6",
        )
        with _crowd(root, home, 100):
            crowded = _latencies(root, home, range(201, 401, 2), others=100)
        report(
            "the same among 100 waiters, 99th percentile",
            statistics.quantiles(crowded, n=100, method="inclusive")[98],
            note="target 250",
        )
    idle_daemon()


def idle_daemon():
    with repository(10_000) as root:
        daemon = psutil.Process(
            json.loads(run(root, TICKETD, "daemon", "start", "--json"))["pid"]
        )
        with _crowd(root, open_home(root, environ={}), 200):
            time.sleep(
                65
            )  # The generated questions get their one wake-up after a minute.
            report(
                "idle daemon, 10,000 orders, 200 waiters",
                _share_of_a_core(daemon, _IDLE_SECONDS),
                "% core",
                "target 0.5",
            )
            report("its memory", daemon.memory_info().rss / 1e6, "MB", "target 120")
