import os
import pickle
import shutil
import subprocess
import sys
import threading

import psutil
import pytest

from tests.support import until
from ticketd.errors import BadInput, Refused
from ticketd.guardian import guardian, transcript
from ticketd.store.run_locks import RunNote, WorkerLock

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")

# An agent with a grandchild in a session of its own, whose parent has exited.
FAMILY = """
import os, subprocess, sys, time
sleeper = "import time; time.sleep(120)"
starter = f'''import subprocess, sys
print(subprocess.Popen([sys.executable, "-c", {sleeper!r}], start_new_session=True).pid)
'''
subprocess.run([sys.executable, "-c", starter], stdout=sys.stdout)
print(os.getpid(), flush=True)
time.sleep(120)
"""


@pytest.fixture
def lock(tmp_path):
    made = WorkerLock(tmp_path / "locks", "T0001", "T0001")
    yield made
    guardian.stop(made, grace=0)
    guardian.wait(made)


@pytest.fixture
def start(lock, tmp_path):
    def start(script, program=sys.executable, **options):
        log = tmp_path / "state" / "run.log"
        command = [program, "-c", script]
        launch = guardian.GuardedLaunch(command, tmp_path, os.environ, log, **options)
        return guardian.start(lock, launch)

    return start


def printed(tmp_path):
    return transcript.read(tmp_path / "state" / "run.log")[0].decode().split()


def family(tmp_path):
    until(lambda: len(printed(tmp_path)) == 2)
    return [psutil.Process(int(pid)) for pid in printed(tmp_path)]


def running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_it_leaves_the_output_and_the_exit_code(lock, start, tmp_path):
    assert lock.look() is None
    script = "import sys; print(input()); print('err', file=sys.stderr); sys.exit(7)"
    start(script, stdin=b"brief\n", note=RunNote(["sh"], event=2))
    run = guardian.wait(lock)
    assert (run.alive, run.exit_code, run.stopped) == (False, 7, False)
    assert run.note == RunNote(["sh"], event=2)
    assert sorted(printed(tmp_path)) == ["brief", "err"]


def test_a_second_start_is_refused_and_stop_ends_the_tree(lock, start, tmp_path):
    first = start(FAMILY)
    members = family(tmp_path)
    shutil.rmtree(tmp_path / "state")
    with pytest.raises(Refused, match=f"pid {first.guardian_pid}") as refusal:
        start("pass")
    assert refusal.value.code == "already-running"
    assert guardian.stop(lock)
    assert guardian.wait(lock).stopped
    assert not any(map(running, members))


@posix
def test_an_agent_is_asked_first_and_killed_after_the_grace(lock, start, tmp_path):
    start(
        "import signal, time\n"
        "signal.signal(signal.SIGTERM, lambda *_: print('asked', flush=True))\n"
        "print('up', flush=True); time.sleep(120)"
    )
    until(lambda: printed(tmp_path))
    guardian.stop(lock, grace=0.1)
    assert guardian.wait(lock).exit_code == 128 + 9
    assert printed(tmp_path)[:2] == ["up", "asked"]


@pytest.mark.parametrize("victim", ["guardian", pytest.param("deputy", marks=posix)])
def test_the_tree_is_gone_before_the_lock_is_free(lock, start, tmp_path, victim):
    process = psutil.Process(start(FAMILY).guardian_pid)
    members = family(tmp_path)
    if victim == "deputy":
        [process] = process.children()
    process.kill()
    until(lambda: not lock.look().alive)
    assert not any(map(running, members))


@posix
def test_what_survives_both_still_counts_until_it_is_ended(lock, start, tmp_path):
    process = psutil.Process(start(FAMILY).guardian_pid)
    members = family(tmp_path)
    both = [process, *process.children()]
    for each in both:
        each.suspend()
    for each in reversed(both):
        each.kill()
    until(lambda: lock.look().unguarded)
    run = guardian.look(lock)
    assert (run.alive, run.exit_code) == (False, None)
    assert not any(map(running, members))


def test_a_notice_on_its_way_outlives_the_worker(lock, start, tmp_path):
    start(
        "import os, subprocess, sys; from ticketd.system import processes as p\n"
        "quiet = dict.fromkeys(['stdin', 'stdout', 'stderr'], subprocess.DEVNULL)\n"
        "command = [sys.executable, '-c', 'import time; time.sleep(120)']\n"
        "print(p.detach(command, env=p.outside_any_run(os.environ), **quiet).pid)"
    )
    assert guardian.wait(lock).exit_code == 0
    sender = psutil.Process(int(printed(tmp_path)[0]))
    assert running(sender)
    sender.kill()


def test_a_missing_program_is_named(lock, start):
    with pytest.raises(BadInput, match="no-such-agent cannot be run"):
        start("", program="no-such-agent")
    assert not lock.look().alive


def test_looking_never_makes_a_start_fail(lock):
    done = threading.Event()

    def keep_looking():
        while not done.is_set():
            lock.look()

    looker = threading.Thread(target=keep_looking)
    looker.start()
    try:
        for _ in range(50):
            with lock.take() as held:
                assert lock.look().alive
                held.record_end(0, stopped=False)
    finally:
        done.set()
        looker.join()


def test_a_guardian_whose_starter_has_died_starts_nothing(lock, tmp_path):
    """The starter's successor may already have written that run off."""
    command = [sys.executable, "-c", "open('ran', 'w')"]
    launch = guardian.GuardedLaunch(
        command, tmp_path, dict(os.environ), tmp_path / "log"
    )
    reading, writing = os.pipe()
    os.close(reading)
    program = [sys.executable, "-m", "ticketd.guardian.process"]
    subprocess.run(program, input=pickle.dumps((lock, launch)), stdout=writing)
    os.close(writing)
    assert lock.look() is None
    assert not (tmp_path / "ran").exists()
