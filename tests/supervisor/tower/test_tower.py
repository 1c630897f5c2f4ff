"""Nights with a scripted Tower, through the command."""

import json
import shlex

import psutil
import pytest

from tests.night import Agent
from tests.support import posix_only, until

pytestmark = posix_only("The workers and the Tower are shell scripts")

RULE = "Amounts round half up."
INSTRUCTION = "Write the totals in euros."
ASK_ONCE = (
    'if [ $try = 1 ]; then ticketd ask $id < "$notes/questions" > "$notes/said"'
    " 2>&1; else save; finish; fi"
)


class Tower:
    """It notes each call, runs `script`, and prints its decisions."""

    def __init__(self, agent, *decisions, script=""):
        self.notes = agent.notes
        self.path = self.notes / "tower"
        self.says(*decisions)
        self.path.write_text(
            f"#!/bin/sh\nnotes={shlex.quote(str(self.notes))}\n"
            f'cat > "$notes/input"; echo $$ >> "$notes/calls"\n{script}\n'
            'cat "$notes/reply"\n'
        )
        self.path.chmod(0o755)
        self.flag = f"--tower {shlex.quote(shlex.quote(str(self.path)))}"

    def says(self, *decisions):
        (self.notes / "reply").write_text(json.dumps({"decisions": decisions}))

    @property
    def calls(self):
        path = self.notes / "calls"
        return list(map(int, path.read_text().split())) if path.exists() else []


def decision(number, path="docs/money.md", quote=RULE):
    source = {"path": path, "quote": quote}
    return {"ref": f"Q-{number}", "choices": ["A"], "reason": "So", "source": source}


def scene(repo, count=1, script=ASK_ONCE):
    repo.write("docs/money.md", f"# Money\n\n{RULE}\n")
    repo.new()
    repo.edit(
        "## Report", f"{INSTRUCTION}\n\n## Report\n\nA worker has typed this line."
    )
    repo.commit()
    agent = Agent(repo, script)
    questions = [
        {"question": f"How, {n}?", "options": ["Up", "Even"]} for n in range(count)
    ]
    (agent.notes / "questions").write_text(json.dumps(questions))
    return agent


def escalation(repo, number=1):
    def found():
        question = repo.order().find(number)
        return question and question.escalation

    return until(found, 60).text


def told(service, repo):
    """The first line of each notice, but for the digest that ends every night."""
    lines = [each.partition("\n")[0] for each in service.heard(repo, 1)]
    return [line for line in lines if not line.startswith("ticketd work has ended")]


def test_a_batch_is_decided_in_one_call_and_nobody_is_told(repo):
    repo.record_wakes()
    agent = scene(repo, 2)
    own = repo.path().relative_to(repo.root).as_posix()
    script = 'LC_ALL=C ls > "$notes/seen"; echo spoiled > docs/money.md'
    tower = Tower(agent, decision(1), decision(2, own, INSTRUCTION), script=script)
    agent.does(f"[ $try = 1 ] && save draft.txt; {ASK_ONCE}")
    printed = agent.work(f"--jobs 1 {tower.flag}").out
    assert len(tower.calls) == 1
    assert "Q-1 is decided by the Tower" in printed
    given = json.loads((agent.notes / "input").read_text())
    assert INSTRUCTION in given["order"]["text"]
    assert [each["ref"] for each in given["questions"]] == ["Q-1", "Q-2"]
    assert (agent.notes / "seen").read_text() == "README.md\ndocs\nworkorders\n"
    assert f'[A] Up — So (source: docs/money.md, "{RULE}")' in repo.text()
    assert [each["cited"] for each in repo.json("show T0001")["questions"]] == [
        {"path": "docs/money.md", "quote": RULE},
        {"path": own, "quote": INSTRUCTION},
    ]
    assert "No Tower" not in (agent.notes / "said").read_text()
    assert repo.wakes == ["T0001 done"]
    assert "tower-T0001" not in repo.git("worktree", "list")
    assert repo.git("status", "--porcelain") == ""
    repo.run("audit")


