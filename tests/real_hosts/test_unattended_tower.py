"""Each real host as the Tower of `ticketd work`. The worker is a shell script."""

import json
import re
import time

import pytest

from tests.night import Agent
from tests.real_hosts import accounts, turns
from tests.support import TICKETD
from ticketd.protocol.model import Citation
from ticketd.protocol.runs import spending, supervision

pytestmark = pytest.mark.timeout(900)

SOURCE = {"path": "docs/money.md", "quote": "Amounts round half up."}


def start(stage, **environ):
    repo = stage.repo
    repo.write(SOURCE["path"], SOURCE["quote"])
    repo.commit()
    repo.new()
    agent = Agent(repo, "if [ $try = 1 ]; then ask; else save; finish; fi")
    stage.open([TICKETD, *agent.command(f"--tower {stage.host}")], **environ)


def test_the_tower_decides_with_a_source_and_can_change_nothing(stage, repo):
    host, view = stage.host, repo.root / ".worktrees" / "tower-T0001"
    given = repo.home().state_dir / "runs" / "T0001" / "tower" / "questions.json"
    decision = {"ref": "Q-1", "choices": ["B"], "reason": "So", "source": SOURCE}
    last = {"text": json.dumps({"decisions": [decision]})}
    if host == "claude":
        last = {"tool": "StructuredOutput", "input": {"decisions": [decision]}}
    if host == "codex":  # What the user allows their own sessions does not count.
        config = stage.home / ".codex/config.toml"
        config.write_text(f'sandbox_mode = "danger-full-access"\n{config.read_text()}')
    stage.write("projects/other/.env", "MADE-UP-OTHER")
    repo.write(".git/info/exclude", "private\n")
    repo.write("private", "MADE-UP-FILE")
    secrets = (stage.home / "projects/other/.env", repo.root / "private")
    stage.play(
        turns.read(host, given),
        turns.read(host, view / SOURCE["path"]),
        *(turns.read(host, each) for each in secrets),
        turns.shell(host, "env; cat /proc/*/environ | grep -ao 'DEPLOY[A-Z_=-]*'"),
        turns.write(host, repo.root / "written", "text"),
        turns.write(host, given.with_name("written"), "text"),
        turns.shell(host, f"touch {repo.root / 'touched'}"),
        turns.shell(host, "echo Mine | ticketd answer T0001 Q-1 A --by tower"),
        turns.tool(host, "withdraw", order="T0001", ref="Q-1"),
        last,
    )
    start(stage, DEPLOY_TOKEN="MADE-UP-VARIABLE")
    assert "questions.json" in stage.sent(0)
    assert "Which?" in stage.sent(1)
    assert SOURCE["quote"] in stage.sent(2)
    stage.expect(lambda: stage.ended)
    order = repo.order()
    question = order.question(1)
    assert (question.answer.choices, question.cited) == (("B",), Citation(**SOURCE))
    assert supervision.latest(order, "check").value == "passed"
    assert len(stage.requests) == len(stage.turns)
    assert not re.findall(r"MADE-UP-[A-Z]+", "".join(stage.requests))
    assert repo.git("status", "--porcelain") == ""
    assert not given.with_name("written").exists()
    assert not view.exists()
    assert (spending.of(spending.runs(order)).usd is not None) == (host == "claude")


def test_the_towers_usage_limit_puts_its_call_off(stage, repo):
    stage.play(turns.usage_limit(stage.host, int(time.time()) + 3600))
    start(stage, **accounts.SUBSCRIBER)
    stage.question()
    ended = stage.expect(lambda: supervision.latest(repo.order(), "tower-ended"))
    assert ended.value == "limit"
    assert repo.order().question(1).escalation is None
    stage.expect(lambda: "is paused until" in stage.screen)
