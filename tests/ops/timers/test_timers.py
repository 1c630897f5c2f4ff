"""The timers, on a clock that the test moves."""

import logging

import pytest

from tests.support import QUESTION, Clock, received
from ticketd.channel.retry_queue import RetryQueue
from ticketd.ops.timers.leases import Leases
from ticketd.ops.timers.timers import Timers

BY_HAND = """---
id: T0002
status: IN_PROGRESS
tower_question: open
---
### Questions for the Tower

#### Q-1: Tabs?
- Asked: 2026-03-02T09:00:00+08:00
"""


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def keep(repo, clock, caplog):
    """Moves the clock, then runs the daemon's round."""
    caplog.set_level(logging.INFO, "ticketd")
    repo.record_wakes()
    repo.new()
    timers = Timers(
        repo.home(clock),
        RetryQueue(spawn=lambda work: work()),
        Leases(lambda: clock().timestamp()),
    )

    def later(**delta):
        clock.advance(**delta)
        timers.scan()
        timers.tick()

    return later


def test_the_daemon_blocks_at_the_deadline_once(repo, clock, keep):
    repo.ask(clock=clock)
    keep(minutes=29, seconds=59)
    assert repo.order().status == "IN_PROGRESS"
    keep(seconds=1)
    keep(minutes=5)
    assert repo.order().status == "BLOCKED"
    assert repo.wakes == ["T0001 question", "T0001 needs help"]


def test_the_daemon_never_blocks_for_another_tools_or_a_side_question(
    repo, clock, keep
):
    repo.ask(questions=QUESTION | {"blocking": False}, clock=clock)
    repo.write("workorders/T0002-by-hand.md", BY_HAND)
    repo.commit()
    keep(hours=1)
    assert [repo.order(each).status for each in ("T0001", "T0002")] == [
        "IN_PROGRESS"
    ] * 2
    assert received(repo.home(clock), "T0001", seconds=0).status == "pending"
    assert received(repo.home(clock), "T0001").status == "blocked"
    assert received(repo.home(clock), "T0002", seconds=0).status == "blocked"


def test_an_answer_before_the_fallback_simply_counts(repo, clock, keep):
    repo.ask(clock=clock)
    clock.advance(hours=1)
    repo.answer(clock=clock)
    keep()
    result = received(repo.home(clock), "T0001")
    assert (result.status, result.questions[0].answer.source) == ("answered", "line")


def test_a_question_that_nobody_announces_wakes_the_tower_after_a_minute_in_head(
    repo, keep
):
    repo.write("workorders/T0002-by-hand.md", BY_HAND)
    keep()
    keep(minutes=5)
    repo.commit()
    keep()
    keep(seconds=59)
    assert repo.wakes == []
    keep(seconds=1)
    keep(minutes=5)
    assert repo.wakes == ["T0002 question"]


def test_the_user_hears_of_a_long_rebase_and_of_a_reset(repo, clock, keep, caplog):
    repo.ask(clock=clock)
    repo.write(".git/MERGE_HEAD", repo.head())
    keep()
    keep(seconds=59)
    assert "cannot be written" not in caplog.text
    keep(seconds=1)
    keep(seconds=60)
    assert caplog.text.count("cannot be written") == 1
    repo.git("reset", "--hard", "HEAD~")
    keep()
    assert "T0001 Q-1 is no longer in HEAD" in caplog.text


def test_timeout_zero_blocks_at_once(repo):
    repo.record_wakes()
    repo.new(timeout=0)
    assert repo.json("ask T0001", QUESTION, code=5)["status"] == "blocked"
    assert repo.wakes == ["T0001 needs help"]
    assert repo.answer().questions[0].answer.source == "renew"


def test_a_wake_up_that_fails_with_no_daemon_blocks(repo):
    repo.new()
    repo.config(wake="false")
    result = repo.json("ask T0001", QUESTION, code=5)
    assert "exited with 1" in result["warnings"][0]
    assert "could not be woken for Q-1" in repo.git(
        "show", "HEAD:workorders/T0001-export-invoices.md"
    )


def test_the_timeout_comes_from_the_order_then_the_team_then_the_machine(
    repo, own_machine
):
    def timeout():
        return repo.json("show T0001")["timeout_minutes"]

    repo.new()
    (own_machine / ".claude/control-tower-data").mkdir(parents=True)
    (own_machine / ".claude/control-tower-data/config.yaml").write_text(
        "worker_question_timeout: 7\n"
    )
    assert timeout() == 7
    repo.write("workorders/_tower-config.yaml", "\ufeffworker_question_timeout: 9\r\n")
    assert timeout() == 9
    repo.edit("status: PENDING\n", "status: PENDING\nworker_question_timeout: 500\n")
    assert timeout() == 30
    assert "from 0 to 120" in repo.ask().warnings[-1]
