"""A whole night of `ticketd work`, in which all that can go wrong does.

    python -m tests.reliability.night [--orders 200] [--jobs 50] [--outage 600]
                                      [--into DIRECTORY]

The supervisor, the daemon, the guardians and the workers' commands are the installed
ones. This process plays the Tower, which answers only when it has been woken, and kills
the others. `night_worker.py` is the agent, and `night_checks.py` judges the morning.
"""

import argparse
import itertools
import os
import random
import shlex
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from tests.listeners import Service
from tests.reliability import night_assuming, night_budget, night_checks
from tests.reliability.night_outage import Outage
from tests.support import PROJECT, Repo
from ticketd.errors import Refused
from ticketd.guardian import guardian
from ticketd.ops import daemon, orders
from ticketd.ops.answering import messages
from ticketd.protocol.model import By, Status
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.dependencies import Node
from ticketd.store import nights
from ticketd.supervisor.queue import Queue
from ticketd.system import tree

_CHECK = f"sh check.sh {night_checks.SECRET}"
# A result may name a file that it needs, which must then be there too.
_CHECK_SCRIPT = """\
echo "$NIGHT_SECRET"
! grep -qs bad T*.txt || exit 1
for needed in $(grep -hs ^out/ T*.txt); do test -f "$needed" || exit 1; done
"""
_LATE_SECONDS = 20
_QUIET_SECONDS = 5
_STALL_SECONDS = 180


@dataclass(frozen=True)
class Part:
    """An order's part in the night."""

    title: str
    acts: str = ""
    answer: str = "soon"  # Or `late`, `parked`, `unsupervised` or `never`.
    message: bool = False
    after: tuple[int, ...] = ()  # How many places before it its dependencies are.
    ends: str = "done"  # Or `blocked`, `asking` or `held back`.


# Twenty orders have every part. Those that take a minute, or stop all, come less often.
_OFTEN = [
    Part("Export invoices", "stash"),
    Part("Round the totals", "ask"),
    Part("Import the ledger", "crash"),
    Part("Rename the columns", "ask-stale", answer="late", message=True),
    Part("Merge the reports", "reset", after=(4, 3)),
    Part("Cache the index", "fail-check"),
    Part("匯出每月報表", "ask ask", answer="unsupervised"),
    Part("Trim the logs", "finish-stale", message=True),
    Part("Retry the upload", "quit leave-draft"),
    Part("Sort the queue", "ask lose-session", message=True),
    Part("Filter drafts", "ask", after=(5,)),
    Part("Update the manual", "need-ignored"),
    Part("Split the parser", "rewrite-check", after=(1,)),
    Part("Tidy the schema", "leave-ignored", message=True),
]
_SELDOM = [
    Part("Choose a date format", "ask-and-stay", answer="parked"),
    Part("Translate the page", "limit"),
    Part("Port the printer driver", "hopeless " * 20, ends="blocked"),
    Part("Print the labels", after=(1,), ends="held back"),
    Part("Drop the old tables", "ask", answer="never", ends="asking"),
    Part("Compact the database", after=(1,), ends="held back"),
]
_ASSUMING = [Part("Pad the numbers", "ask"), Part("Align the table", after=(1,))]
_SPENDER = Part("Polish the prose", "spend " * 50)


