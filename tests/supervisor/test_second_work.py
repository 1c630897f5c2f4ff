"""A second `work` beside a running one."""

import shutil
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.night import Agent
from tests.support import posix_only
from ticketd.store import nights

pytestmark = [pytest.mark.slow, posix_only("the worker is a shell script")]


def test_it_keeps_the_nights_period_although_the_state_was_deleted(repo):
    repo.new()
    repo.new("Another")
    agent = Agent(repo, "[ $id = T0002 ] && hang; finish --status FAILED")
    first = agent.spawn("--jobs 1")
    agent.hanging("T0002")
    since = repo.json("digest")["since"]
    shutil.rmtree(repo.root / ".git" / "ticketd")
    repo.run(agent.command(), code=None)
    repo.run("stop T0002")
    first.result(5)
    digest = repo.json("digest")
    assert digest["since"] == since
    assert [each["id"] for each in digest["orders"]] == ["T0001", "T0002"]


def test_going_on_with_an_ended_night_keeps_its_period_for_a_day(repo):
    repo.new()
    Agent(repo).work()
    night = nights.latest(repo.home())
    for hours, is_kept in ((10, True), (25, False)):
        began = night.started - timedelta(hours=hours)
        nights.save(repo.home(), replace(night, started=began, ended=began))
        assert (repo.json("work")["since"] == began.isoformat()) == is_kept
