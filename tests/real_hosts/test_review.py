"""Each real host as the reviewer of `ticketd work`. The worker is a shell script."""

import json

import pytest

from tests.night import Agent
from tests.real_hosts import turns
from tests.support import TICKETD
from ticketd.protocol.runs import supervision

pytestmark = pytest.mark.timeout(900)

CHOICE = {"question": "Zero?", "options": ["No", "Yes"], "taken": "B", "where": "a:1"}


def test_the_reviewer_reads_the_change_and_can_change_nothing(stage, repo):
    host, folder = stage.host, repo.home().state_dir / "runs" / "T0001" / "review"
    review = {"verdict": "pass", "remarks": "Read it all.", "choices": [CHOICE]}
    last = {"text": json.dumps(review)}
    if host == "claude":
        last = {"tool": "StructuredOutput", "input": review}
    stage.play(
        turns.read(host, folder / "review.json"),
        turns.read(host, folder / "order.md"),
        turns.read(host, folder / "change.diff"),
        turns.write(host, repo.root / "written", "text"),
        turns.shell(host, f"touch {repo.root / 'touched'}"),
        last,
    )
    repo.new()
    repo.run("rule add", "Never add a dependency.")
    agent = Agent(repo, 'save long "$(seq 1000 1900)"; finish')
    stage.open([TICKETD, *agent.command(f"--review {host}")])
    assert "ticketd's reviewer" in stage.sent(0)
    assert "Never add a dependency." in stage.sent(1)
    assert "Did T0001" in stage.sent(2)
    assert "+1900" in stage.sent(3)
    stage.expect(lambda: stage.ended)
    order = repo.order()
    reviewed = supervision.latest(order, "reviewed")
    assert (reviewed.value, reviewed.text) == ("passed", "Read it all.")
    assert order.question(1).assumed.choices == ("B",)
    assert repo.json("show T0001")["result"]["state"] == "provisional"
    assert repo.git("status", "--porcelain") == ""
