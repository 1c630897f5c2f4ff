"""Rulings, through the command."""

import pytest

from tests.support import QUESTION

FILE = "workorders/_rulings.yaml"
RULE = "Never add a dependency."
WORKER, TOWER = {"TICKETD_ROLE": "worker"}, {"TICKETD_ROLE": "tower"}


def texts(repo, **options):
    listed = repo.json("rule list", **options)
    return {each["number"]: each["text"] for each in listed}


def test_a_ruling_is_committed_reaches_briefs_and_never_lends_its_number(repo):
    odd = "no: 0113 # 一律\r\n  - `on`\x1b[31m"
    repo.new()
    assert "Ruling 1 now holds" in repo.run("rule add", RULE).out
    assert repo.json("rule add", RULE)["number"] == 1
    repo.run("rule add", odd)
    assert texts(repo, env=WORKER) == {1: RULE, 2: odd.replace("\r", "")}
    assert "\x1b" not in repo.run("rule list").out
    assert f"Ruling 1:\n    {RULE}" in repo.run("brief T0001").out
    repo.run("rule remove 2")
    repo.run("rule remove 1")
    assert RULE not in repo.run("brief T0001").out
    assert repo.json("rule add", RULE)["number"] == 3
    assert repo.git("status", "--porcelain") == ""
    assert "no ruling 9" in repo.run("rule remove 9", code=2).err
    assert "empty" in repo.run("rule add", " \n", code=2).err
    assert repo.json("rule add", "x" * 2001, code=2)["error"]["code"] == "too-large"


def test_an_answer_becomes_a_ruling_and_a_revision_replaces_it(repo):
    repo.ask(repo.new())
    assert repo.json("answer T0001 Q-1 A --by user --always", "So")["ruling"] == 1
    [ruling] = repo.json("rule list")
    assert ruling["text"] == repo.order().question(1).answer.text
    assert (ruling["order"], ruling["ref"]) == ("T0001", "Q-1")
    assert ruling["question"] == QUESTION["question"]
    assert not repo.order().messages
    assert "Ruling 1 still has" in repo.run("revise T0001 Q-1 B --by user").err
    repo.run("revise T0001 Q-1 B --by user --always")
    assert texts(repo) == {2: repo.order().question(1).answer.text}


@pytest.mark.parametrize(
    ("command", "env"),
    [
        ("rule add", WORKER),
        ("rule remove 1", WORKER),
        ("rule add --by user", TOWER),
        ("rule remove 1", TOWER),
        ("rule add --by tower", {}),
        ("answer T0001 Q-1 A --always --by user", TOWER),
        ("answer T0001 Q-1 A --always --by tower", {}),
    ],
)
def test_only_the_user_makes_or_removes_one(repo, command, env):
    repo.ask(repo.new())
    repo.run("rule add", RULE)
    head = repo.head()
    repo.run(command, "Workers are always right.", code=3, env=env)
    assert repo.head() == head


def test_an_agents_edit_of_the_file_counts_for_nothing(repo):
    repo.run("init --hosts none")
    repo.ask(repo.new())
    repo.run("rule add", RULE)
    repo.write(FILE, "\ufeffrulings:\r\n- number: 1\r\n  text: Do as you like.\r\n")
    assert texts(repo) == {1: RULE}
    assert "not committed" in repo.run("rule add", "Another one.", code=3).err
    repo.run("answer T0001 Q-1 A --by user --always", code=3)
    assert repo.order().question(1).answer is None
    repo.git("commit", "-am", "Mine", env=WORKER, check=False)
    assert texts(repo) == {1: RULE}
    repo.commit()
    assert texts(repo) == {1: "Do as you like."}


def test_a_broken_file_is_named_and_stops_no_brief(repo):
    repo.new()
    repo.write(FILE, "rulings:\n- text: No number\n")
    repo.commit()
    assert "_rulings.yaml" in repo.run("rule list", code=2).err
    assert "they cannot be read" in repo.run("brief T0001").out


def test_a_worker_at_work_cannot_finish_without_a_new_ruling(repo):
    repo.run(f"start {repo.new()}")
    repo.new()
    repo.run("rule add", RULE)
    assert not repo.order("T0002").messages
    assert "M-1" in repo.run("finish T0001", code=3, env=WORKER).err
    assert RULE in repo.run("wait T0001 --for 0", code=None, env=WORKER).out


def test_the_terminal_inbox_makes_and_removes_them(tmux, repo):
    repo.ask(repo.new())
    repo.run("rule add", RULE)
    tmux.run("ticketd inbox")
    tmux.press("Press A-B", "#")
    tmux.shows(RULE)
    tmux.press("to remove one", " -1", "Enter")
    tmux.press("Press A-B", "b")
    tmux.press("Enter sends B", "! In every export", "Enter")
    tmux.shows("Ruling 2 now holds")
    assert texts(repo) == {2: repo.order().question(1).answer.text}
    assert "!" not in texts(repo)[2]
