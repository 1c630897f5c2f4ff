import psutil
import pytest

from tests.night import Agent
from tests.results import branches, code, done, state, tip
from tests.support import posix_only

TOWER, WORKER = {"TICKETD_ROLE": "tower"}, {"TICKETD_ROLE": "worker"}


def test_it_leaves_the_inbox_and_the_digest_and_reopen_brings_it_back(repo):
    repo.new()
    repo.ask()
    assert repo.json("cancel T0001")["cancelled"] == ["T0001"]
    assert repo.order().status == "ABANDONED"
    assert repo.order().question(1).state == "withdrawn"
    assert repo.json("inbox") == []
    assert "T0001" not in repo.run("digest").out
    head = repo.head()
    repo.run("cancel T0001")
    assert repo.head() == head
    assert repo.json("reopen T0001 --by user")["status"] == "PENDING"
    repo.run("audit")


def test_a_cancelled_result_never_lands_and_is_ready_again_when_reopened(repo):
    done(repo, {"a": "1\n"})
    done(repo, {"b": "2\n"})
    repo.run("cancel T0001")
    assert repo.run("land T0001 --json", code=3).error == "not-ready"
    assert repo.json("land")["landed"] == ["T0002"]
    assert code(repo) == ["README.md", "b"]
    assert branches(repo) == ["work/T0001"]
    assert repo.run("cancel T0002 --json", code=3).error == "order-finished"
    repo.run("reopen T0001 --by user")
    assert state(repo, "T0001") == "ready"
    repo.run("cancel T0001")
    assert repo.json("reopen T0001 --by user", "Another way")["status"] == "PENDING"


def test_dependants_must_be_cancelled_too_and_only_the_user_drops_work(repo):
    done(repo, {"a": "1\n"})
    done(repo, {"b": "2\n"}, after=["T0001"])
    repo.run("new Later --after T0002")
    head, first = repo.head(), tip(repo, "T0001")
    refusal = repo.json("cancel T0001", code=3)["error"]
    assert (refusal["code"], refusal["dependants"]) == (
        "has-dependants",
        ["T0002", "T0003"],
    )
    everything = "cancel T0001 --with-dependants --drop"
    for command, role in (everything, TOWER), ("cancel T0003", WORKER):
        assert repo.run(f"{command} --json", code=3, env=role).error == "wrong-role"
    assert repo.head() == head
    repo.run("cancel T0003", env=TOWER)
    assert f"work/T0001, which was at {first[:9]}" in repo.run(everything).out
    assert branches(repo) == []
    assert repo.json("reopen T0001 --by user")["status"] == "PENDING"


@pytest.mark.slow
@posix_only("the worker is a shell script")
def test_its_worker_is_ended_and_cannot_finish_it(repo):
    repo.new()
    agent = Agent(repo, "save; hang")
    night = agent.spawn()
    pid = agent.hanging()
    repo.run("cancel T0001 --drop")
    assert not psutil.pid_exists(pid)
    assert repo.run("finish T0001 --json", code=3).error == "order-finished"
    night.result()
    assert agent.starts == ["T0001"]
    assert (repo.order().status, branches(repo)) == ("ABANDONED", [])
