"""A made-up token, printed in every way, reaches no commit and no notice."""

import json
import os

import pytest

from tests.night import Agent, retries
from tests.support import until

TOKEN = "tk-made-up-7f3a"
SCRIPT = """
result() { echo '{"type": "result", "is_error": false, '"$1"'}'; }
case $id in
T0001) ticketd brief $id > /dev/null; save; finish ;;
T0002) echo "crash $SECRET"; exit 3 ;;
T0003) result '"result": "last words '$SECRET'"' ;;
T0004) save; finish; result '"permission_denials": [{"tool_name": "Bash",
  "tool_input": {"command": "login '$SECRET'"}}]' | tr -d '\\n'; echo ;;
T0005) ask ;;
esac
"""


@pytest.fixture
def service_of(forge, service):
    forge.first.config(notifyUrl=service.url, notifyText="true", web="false")
    return service


@pytest.mark.slow
def test_what_programs_print_stays_on_this_machine(forge, service_of, monkeypatch):
    repo = forge.first
    monkeypatch.setenv("SECRET", TOKEN)
    for number in range(2, 8):
        repo.new(f"Part {number}")
    retries(repo, 1)
    repo.run("remote setup")
    fails_for = '[ "$TICKETD_ORDER" != {} ] || {{ echo {} $SECRET; exit 1; }}'.format
    hook = f"#!/bin/sh\n{fails_for('T0007', 'hook')}\n"
    repo.write(".git/hooks/post-checkout", hook)
    (repo.root / ".git/hooks/post-checkout").chmod(0o755)
    agent = Agent(repo, SCRIPT, name="claude")
    night = repo.spawn(
        [
            *("work", "--jobs", "7", "--unconfined"),
            *("--setup", f"sh -c '{fails_for('T0006', 'set-up')}'"),
            *("--check", f"sh -c '{fails_for('T0001', 'check')}' {TOKEN}"),
            *("--tower", "sh -c 'echo tower $SECRET; exit 1'"),
            *("--", str(agent.path), "--model", TOKEN),
        ]
    )
    until(lambda: len(repo.json("digest")["stalled"]) == 5 and repo.json("inbox"), 120)
    until(lambda: repo.order("T0005").question(1).escalation, 60)
    night.process.terminate()
    night.result(4)

    for each in (repo, forge.bare):
        stored = each.git("log", "--all", "--patch", "--format=%B")
        assert "T0006" in stored
        assert TOKEN not in stored
    assert TOKEN not in json.dumps(service_of.heard(repo, 3))
    assert TOKEN not in repo.run("log --json").out

    found = repo.json("digest")
    outputs = {each["order"]: each["output"] for each in found["stalled"]}
    ways = {1: "check", 2: "crash", 3: "last words", 6: "set-up"}
    for number, way in ways.items():
        assert f"{way} {TOKEN}" in outputs[f"T000{number}"]
    assert found["orders"][3]["refused"] == [f"Bash login {TOKEN}"]
    assert f"> crash {TOKEN}" in repo.run("digest").out
    assert f"check {TOKEN}" in repo.run("brief T0001").out


@pytest.mark.slow
def test_gits_own_variables_reach_no_worker(repo, monkeypatch):
    repo.new()
    agent = Agent(repo, 'env > "$notes/env"; save; finish')
    for name, value in {
        "GIT_DIR": repo.root / ".git",
        "GIT_WORK_TREE": repo.root,
        "GIT_INDEX_FILE": repo.root / ".git/index",
        "GIT_OBJECT_DIRECTORY": repo.root / ".git/objects",
    }.items():
        monkeypatch.setenv(name, os.fspath(value))
    agent.work()
    assert f"={repo.root}/.git" not in (agent.notes / "env").read_text()
    assert repo.git("show", "work/T0001:T0001.txt") == "T0001"
    assert "Do T0001" not in repo.git("log", "--format=%s", "main")