class Night:
    def __init__(self, directory, count, jobs, seed, outage):
        self.repo = Repo(directory / "project")
        self.notes = directory / "notes"
        self.jobs = jobs
        self.outage = Outage(self.notes, outage)
        self.rng = random.Random(seed)
        self.parts = {}
        self.given = {}  # By order, the names of the answers and messages that it got.
        self.happened = Counter()
        self.supervisor = None
        self.service = Service()
        self._count = count
        self._woken_at = {}
        self._begun = set()  # The names of what is being given, or has been.
        self._errands = []
        self._pool = ThreadPoolExecutor(4)

    # The evening

    def prepare(self):
        repo = self.repo.init()
        repo.git("config", "user.name", "ticketd tests")
        repo.git("config", "user.email", "tests@example.invalid")
        repo.write("check.sh", _CHECK_SCRIPT)
        repo.write(".gitignore", "out/\n")
        repo.commit()
        self.notes.mkdir()
        agent = self.notes / "claude"
        agent.write_text(
            f"#!{sys.executable} -IS\n"
            + (PROJECT / "tests/reliability/night_worker.py").read_text()
        )
        agent.chmod(0o755)
        parts = itertools.cycle([*_SELDOM, *_OFTEN * 6])
        for part in itertools.islice(parts, self._count):
            self.write_order(part)
        repo.record_wakes()
        repo.config(notifyUrl=self.service.url)
        threading.Thread(target=self.service.serve_forever, daemon=True).start()

    def write_order(self, part):
        after = [list(self.parts)[-places] for places in part.after]
        body = "Write the result to a file that is named after the order."
        done = orders.new(self.repo.home(), part.title, body, after=after)
        order_id = done.order.id
        self.parts[order_id] = part
        self.given[order_id] = set()
        (self.notes / f"{order_id}.acts").write_text(part.acts)
        (self.notes / f"{order_id}.path").write_text(str(done.file.path))
        (self.notes / f"{order_id}.journal").touch()

    def journal(self, order_id):
        return (self.notes / f"{order_id}.journal").read_text().splitlines()

    # The night

    def run(self):
        queue = Queue(self.repo.home())
        self._start_supervisor()
        began = progress_at = reported_at = time.monotonic()
        commits = self._commits()
        kill_at = commits + self._commits_between_kills()
        while True:
            time.sleep(1)
            now = time.monotonic()
            entries = queue.scan(self.repo.home()).entries
            self._count_workers()
            self._play_the_tower(entries)
            restart = partial(self._kill_the_supervisor, entries)
            if self.outage.goes_on([each.order for each in entries], restart):
                progress_at = now
            left = [each for each in entries if not self._is_settled(each.order)]
            if not left and not self._errands:
                break
            assert self.supervisor.process.poll() is None, self.supervisor.printed(2)
            if commits >= kill_at:
                self._kill_something(entries)
                kill_at = commits + self._commits_between_kills()
            elif now > progress_at + _QUIET_SECONDS and self._awaits_a_kill():
                self._kill_the_supervisor(entries)
            if now > reported_at + 15:
                reported_at = now
                print(f"{now - began:4.0f} s: {len(left)} orders to go", flush=True)
            before, commits = commits, self._commits()
            if commits != before:
                progress_at = now
            stalled = [each.order.id for each in left]
            assert now < progress_at + _STALL_SECONDS, f"Stalled: {stalled}"
        self.happened["seconds"] = round(time.monotonic() - began)
        self.supervisor.process.terminate()
        self.supervisor.process.wait(120)

    def _commits(self):
        return int(self.repo.git("rev-list", "--count", "HEAD"))

    def _commits_between_kills(self):
        """Not seconds: on a busy machine, no supervisor would live to do a thing."""
        return self.rng.uniform(0.5, 1.5) * max(self.jobs, 10)

    def _awaits_a_kill(self):
        """Some answers are given only while no supervisor runs."""
        waiting = self._woken_at.keys() - self._begun
        order_ids = (name.split("-")[1] for name in waiting)
        return any(self.parts[each].answer == "unsupervised" for each in order_ids)

    def _start_supervisor(self):
        if nights.latest(self.repo.home()):
            self.supervisor = self.repo.spawn("work")
            return
        options = f"--jobs {self.jobs} --check {shlex.quote(_CHECK)} --follow"
        options += f" --budget {10 * self._count}"
        agent = shlex.quote(str(self.notes / "claude"))
        self.supervisor = self.repo.spawn(f"work {options} -- {agent}")

    def _count_workers(self):
        """The first workers wait for each other, so every slot is really in use."""
        running = 0
        for order_id in self.parts:
            starts = [line for line in self.journal(order_id) if line[:6] == "start "]
            running += bool(starts) and psutil.pid_exists(int(starts[-1].split()[1]))
        most = max(running, self.happened["workers at once"])
        self.happened["workers at once"] = most
        if most >= min(self.jobs, sum(not p.after for p in self.parts.values())):
            (self.notes / "go").touch()

    def _is_settled(self, order):
        match self.parts[order.id].ends:
            case "blocked":
                return order.status == Status.BLOCKED
            case "asking":
                return bool(order.unsettled) and not supervision.open_run(order)
            case "held back":
                return True
        return order.status == Status.BLOCKED or Node.of(order).released

    # The Tower

    def _play_the_tower(self, entries, unsupervised=False):
        for errand in [each for each in self._errands if each.done()]:
            self._errands.remove(errand)
            errand.result()
        wakes = Counter(self.repo.wakes)
        for entry in entries:
            order = entry.order
            if self.parts[order.id].message and self.journal(order.id):
                self._give(f"m-{order.id}-1", order.id, self._tell)
            for question in order.unsettled:
                name = "a" + question.asked.text.split()[-1].strip("q?")
                if wakes[night_checks.wake_line(order, "question")] < question.number:
                    continue
                waited = time.monotonic() - self._woken_at.setdefault(
                    name, time.monotonic()
                )
                if self._is_time_to_answer(order, waited, unsupervised):
                    self._give(name, order.id, self._answer, question.number)

    def _is_time_to_answer(self, order, waited, unsupervised):
        return {
            "soon": True,
            "late": waited > _LATE_SECONDS,
            "parked": not supervision.open_run(order),
            "unsupervised": unsupervised,
            "never": False,
        }[self.parts[order.id].answer]

    def _give(self, name, order_id, how, *arguments):
        if name not in self._begun:
            self._begun.add(name)
            self._errands.append(self._pool.submit(how, order_id, name, *arguments))

    def _answer(self, order_id, name, number):
        self.repo.answer(order_id, number, "B", f"See {name}", by="tower")
        self.given[order_id].add(name)

    def _tell(self, order_id, name):
        with suppress(Refused):  # The order may have finished.
            messages.tell(self.repo.home(), order_id, f"Mind {name}", By.USER)
            self.given[order_id].add(name)

    # The killer

    def _kill_something(self, entries):
        victims = ["supervisor", "daemon", "guardian", "supervisor", "daemon"]
        victim = victims[self.happened["kills"] % len(victims)]
        self.happened["kills"] += 1
        home = self.repo.home()
        if victim == "supervisor":
            self._kill_the_supervisor(entries)
        elif victim == "daemon" and (pid := daemon.status(home)["pid"]):
            tree.kill_holder(pid, home.daemon_lock)
            self.happened["daemons killed"] += 1
        elif victim == "guardian":
            self._kill_a_guardian(home, entries)

    def _kill_the_supervisor(self, entries):
        self.supervisor.process.kill()
        self.supervisor.process.wait()
        self.happened["supervisors killed"] += 1
        self._play_the_tower(entries, unsupervised=True)
        for errand in self._errands:
            errand.result()
        self._start_supervisor()

    def _kill_a_guardian(self, home, entries):
        """Only of an order that ends the same if an act is cut short."""
        for entry in self.rng.sample(entries, len(entries)):
            if self.parts[entry.order.id] in _SELDOM:
                continue
            lock = guardian.of_order(home, entry.file, entry.order.id)
            run = lock.look()
            if run and run.alive and run.guardian_pid:
                claim = lock.directory / f"{lock.name}.claim"
                tree.kill_holder(run.guardian_pid, claim)
                self.happened["guardians killed"] += 1
                return

    def close(self):
        """After a failure too, nothing runs on."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # `timeout` sends two.
        self._pool.shutdown(cancel_futures=True)
        printed = [each.printed(1) + each.printed(2) for each in self.repo.children]
        (self.notes / "work.log").write_text("\n".join(printed))
        self.repo.close()
        for process in night_checks.processes_of(self.notes):
            tree.end(process.pid)
        self.repo.git("config", "--unset", "ticketd.notifyUrl", check=False)


def isolate(directory):
    """The developer's own settings could wake a real Tower."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "CT_", "BAT_", "TMUX", "TICKETD_", "XDG_")):
            del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ |= {
        "HOME": str(directory),
        "GIT_CONFIG_NOSYSTEM": "1",
        "TICKETD_STATE_DIR": str(directory / "state"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NIGHT_NOTES": str(directory / "notes"),
        "NIGHT_SECRET": night_checks.SECRET,
        "no_proxy": "127.0.0.1",
    }
    identity = "[user]\nname = ticketd tests\nemail = tests@example.invalid\n"
    (directory / ".gitconfig").write_text(identity)


def play(directory, count, jobs, seed, outage):
    isolate(directory)
    night = Night(directory, count, jobs, seed, outage)
    try:
        night.prepare()
        night.run()
        faults = [*night_checks.faults(night), *night.outage.faults(night)]
        print(night_checks.figures(night))
        faults += night_assuming.faults(night, _ASSUMING)
        faults += night_budget.faults(night, _SPENDER)
    finally:
        night.close()
    for fault in faults:
        print(f"FAULT: {fault}")
    print(f"{len(faults)} faults in {count} orders, {jobs} at once")
    return 1 if faults else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--orders", type=int, default=200)
    parser.add_argument("--jobs", type=int, help="default: a quarter of the orders")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--outage", type=int, default=600, help="its seconds")
    parser.add_argument("--into", type=Path, help="a new directory for the repository")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    size = options.orders, options.jobs or max(options.orders // 4, 1), options.seed
    directory = options.into or Path(tempfile.mkdtemp(prefix="ticketd-night-"))
    directory.mkdir(parents=True, exist_ok=True)
    print(f"The repository is kept, in {directory / 'project'}", flush=True)
    return play(directory.resolve(), *size, options.outage)


if __name__ == "__main__":
    sys.exit(main())
