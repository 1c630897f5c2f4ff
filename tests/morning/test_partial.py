"""What comes of an order whose worker could not do all of it."""

import pytest

from tests.night import Agent
from tests.support import posix_only

pytestmark = [pytest.mark.slow, posix_only("the worker is a shell script")]

CHECK = "--check 'test ! -e bad.txt'"


def test_a_partial_result_is_checked_and_lands_when_it_is_named(repo):
    repo.new()
    night = Agent(repo, "save; finish --status PARTIAL").work(CHECK, code=5)
    assert "to land it as it is: ticketd land T0001" in night.out
    assert repo.git("branch", "--list", "ticketd/next") == ""
    status = repo.run("status").out
    assert "Partial: T0001" in status
    assert "To land what is ready" not in status
    assert repo.json("land T0001")["landed"] == ["T0001"]
    assert repo.git("show", "main:T0001.txt") == "T0001"
    assert repo.git("branch", "--list", "work/*") == ""


def test_a_partial_result_that_fails_waits_for_the_user(repo):
    repo.new()
    agent = Agent(repo, "save bad.txt; finish --status PARTIAL")
    night = agent.work(CHECK, code=5)
    assert "it cannot land: the check exited with 1" in night.out
    assert "To go on" not in night.out
    assert "the check exited with 1" in repo.run("land T0001", code=3).err

    repo.git("switch", "-q", "work/T0001")
    repo.git("mv", "bad.txt", "good.txt")
    repo.commit()
    repo.git("switch", "-q", "main")
    agent.work(CHECK, code=5)
    assert agent.starts == ["T0001"]
    assert repo.json("land T0001")["landed"] == ["T0001"]


@pytest.mark.parametrize("status", ["PARTIAL", "FAILED"])
def test_a_later_night_does_not_hide_unfinished_work(repo, status):
    repo.new()
    Agent(repo, f"save; finish --status {status}").work(code=5)

    def stalled():
        digest = repo.json("digest --since 2999-01-01T00:00")
        return [each["status"] for each in digest["stalled"]]

    assert stalled() == [status]
    repo.run("cancel T0001")
    assert stalled() == []
