"""`--all`: every repository that `init`, `run` or `work` has noted."""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.spec.pages import valid
from tests.support import QUESTION, posix_only, until
from ticketd.ops import repositories
from ticketd.store import known_repositories


@pytest.fixture
def two(make_repo):
    """Each has a T0001 Q-1. The second one's is for the user."""
    made = make_repo("api").init(), make_repo("我的 shop").init()
    for each, kind in zip(made, ("technical", "scope"), strict=True):
        each.ask(each.new(), QUESTION | {"kind": kind})
        repositories.note(each.home())
    return made


def roots(entries):
    return [Path(each["repository"]) for each in entries]


@pytest.mark.slow
def test_init_run_and_work_note_the_repository(make_repo):
    first, second, third = (make_repo(name).init() for name in "abc")
    first.run("init --hosts none --dry-run")
    assert known_repositories.roots() == []
    first.run("init --hosts none")
    second.run(["run", "--tower", "--", sys.executable, "-c", ""])
    third.run(["work", "--", sys.executable, "-c", ""])
    assert known_repositories.roots() == [first.root, second.root, third.root]
    first.run("uninstall")
    assert known_repositories.roots() == [second.root, third.root]


def test_writers_at_once_lose_nothing(tmp_path):
    paths = [tmp_path / f"project-{n:02}" for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(known_repositories.note, paths * 3))
    assert known_repositories.roots() == paths


def test_all_works_from_anywhere(two, tmp_path):
    api, shop = two
    for options in ({}, {"cwd": tmp_path}, {"env": {"CT_HOME": str(api.root)}}):
        for command in ("status", "inbox"):
            entries = api.json(f"{command} --all", **options)
            valid(command, entries)
            assert roots(entries) == [shop.root, api.root]
    assert roots(api.json("inbox --all --to tower")) == [api.root]


@posix_only("The hint is pasted into sh.")
def test_hints_work_where_they_are_shown(two, tmp_path):
    api, shop = two
    shop.new("Not started")
    place = {"cwd": tmp_path, "env": {"CT_HOME": str(api.root)}}
    asked = api.run("inbox --all", **place).out.rpartition("run: ")[2]
    start = api.json("status --all", **place)[1]["waits"][0]["text"]
    start = start.replace("AGENT", "true")
    for hint in (asked.replace("LETTER", "B"), start):
        environ = os.environ | place["env"]
        subprocess.run(
            hint, shell=True, check=True, cwd=tmp_path, env=environ, input=b""
        )
    assert shop.order().question(1).answer.choices == ("B",)
    assert shop.order("T0002").status == "IN_PROGRESS"
    assert api.order().question(1).answer is None


@pytest.mark.parametrize("fault", ["gone", "no git", "bad config"])
def test_a_lost_repository_spoils_nothing_else(two, fault):
    api, shop = two
    if fault == "gone":
        shop.root.rename(shop.root.with_name("elsewhere"))
    elif fault == "no git":
        shutil.move(shop.root / ".git", shop.root / "was-git")
    else:
        shop.write(".git/config", "[broken")
    for command in ("status", "inbox"):
        ran = api.run(f"{command} --all --json")
        assert roots(ran.json) == [api.root]
        assert f"{shop.root} is left out" in ran.err


def test_waiting_covers_them_all(two):
    api, shop = two
    api.answer()
    shop.answer()
    assert api.json("inbox --all --for 0", code=4) == []
    waiting = api.spawn("inbox --all --wait --json")
    shop.ask(questions={"question": "Name?"})
    assert roots(waiting.result().json) == [shop.root]


def test_the_terminal_inbox_answers_across_them(two, tmux):
    api, shop = two
    tmux.run("ticketd inbox --all")
    tmux.shows(shop.root.name)
    tmux.press("Press A-B", "b")
    tmux.press("Enter sends B", "Enter")
    tmux.shows("2 of 2")
    tmux.press("Press A-B", "a")
    tmux.press("Enter sends A", "Enter")
    until(lambda: api.order().question(1).answer)
    assert shop.order().question(1).answer.choices == ("B",)
    assert api.order().question(1).answer.choices == ("A",)


def test_only_commands_are_rewritten():
    root = Path("my project")
    quoted = shlex.quote(str(root))
    for hint, expected in {
        "Run: ticketd lint": f"Run: ticketd -C {quoted} lint",
        "Run: git config ticketd.web on": f"Run: git -C {quoted} config ticketd.web on",
        "It cannot be written: git has been busy.": None,
        "ticketd.pollSeconds must be a number.": None,
    }.items():
        assert repositories.hint_for(root, hint) == (expected or hint)
