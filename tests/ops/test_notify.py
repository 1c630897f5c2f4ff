"""The sender: what failed stays due, and nothing goes out twice."""

import logging
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tests.support import QUESTION, Clock, received, until
from ticketd.channel import tower_routes
from ticketd.channel.retry_queue import RetryQueue
from ticketd.errors import Refused
from ticketd.ops import bat, notify, orders
from ticketd.ops.answering import decide
from ticketd.ops.timers.leases import Leases
from ticketd.ops.timers.timers import Timers
from ticketd.protocol.model import By, Status
from ticketd.protocol.notices import notifications

BY_HAND = """
### Questions for the Tower

#### Q-1: Publish it?
- Kind: publish
"""


@pytest.fixture(autouse=True)
def one_order(repo):
    repo.record_wakes()
    repo.new()


def daemon_round(repo, clock):
    """Returns a function that moves the clock, and then runs the timers."""
    queue = RetryQueue(spawn=lambda work: work())
    timers = Timers(repo.home(clock), queue, Leases(lambda: clock().timestamp()))

    def later(**delta):
        clock.advance(**delta)
        timers.scan()
        timers.tick()

    return later


def test_a_finish_whose_wake_up_failed_is_told_when_it_is_repeated(repo):
    repo.config(wake="false")
    assert "could not be woken" in orders.finish(repo.home(), "T0001").warnings[0]
    repo.record_wakes()
    for _ in range(2):
        assert "be woken" not in str(orders.finish(repo.home(), "T0001").warnings)
    assert repo.wakes == ["T0001 done"]


@pytest.mark.parametrize(("hours", "wakes"), [(0, ["T0001 done"]), (2, [])])
def test_the_timers_tell_of_a_recent_finish_that_nobody_has(repo, hours, wakes):
    clock = Clock()
    repo.config(wake="false")
    orders.finish(repo.home(clock), "T0001")
    repo.record_wakes()
    later = daemon_round(repo, clock)
    later(hours=hours)
    assert repo.wakes == []
    later(seconds=60)
    later(seconds=60)
    assert repo.wakes == wakes


def test_of_two_senders_at_once_one_sends(repo, monkeypatch):
    repo.config(wake="false")
    done = orders.finish(repo.home(), "T0001")
    sending, may_end, sent = Event(), Event(), []

    def slow_route(home, line, retry):
        sent.append(line.text)
        sending.set()
        may_end.wait(30)

    monkeypatch.setattr(tower_routes, "wake", slow_route)
    with ThreadPoolExecutor() as pool:
        pool.submit(notify.send_due, repo.home(), done.file, done.order)
        sending.wait(30)
        notify.send_due(repo.home(), done.file, done.order)
        may_end.set()
    notify.send_due(repo.home(), done.file, done.order)
    assert sent == ["T0001 done"]


def test_a_bad_setting_gives_its_default_and_a_warning(repo, caplog):
    clock = Clock()
    caplog.set_level(logging.INFO, "ticketd")
    repo.config(silentSeconds="ten", blockOnLapse="perhaps")
    assert "ticketd.silentSeconds" in repo.ask(clock=clock).warnings[0]
    later = daemon_round(repo, clock)
    later(seconds=600)
    assert "The Tower has not answered" in caplog.text
    later(minutes=20)
    assert repo.order().status == "BLOCKED"
    assert caplog.text.count("ticketd.silentSeconds must be a number") == 1


def test_a_timer_that_fails_stops_no_other(repo, monkeypatch):
    clock = Clock()
    repo.ask(clock=clock)
    monkeypatch.setattr(notifications, "later", lambda *_: 1 / 0)
    daemon_round(repo, clock)(minutes=30)
    assert repo.order().status == "BLOCKED"


@pytest.mark.parametrize(("role", "wakes"), [("", 2), ("tower", 1)])
def test_a_renew_wakes_the_tower_unless_it_is_its_own(repo, role, wakes):
    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    for _ in range(2):
        orders.renew(repo.home(TICKETD_ROLE=role), "T0001", By.USER)
    assert repo.wakes == ["T0001 needs help"] * wakes


def test_the_bat_helpers_notification_tells_the_user_of_their_question(repo, caplog):
    caplog.set_level(logging.INFO, "ticketd")
    repo.edit("status: PENDING\n", "status: IN_PROGRESS\ntower_question: open\n")
    repo.path().write_text(repo.text() + BY_HAND)
    repo.commit()
    assert bat.send_line(repo.home(), "T0001", "question", "en", wake=True) is None
    assert repo.wakes == ["T0001 question"]
    assert "T0001 Q-1 needs your decision." in caplog.text


def test_a_failed_wake_up_blocks_nothing_if_the_tower_has_been_told(repo):
    daemon = repo.start_daemon()
    assert repo.ask().channel == "socket"
    until(lambda: "sent" in daemon.printed(2))
    daemon.close()
    repo.config(wake="false")
    result = received(repo.home(), "T0001", seconds=0.1)
    assert (result.status, result.questions[0].file_channel) == ("pending", True)
    assert "could not be woken" in result.warnings[0]
    assert repo.ask().status == "pending"


def test_the_tower_withdraws_in_its_own_name_and_never_the_users_question(repo):
    repo.ask(questions=[QUESTION, {"question": "Publish?", "kind": "publish"}])
    tower = repo.home(TICKETD_ROLE="tower")
    with pytest.raises(Refused) as refusal:
        decide.withdraw(tower, "T0001", 2)
    assert refusal.value.code == "user-only"
    decide.withdraw(tower, "T0001", 1, "Moot")
    repo.run("withdraw T0001 Q-2 --by user", env={"TICKETD_ROLE": "tower"})
    log = repo.json("log T0001")
    withdrawn = [each["by"] for each in log if each["event"] == "withdrawn"]
    assert withdrawn == ["tower", "user"]
