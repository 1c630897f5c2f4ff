"""Nights with a scripted reviewer, through the command."""

import json
import shlex
import time

import pytest

from tests.night import Agent, InProcess, warnings
from tests.support import posix_only, until

pytestmark = [posix_only("The agents are shell scripts"), pytest.mark.slow]

PASS = {"verdict": "pass", "remarks": "Fine", "choices": []}
CHOICE = {
    "question": "Refuse 0?",
    "options": ["No", "Yes"],
    "taken": "B",
    "where": "a:1",
}


def reviewer(agent, *replies, script=""):
    """Its flag. It keeps each input, and prints the replies in turn."""
    for number, reply in enumerate(replies, 1):
        (agent.notes / f"reply.{number}").write_text(json.dumps(reply))
    path = agent.notes / "reviewer"
    path.write_text(
        f"#!/bin/sh\nnotes={shlex.quote(str(agent.notes))}\n"
        'echo >> "$notes/calls"; n=$(grep -c "" "$notes/calls")\n'
        f'cat > "$notes/input.$n"\n{script}\ncat "$notes/reply.$n"\n'
    )
    path.chmod(0o755)
    return f"--check true --review {shlex.quote(shlex.quote(str(path)))}"


def inputs(agent):
    return [json.loads(p.read_text()) for p in sorted(agent.notes.glob("input.*"))]


def test_work_is_sent_back_before_anything_builds_on_it(repo):
    repo.new()
    repo.run("new Second --after T0001")
    repo.run("rule add", "Never add a dependency.")
    agent = Agent(repo, 'save "$id.txt" "try $try"; finish')
    back = {"verdict": "send-back", "remarks": "Add a test.", "choices": [CHOICE]}
    script = 'ls > "$notes/seen"; git branch --contains work/T0001 >> "$notes/had.$n"'
    agent.work(reviewer(agent, back, PASS | {"choices": [CHOICE]}, PASS, script=script))
    assert agent.starts == ["T0001", "T0001", "T0002"]
    assert "Add a test." in agent.brief(attempt=2)
    first, second, third = inputs(agent)
    assert first["rulings"][0]["text"] == "Never add a dependency."
    assert "Did T0001" in first["order"]["text"]
    assert "+try 1" in first["diff"] and "+try 2" in second["diff"]
    assert "T0002.txt" in third["diff"] and "T0001.txt" not in third["diff"]
    assert ".txt" not in (agent.notes / "seen").read_text()
    assert "ticketd/next" not in (agent.notes / "had.2").read_text()

    [question] = repo.json("inbox")
    assert question["question"] == "Refuse 0?"
    assert (question["assumed"]["choices"], question["assumed"]["by"]) == (
        ["B"],
        "reviewer",
    )
    assert question["detail"] == "The reviewer found this choice in a:1."
    assert "The reviewer has passed it" in repo.run("show T0001").out
    assert repo.json("show T0002")["result"]["state"] == "provisional"
    repo.run("answer T0001 Q-1 B --by user")
    assert repo.json("land")["landed"] == ["T0001", "T0002"]
    assert "review-" not in repo.git("worktree", "list")
    repo.run("audit")


def test_a_failed_or_oversized_review_lands_only_by_name(repo):
    for _ in range(3):
        repo.new()
    agent = Agent(repo, "[ $id = T0003 ] && seq 60000 > big; save; finish")
    script = '[ $n = 1 ] && { echo "token=hunter2"; exit 3; }'
    agent.work("--jobs 1 " + reviewer(agent, None, PASS, script=script))
    assert len(inputs(agent)) == 2
    assert "unreviewed" in warnings(repo) and "crashed" in warnings(repo)
    assert "200,000 characters" in warnings(repo, "T0003")
    assert "hunter2" not in repo.git("log", "-p", "--all")
    digest = repo.run("digest").out
    assert "1 result is ready" in digest and "ticketd land T0001 T0003" in digest
    landed = repo.json("land")
    assert landed["landed"] == ["T0002"]
    assert all("unreviewed" in each["why"] for each in landed["left"])
    assert repo.json("land T0001")["landed"] == ["T0001"]


def test_a_review_outlives_a_killed_supervisor_and_is_not_repeated(repo):
    repo.new()
    agent = Agent(repo)
    flag = reviewer(agent, PASS, script='until [ -e "$notes/go" ]; do sleep 0.1; done')
    first = agent.spawn(flag)
    until(lambda: (agent.notes / "calls").exists(), 60)
    assert repo.json("show T0001")["result"]["state"] == "unchecked"
    first.process.kill()
    first.process.wait()
    second = agent.spawn(flag)
    (agent.notes / "go").touch()
    second.result()
    assert len(inputs(agent)) == 1
    assert repo.json("land")["landed"] == ["T0001"]


def test_a_review_that_a_stop_cuts_short_is_made_again(repo):
    repo.new()
    agent = Agent(repo)
    flag = reviewer(agent, None, PASS, script="[ $n = 1 ] && exec sleep 600")
    night = agent.spawn(flag)
    until(lambda: (agent.notes / "calls").exists(), 60)
    night.process.terminate()
    night.result(4)
    assert repo.json("show T0001")["result"]["state"] == "unchecked"
    agent.work(flag)
    assert agent.starts == ["T0001"]
    assert repo.json("land")["landed"] == ["T0001"]


@pytest.mark.parametrize("trouble", ["api_error server_error", "limit $RESET"])
def test_an_outage_or_a_limit_puts_the_review_off(repo, trouble):
    repo.new()
    agent = Agent(repo)
    result = json.dumps(
        {"type": "result", "is_error": False, "structured_output": PASS}
    )
    script = f"""RESET={int(time.time()) + 600}; echo >> "$notes/calls"
    [ -e "$notes/up" ] || {trouble}; echo '{result}'"""
    host = Agent(repo, script, name="claude")
    night = InProcess(agent, review=shlex.quote(str(host.path)))
    night.run_until("T0001", "paused")
    assert repo.json("show T0001")["result"]["state"] == "unchecked"
    (agent.notes / "up").touch()
    night.skip(minutes=11)
    night.run()
    ends = [each.value for each in repo.order().events if each.kind == "reviewed"]
    assert ends == ["limit" if "limit" in trouble else "outage", "passed"]
    assert repo.json("land")["landed"] == ["T0001"]
