import json
from datetime import datetime, timedelta

import pytest
from click.testing import CliRunner

from tests.night import Agent
from ticketd.cli.night.work import work
from ticketd.supervisor.options import next_time_of_day
from ticketd.supervisor.queue import Snapshot


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--budget 5", "reports no cost"),
        ("--jobs 0", "from 1 to"),
        ("--until 25:00", "not a time of day"),
        ("--for nan", "must be a number"),
        ("--base nowhere", "names no commit"),
        ("--advise", "is for a Tower"),
        ("--check 'make && make test'", "without a shell"),
        ("--check no-such-program", "cannot be run"),
        ("--check 'sh -c no-such-program'", "cannot run"),
        ("T0009", "T0009"),
    ],
)
@pytest.mark.slow
def test_what_cannot_work_is_refused_before_anything_starts(repo, options, cause):
    repo.new()
    agent, head = Agent(repo), repo.head()
    assert cause in agent.work(options, code=2).err
    assert (agent.starts, repo.head()) == ([], head)
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_a_dry_run_shows_the_queue_in_order_and_writes_nothing(repo):
    repo.run("new First --after T0002")
    repo.new("Second")
    repo.run("new Urgent --file -", "---\nstatus: URGENT\n---\nNow.")
    repo.run("new Lost --after T0099")
    for title, status in (("Someone's", "IN_PROGRESS"), ("Not ours", "TODO")):
        repo.edit("PENDING", status, repo.new(title))
    repo.commit()
    repo.config(jobs=7)
    repo.write("workorders/T0007-draft.md", "---\nid: T0007\nstatus: PENDING\n---\n")
    head = repo.head()
    plan = Agent(repo).work("--dry-run --json").json
    assert [each["id"] for each in plan["orders"]] == [
        "T0003",
        "T0002",
        "T0001",
        "T0004",
        "T0007",
    ]
    assert plan["orders"][4]["held_back"] == ["its file to be committed"]
    assert plan["orders"][3]["held_back"] == ["T0099, which is no order"]
    assert (plan["jobs"], repo.head()) == (7, head)


def test_a_dry_run_does_not_ask_again_about_each_order_that_is_held_back(
    repo, monkeypatch
):
    for number in range(1, 41):
        after = "T0099" if number <= 20 else f"T{number + 1:04}"
        if number == 40:
            after = ""
        text = f"---\nstatus: PENDING\ndepends_on: [{after}]\n---\n"
        repo.write(f"workorders/T{number:04}-step.md", text)
    repo.commit()
    asked, waits_for = [], Snapshot.waits_for
    monkeypatch.setattr(
        Snapshot, "waits_for", lambda *given: asked.append(1) or waits_for(*given)
    )
    words = ["--dry-run", "--json", "--", "true"]
    plan = json.loads(CliRunner().invoke(work, words, obj=repo.root).stdout)
    turns = [*range(40, 20, -1), *range(1, 21)]
    assert [each["id"] for each in plan["orders"]] == [f"T{n:04}" for n in turns]
    assert 40 <= len(asked) <= 3 * 40


def test_a_time_of_day_is_the_next_one():
    now = datetime(2026, 3, 2, 23, 0).astimezone()
    assert next_time_of_day("7:00", now) - now == timedelta(hours=8)
    assert next_time_of_day("23：30", now) - now == timedelta(minutes=30)
