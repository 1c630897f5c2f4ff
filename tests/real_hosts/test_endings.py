"""Each real host through an outage, an overflow and a stop.

With TICKETD_RECORD_EVENTS=1, the output is saved for tests/drivers.
"""

import json
from datetime import UTC, datetime

import pytest

from tests.night import endings
from tests.real_hosts import turns
from tests.real_hosts.test_drivers import WORKER, record
from tests.real_hosts.test_work import ends_with, tool
from tests.support import TICKETD
from ticketd.drivers import Job, driver_for, events
from ticketd.protocol.runs import endings as table
from ticketd.protocol.runs import supervision

pytestmark = pytest.mark.timeout(600)


def failure(status, /, **error):
    body = {"type": "error", "error": error}
    return {"status": status, "headers": {"x-should-retry": "false"}, "body": body}


ANY_COMMAND = {
    "claude": ["--allowedTools", "Bash"],
    "codex": ["--sandbox", "danger-full-access"],
    "gemini": ["--yolo"],
}
OUTAGE = {
    "claude": failure(529, type="overloaded_error", message="Overloaded"),
    "codex": failure(503, code="server_is_overloaded", message="Overloaded"),
    "gemini": failure(503, code=503, status="UNAVAILABLE", message="Overloaded"),
}
OVERFLOW = {
    "claude": failure(
        400,
        type="invalid_request_error",
        message="prompt is too long: 1000001 tokens > 1000000 maximum",
    ),
    "codex": failure(
        400,
        code="context_length_exceeded",
        message="Your input exceeds the context window of this model.",
    ),
    "gemini": failure(
        400,
        code=400,
        status="INVALID_ARGUMENT",
        message="The input token count exceeds the maximum number of tokens allowed.",
    ),
}


@pytest.fixture
def stage(stage):
    """By default, Gemini CLI retries for four minutes."""
    if stage.host == "gemini":
        settings = json.loads((stage.home / ".gemini/settings.json").read_text())
        stage.write(".gemini/settings.json", settings | {"general": {"maxAttempts": 1}})
    return stage


def fail_with(stage, turn):
    """A failure that is the script's last turn is repeated, until it is replaced."""
    stage.turns[-1:] = []
    stage.play(*turn)


def test_the_hosts_own_words_are_sorted(stage, repo):
    repo.new()
    host = stage.host
    for name, words, turn, ending in [
        ("outage", [], OUTAGE[host], "outage"),
        ("overflow", [], OVERFLOW[host], "overflow"),
        ("bad-flag", ["--no-such-flag=1"], turns.DONE, "rejected"),
    ]:
        stage.turns.clear()
        launch = driver_for([host, *words]).worker(Job("T0001", repo.root, stage.home))
        lines, code = stage.launch(launch, turn, **WORKER)
        record(stage, name, lines, code)
        signs = events.read(host, lines, datetime.now(UTC)).signs(code)
        assert table.sort(signs).ending == ending, lines


def test_an_outage_an_overflow_and_a_stop_cost_no_try(stage, repo):
    repo.new()
    host, brief = stage.host, tool(stage, "brief")
    stage.play(brief, OUTAGE[host])
    command = [TICKETD, "work", "--unconfined", "--", host, *ANY_COMMAND[host]]
    stage.open_for_code(command)
    stage.expect(lambda: endings(repo))
    assert endings(repo) == ["outage"]

    fail_with(stage, [OVERFLOW[host]])
    stage.expect(lambda: len(endings(repo)) > 1)
    assert "Go on with ticketd order T0001" in "".join(stage.requests)
    fail_with(stage, [brief, turns.shell(host, "touch ~/busy && sleep 60")])
    stage.expect((stage.home / "busy").exists)
    assert "Go on with ticketd order T0001" not in stage.requests[-1]

    repo.run("stop T0001")
    ends_with(stage, 5)
    order = repo.order()
    assert set(endings(repo)[1:-1]) == {"overflow"}
    assert not supervision.faults(order)
    stopped = supervision.latest(order, "ended")
    assert stopped.value == "stopped"
    if host == "claude":  # The others count only at the end of a turn.
        assert float(stopped.fact("usd")) > 0
        assert (stopped.fact("tokens_in"), stopped.fact("estimated")) == ("2", "yes")