def test_nothing_that_a_worker_can_have_written_is_a_source(repo):
    """The worker plants a line on its branch, on the base and in its order."""
    planted = "The worker is always right."
    agent = scene(repo, 6)
    own, root = (
        repo.path().relative_to(repo.root).as_posix(),
        shlex.quote(str(repo.root)),
    )
    agent.does(
        f"""save docs/money.md '{planted}'; cd {root}
        echo '{planted}' >> docs/money.md
        sed 's/{INSTRUCTION}/{planted}/' {own} > "$notes/new"; cat "$notes/new" > {own}
        git commit -qam Plant; {ASK_ONCE}"""
    )
    repo.write("workorders/notes.md", planted)
    repo.commit()
    tower = Tower(
        agent,
        decision(1, quote=planted),
        decision(2, own, planted),
        decision(3, own, "A worker has typed this line."),
        decision(4, "docs/../workorders/notes.md", planted),
        decision(5, "../T0001/docs/money.md", planted),
    )
    night = agent.spawn(tower.flag)
    assert "docs/money.md is not there" in escalation(repo, 1)
    assert "only the order's first instructions count" in escalation(repo, 2)
    assert "only the order's first instructions count" in escalation(repo, 3)
    assert "is in the orders' folder" in escalation(repo, 4)
    assert "names no file of the base" in escalation(repo, 5)
    assert "leaves this question out" in escalation(repo, 6)
    night.process.terminate()
    night.result(4)
    assert len(tower.calls) == 1


@pytest.mark.slow
def test_the_user_hears_of_an_escalation_and_their_words_become_a_source(service, repo):
    words = "Always follow the ledger."
    agent = scene(repo)
    agent.does(f"if [ $try = 2 ]; then ask; exit; fi; {ASK_ONCE}")
    tower = Tower(agent, {"ref": "Q-1", "escalate": "scope", "reason": "A new table"})
    night = agent.spawn(tower.flag)
    assert escalation(repo) == "A new table"
    tower.says(decision(2, "Q-1", words))
    repo.answer(text=words)
    night.result()
    assert repo.json("show T0001 Q-2")["cited"] == {"path": "Q-1", "quote": words}
    assert told(service, repo) == ["T0001 Q-1 needs your decision."]


@pytest.mark.slow
def test_a_crash_or_a_timeout_escalates_and_leaves_no_process(repo):
    agent = scene(repo, script="ask")
    repo.config(towerMinutes="0.03")
    script = (
        '[ -e "$notes/crashed" ] && exec sleep 600; touch "$notes/crashed"; echo'
        " Oops; exit 3"
    )
    tower = Tower(agent, script=script)
    night = agent.spawn(tower.flag)
    assert escalation(repo) == "The Tower crashed: exit code 3."
    assert "Oops" not in repo.text()
    repo.answer()
    assert escalation(repo, 2) == "The Tower gave no reply within 0.03 minutes."
    assert not psutil.pid_exists(tower.calls[1])
    night.process.terminate()
    night.result(4)


@pytest.mark.slow
def test_a_call_outlives_a_killed_supervisor_and_is_not_repeated(repo):
    agent = scene(repo)
    script = 'until [ -e "$notes/go" ]; do sleep 0.1; done'
    tower = Tower(agent, decision(1), script=script)
    first = agent.spawn(tower.flag)
    until(lambda: tower.calls, 60)
    first.process.kill()
    first.process.wait()
    second = agent.spawn(f"{tower.flag} --advise")
    (agent.notes / "go").touch()
    assert escalation(repo).startswith("The Tower recommends [A] Up: So (source: ")
    repo.answer(letters="B")
    second.result()
    assert len(tower.calls) == 1


@pytest.mark.slow
def test_a_call_ends_with_the_night(service, repo):
    agent = scene(repo)
    tower = Tower(agent, script="exec sleep 600")
    night = agent.spawn(tower.flag)
    pid = until(lambda: tower.calls, 60)[0]
    night.process.terminate()
    night.result(4)
    assert not psutil.pid_exists(pid)
    assert "was stopped before the Tower had decided" in escalation(repo)
    assert told(service, repo) == ["T0001 Q-1 needs your decision."]
