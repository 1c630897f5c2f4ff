"""`ticketd work` takes an order through a real host, headless."""

import time

import pytest

from tests.real_hosts import accounts, turns
from tests.real_hosts.test_waking import QUESTION
from tests.real_hosts.turns import DONE
from tests.support import TICKETD
from ticketd.protocol import supervision

pytestmark = pytest.mark.timeout(600)


def last_ending(repo):
    outcome = supervision.last_outcome(repo.order())
    return outcome and outcome.value


def test_a_worker_is_parked_resumed_in_its_session_and_checked(stage, repo):
    host = stage.host
    repo.new()
    brief = turns.tool(host, "brief")
    stage.play(brief, turns.tool(host, "ask", questions=[QUESTION]), DONE)
    work = [TICKETD, "work", "--check", "test -f export.py", "--", host]
    stage.open(["sh", "-c", '"$@"; echo $? > ~/code', "sh", *work])
    stage.question()
    stage.expect(lambda: last_ending(repo) == supervision.Ending.PARKED)
    assert len(stage.requests) == 3

    stage.play(
        brief,
        turns.write(host, repo.root / ".worktrees" / "T0001" / "export.py", "pass"),
        turns.shell(host, "git add export.py && git commit -m Export"),
        turns.tool(host, "report", text="It exports."),
        turns.tool(host, "finish"),
        DONE,
    )
    repo.answer(letters="B", text="Cents are cut")
    resumed = stage.sent(3)
    assert "Go on with ticketd order T0001" in resumed
    assert QUESTION["question"] in resumed
    assert "Cents are cut" in stage.sent(4)
    stage.expect(lambda: stage.ended)
    assert (stage.home / "code").read_text() == "0\n", stage.screen
    assert repo.order().status == "DONE"
    assert repo.git("show", "work/T0001:export.py") == "pass"


def test_a_usage_limit_pauses_the_queue(stage, repo):
    repo.new()
    stage.play(turns.usage_limit(stage.host, int(time.time()) + 3 * 3600))
    stage.open([TICKETD, "work", "--", stage.host], **accounts.SUBSCRIBER)
    stage.sent(0)
    stage.expect(lambda: last_ending(repo) == supervision.Ending.LIMIT)
    assert supervision.limit_reset(repo.order()).timestamp() > time.time()
