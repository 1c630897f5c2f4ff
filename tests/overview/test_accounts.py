"""Every order is accounted for, with no daemon and whatever was killed."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from tests.night import Agent
from tests.spec.pages import valid
from tests.support import posix_only, until
from ticketd.channel import notices
from ticketd.channel.retry_queue import RetryQueue
from ticketd.guardian import guardian
from ticketd.ops import daemon, orders
from ticketd.ops.answering import messages
from ticketd.ops.sessions import idle
from ticketd.ops.timers.timers import Timers
from ticketd.overview import health, status
from ticketd.protocol.model import By
from ticketd.store.orders import locate


@pytest.fixture
def told(monkeypatch):
    """The notices that this process sends to the user."""
    texts = []
    monkeypatch.setattr(notices, "send", lambda _, notice: texts.append(notice.text))
    return texts


def standing(repo, order_id="T0001"):
    home = repo.home()
    found = [each.to_json(home.now()) for each in status.board(home).orders]
    return next(each for each in valid("status", found) if each["id"] == order_id)


def tick(repo):
    timers = Timers(repo.home(), RetryQueue())
    timers.scan()
    timers.tick()


def take_lock(repo):
    """Left without an end, it is what a reboot leaves."""
    home = repo.home()
    return guardian.take(guardian.of_order(home, locate(home, "T0001")))


def test_a_lost_worker_is_seen_and_told_once_until_another_starts(repo, told):
    repo.new()
    with take_lock(repo):
        orders.start(repo.home(), "T0001")
        tick(repo)
        assert (standing(repo)["worker"]["state"], told) == ("running", [])

    found = standing(repo)
    assert found["worker"]["state"] == "exited"
    assert found["waits"][0]["command"] == "ticketd run T0001 -- AGENT"
    [check] = health.workers(repo.home())
    assert (check.verdict, check.fix) == ("warning", "Run: ticketd run T0001 -- AGENT")
    tick(repo)
    tick(repo)
    assert told == ["The worker of T0001 has exited with the order unfinished."]

    orders.start(repo.home(), "T0001")
    assert standing(repo)["worker"]["state"] == "none"
    assert health.workers(repo.home())[0].verdict == "ok"


def test_the_questions_of_a_tower_that_is_gone_are_the_users(repo, told):
    repo.record_wakes()
    with guardian.take(guardian.of_tower(repo.home())):
        repo.ask(repo.new())
        assert (standing(repo)["waits"][0]["waits_for"], told) == ("tower", [])

    idle.tower_has_exited(repo.home())
    assert standing(repo)["waits"][0]["waits_for"] == "user"
    assert told == ["T0001 Q-1 is waiting, and no Tower is listening."]

    repo.answer(by="tower")  # So there is another one.
    repo.ask(repo.new("Next"))
    assert standing(repo, "T0002")["waits"][0]["waits_for"] == "tower"
    assert len(told) == 1


def test_with_no_tower_the_question_of_a_worker_under_run_is_the_users(repo, told):
    repo.new()
    with take_lock(repo):
        repo.ask()
        assert standing(repo)["waits"][0]["waits_for"] == "user"
        repo.record_wakes()
        assert standing(repo)["waits"][0]["waits_for"] == "tower"


def test_a_queued_order_says_what_it_waits_for(repo):
    home = repo.home()
    repo.new()
    orders.new(home, "Second", after=["T0001", "T0009"])
    messages.tell(home, "T0001", "Mind the tax", By.USER)

    [message, start] = standing(repo)["waits"]
    assert (message["ref"], message["notes"]) == ("M-1", ["unread"])
    assert start["text"] == "ticketd work -- AGENT"
    assert standing(repo, "T0002")["waits"][0]["notes"] == [
        "waits for T0009, which is no order",
        "waits for T0001 (PENDING)",
    ]


@posix_only("The worker is a shell script")
def test_a_night_that_is_killed_outright(repo):
    repo.config(web="false")
    repo.new()
    agent = Agent(repo, "echo thinking; hang")
    work = agent.spawn()
    worker = psutil.Process(agent.hanging())
    assert standing(repo)["worker"]["state"] == "running"

    daemon.stop(repo.home())
    for pid in (work.process.pid, worker.ppid(), worker.pid):
        with suppress(ProcessLookupError):  # The worker may go with its guardian.
            os.kill(pid, signal.SIGKILL)
    until(lambda: standing(repo)["worker"]["state"] == "exited")
    printed = repo.run("status").out
    assert "To go on, run: ticketd work\n" in printed
    assert os.path.relpath(standing(repo)["transcript"], repo.root) in printed
