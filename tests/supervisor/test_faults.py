"""The ways in which supervisors are known to fail."""

import os
import pty
import signal
import subprocess

import pytest

from tests.night import Agent, InProcess, endings
from tests.support import TICKETD, until
from ticketd.errors import GitFailure
from ticketd.guardian import guardian
from ticketd.ops import daemon
from ticketd.protocol.runs import supervision, supervision_moves
from ticketd.store import orders, supervisors
from ticketd.store.orders import locate
from ticketd.supervisor import tasks
from ticketd.supervisor.steps import runs


def record(repo, *moves):
    """As a supervisor that is killed right after its commit, and has told nobody."""
    home = repo.home()
    machine = supervisors.name_machine(home)

    def take(order, at):
        return supervision_moves.take(order, machine, at)

    orders.write(home, locate(home, "T0001"), "take", "supervisor", take, *moves)


def end(night):
    night.supervisor.stop("the test is over")
    night.run()


def test_a_run_whose_guardian_is_killed_does_not_count_as_running(repo):
    repo.new()
    agent = Agent(repo, "hang")
    night = InProcess(agent)
    night.run_until("T0001", "running")
    agent.hanging()
    home = repo.home()
    lock = guardian.of_order(home, locate(home, "T0001"))
    os.kill(lock.look().guardian_pid, signal.SIGKILL)
    night.run_until("T0001", "starting")
    end(night)
    assert endings(repo)[0] == "lost"
    assert not supervision.faults(repo.order())


def test_only_news_from_another_resumes_a_parked_worker(repo):
    """Not its own writing, nor a restart, nor time. Each would waste a model call."""
    repo.new()
    record(repo, lambda order, at: supervision_moves.begin_run(order, "other", at))
    repo.ask()
    agent = Agent(repo, "hang")
    night = InProcess(agent)
    night.run_until("T0001", "parked")
    repo.run("report T0001 --file -", "Half done", env={"TICKETD_ROLE": "worker"})
    repo.edit("Half done", "Half done, and more")
    repo.commit()
    night.skip(days=3)
    night.run_until("T0001", "parked")
    assert supervision.runs(repo.order().events) == 1
    repo.answer()
    night.run_until("T0001", "running")
    night.skip(hours=8)  # The machine sleeps, which is not the worker's silence.
    night.run_until("T0001", "running")
    end(night)
    assert endings(repo) == ["parked", "stopped"]


def test_a_step_that_keeps_failing_raises_one_alarm(repo, service, monkeypatch):
    repo.new()
    night = InProcess(Agent(repo))
    tries = []

    def start(*_):
        tries.append(1)
        if len(tries) == 9:
            night.supervisor.stop("the test is over")
        raise GitFailure("git-failed", "The disk is full.")

    monkeypatch.setattr(runs, "start", start)
    monkeypatch.setattr(tasks, "_LONGEST_PAUSE", 0)
    night.run()
    assert night.said.count("T0001 is stuck: The disk is full.") == 1
    [notice] = service.heard(repo, 1)
    assert "cannot go on with T0001" in notice


def test_a_new_supervisor_sends_the_notice_that_a_killed_one_did_not(repo):
    repo.record_wakes()
    repo.new()
    record(repo, lambda order, at: supervision_moves.give_up(order, "enough", at))
    for _ in range(2):
        InProcess(Agent(repo)).run()
    assert repo.wakes == ["T0001 needs help"]


def test_two_supervisors_that_start_together_run_each_order_once(repo):
    for number in range(3):
        repo.new(f"Order {number}")
    agent = Agent(repo)
    for night in [agent.spawn(), agent.spawn()]:
        night.result()
    assert sorted(agent.starts) == ["T0001", "T0002", "T0003"]
    assert not any(supervision.awaits_check(repo.order(each)) for each in agent.starts)
    assert not daemon.answers(repo.home())


@pytest.mark.slow
def test_the_night_outlasts_its_terminal_and_its_daemon(repo):
    repo.new()
    script = """echo $$ > "$notes/$id.pid"
    until [ -f "$notes/go" ]; do sleep 0.1; done; save; finish"""
    agent = Agent(repo, script)
    window, terminal = pty.openpty()
    night = subprocess.Popen(
        [TICKETD, *agent.command()],
        cwd=repo.root,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: os.login_tty(terminal),
    )
    try:
        os.close(terminal)
        agent.hanging()
        assert os.read(window, 100)
        os.close(window)
        killed = daemon.status(repo.home())["pid"]
        os.kill(killed, signal.SIGKILL)
        until(lambda: daemon.status(repo.home())["pid"] not in (None, killed), 60)
        (agent.notes / "go").touch()
        assert night.wait(90) == 0
    finally:
        (agent.notes / "go").touch()
        night.kill()
    assert not supervision.awaits_check(repo.order())
    assert not daemon.answers(repo.home())
