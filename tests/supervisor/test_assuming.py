"""Nights with `--assume`, and their mornings, through the installed command."""

import json

import pytest

from tests.night import Agent, InProcess
from tests.results import state
from tests.spec.pages import valid
from tests.supervisor.tower.test_tower import Tower, decision
from tests.support import posix_only, until

pytestmark = [pytest.mark.slow, posix_only("the workers are shell scripts")]

OVERWRITING = "If you overwrite a key, does its age restart?"
# It asks its question once. Its result is the last option that its brief names.
SCRIPT = """\
grep -q "^# The order" "$brief" || ticketd brief $id > "$brief"
if [ $try = 1 ] && [ -f "$notes/$id.json" ]; then ticketd ask $id < "$notes/$id.json"
else save $id.txt "$try $(grep -o '^    \\[[AB]\\]' "$brief" | tail -1)"; finish; fi
"""


def asks(agent, order_id, question="Round half up?", **more):
    given = {"question": question, "options": ["Yes", "No"], "recommended": "A"}
    (agent.notes / f"{order_id}.json").write_text(json.dumps(given | more))


def result(repo, order_id, branch=None):
    return repo.git("show", f"{branch or f'work/{order_id}'}:{order_id}.txt").split()


def test_a_night_with_nobody_answering_and_its_morning(repo):
    repo.new("Round")
    repo.run("new Totals --after T0001")
    repo.new("Sort")
    repo.run("new Export --after T0003")
    agent = Agent(repo, SCRIPT)
    asks(agent, "T0001")
    asks(agent, "T0003", "Sort by date?")
    digest = agent.work("--assume --check true").out
    everything = ["T0001", "T0002", "T0003", "T0004"]
    assert [state(repo, each) for each in everything] == ["provisional"] * 4
    assert "ASSUME this, and go on:\n    [A] Yes" in agent.brief("T0001", 2)
    assert "assumed [A] Yes" in digest and "holds up T0002" in digest
    waiting = valid("inbox", repo.json("inbox"))
    assert [(each["resting"], each["answer"]) for each in waiting] == [
        (["T0001", "T0002"], None),
        (["T0003", "T0004"], None),
    ]
    assert "2 waiting for you" in repo.run("status").out
    assert repo.json("lint") == repo.json("audit") == []
    assert repo.json("land")["landed"] == []
    assert repo.run("land T0002 --json", code=3).error == "unconfirmed"

    before = len(agent.starts)
    repo.run("answer T0001 Q-1 A --by user")
    assert "T0003 is PENDING" in repo.run("answer T0003 Q-1 B --by user").out
    assert [state(repo, e) for e in everything] == ["ready", "ready", None, "stale"]
    repo.run("work")
    assert agent.starts[before:] == ["T0003", "T0004"]
    assert "Sort by date? Now: No" in agent.brief("T0004", 2)
    assert result(repo, "T0003", "work/T0004") == ["3", "[B]"]
    assert repo.json("land")["landed"] == everything


def test_an_answer_that_is_typed_into_the_finished_order_overrules_it_too(repo):
    repo.new()
    agent = Agent(repo, SCRIPT)
    asks(agent, "T0001")
    agent.work("--assume --check true")
    repo.edit("- **Assumed Q-1**", "- **Answer Q-1**: B (user)\n- **Assumed Q-1**")
    assert state(repo, "T0001") == "stale"
    repo.run("work")
    assert (state(repo, "T0001"), result(repo, "T0001")) == ("ready", ["3", "[B]"])


def test_a_running_worker_gets_another_answer_at_once(repo):
    repo.new()
    agent = Agent(repo)
    agent.does(
        'if [ $try = 1 ]; then ticketd ask $id < "$notes/$id.json"; exit; fi\n'
        'ticketd wait $id --json > "$notes/first"; touch "$notes/working"\n'
        'until [ -f "$notes/answered" ]; do sleep 0.1; done\n'
        'save; finish 2> "$notes/refused"; ticketd wait $id > "$notes/then"; finish'
    )
    asks(agent, "T0001")
    night = agent.spawn("--assume")
    until((agent.notes / "working").exists, 60)
    repo.answer(letters="B")
    (agent.notes / "answered").touch()
    night.process.wait(60)
    assert json.loads((agent.notes / "first").read_text())["status"] == "assumed"
    assert "has changed" in (agent.notes / "refused").read_text()
    assert "replaces the assumption" in (agent.notes / "then").read_text()
    assert (agent.starts, state(repo, "T0001")) == (["T0001"] * 2, "ready")


def test_a_one_way_word_does_not_cost_a_confined_workers_night(repo):
    repo.new()
    agent = Agent(repo, SCRIPT, name="claude")
    asks(agent, "T0001", OVERWRITING)
    tower = Tower(agent, decision(1) | {"choices": ["B"]})
    agent.work(f"--assume {tower.flag}")
    question = repo.order().question(1)
    assert (question.answer, question.assumed.by) == (None, "tower")
    assert state(repo, "T0001") == "provisional"
    assert result(repo, "T0001") == ["2", "[B]"]

    repo.run("reopen T0001 --by user", "Add a test")
    agent.work("--unconfined", code=5)
    assert len(agent.starts) == 2


@pytest.mark.parametrize(
    ("question", "flags"), [("Round half up?", {}), (OVERWRITING, {"assume": True})]
)
def test_it_parks_without_the_flag_or_unconfined_on_such_a_word(repo, question, flags):
    repo.new()
    agent = Agent(repo, SCRIPT)
    asks(agent, "T0001", question)
    InProcess(agent, **flags).run_until("T0001", "parked")
    assert repo.order().question(1).assumed is None


def test_the_log_and_the_digest_say_why_a_question_is_not_assumed(repo):
    repo.new()
    agent = Agent(repo, SCRIPT)
    asks(agent, "T0001", kind="scope")
    night = agent.spawn("--assume")
    why = "it is about scope, and `--assume-scope` is not given"
    until(lambda: f"stays parked: Q-1 is not assumed, as {why}" in night.printed(), 60)
    night.process.terminate()
    night.process.wait(60)
    assert f"not assumed: {why}" in repo.run("digest").out
    assert valid("digest", repo.json("digest"))["waiting"][0]["not_assumed"] == why
    assert repo.json("work --dry-run")["assume"] == "recommended answers"
