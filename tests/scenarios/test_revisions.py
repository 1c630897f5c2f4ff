"""No change of mind is lost."""

import json

import pytest

from tests.support import received, until
from ticketd.channel import client
from ticketd.errors import Refused
from ticketd.ops import orders
from ticketd.ops.answering import decide
from ticketd.ops.reading import watch
from ticketd.ops.watcher import OrderWatcher
from ticketd.protocol.model import By


@pytest.fixture
def delivered(either):
    either.ask(either.new())
    either.answer(by="tower")
    received(either.home(), "T0001")
    return either


def revise(repo, text, by=By.USER, seen=None):
    home = repo.home()
    return decide.revise(home, "T0001", 1, decide.decision(home, "B", text, by), seen)


def refusal(action):
    with pytest.raises(Refused) as refused:
        action()
    return refused.value


def test_a_revision_is_handed_over_once_and_holds_up_finish(delivered):
    repo = delivered
    assert (
        repo.json("revise T0001 Q-1 B --by user --from 1", "Finance says so")["answer"][
            "revision"
        ]
        == 2
    )
    assert refusal(lambda: revise(repo, "Again", seen=1)).code == "stale-revision"
    assert refusal(lambda: revise(repo, "No", By.TOWER)).code == "user-only"
    assert repo.run("finish T0001 --json", code=3).error == "unseen-revision"
    [revised] = repo.json("wait T0001 --for 0")["revisions"]
    assert (revised["ref"], revised["answer"]["choices"]) == ("Q-1", ["B"])
    assert not received(repo.home(), "T0001").revisions
    orders.finish(repo.home(), "T0001")
    assert "--reopen" in refusal(lambda: revise(repo, "Too late")).hint


def test_the_next_ask_returns_it_once(delivered):
    revise(delivered, "Finance says so")
    assert [
        each.ref for each in delivered.ask(questions={"question": "Name?"}).revisions
    ] == ["Q-1"]
    assert not delivered.ask(questions={"question": "Colour?"}).revisions


def test_a_wait_in_progress_returns_early(delivered):
    running = delivered.spawn("ask T0001 --wait --json", {"question": "Name?"})
    until(lambda: len(delivered.wakes) == 2)
    if delivered.daemon:
        until(lambda: client.request(delivered.home(), "status")["waiters"])
    revise(delivered, "Finance says so")
    result = running.result(None).json
    assert (result["status"], [each["ref"] for each in result["revisions"]]) == (
        "pending",
        ["Q-1"],
    )


def test_watch_announces_a_revision_and_ends_with_the_order(delivered):
    running = delivered.spawn("watch T0001 --json")
    revise(delivered, "Finance says so")
    until(running.printed)
    received(delivered.home(), "T0001")
    orders.finish(delivered.home(), "T0001")
    [line] = running.result().out.splitlines()
    assert (json.loads(line)["ref"], json.loads(line)["revision"]) == ("Q-1", 2)


def test_watch_announces_three_in_a_row_until_another_question_is_answered(
    delivered, monkeypatch
):
    repo = delivered

    def answer_another():
        repo.ask(questions={"question": "Name?"})
        repo.answer(number=2, letters="")

    moves = [lambda n=n: revise(repo, f"Change {n}") for n in range(2, 7)]
    moves += [
        answer_another,
        lambda: revise(repo, "Change 7"),
        lambda: received(repo.home(), "T0001"),
    ]
    moves += [lambda: orders.finish(repo.home(), "T0001")]
    # Each time that the watcher rests, the next thing happens.
    monkeypatch.setattr(OrderWatcher, "pause", lambda *_: moves.pop(0)())
    shown = []
    watch.for_a_worker(repo.home(), "T0001", shown.append)
    assert [each["revision"] for each in shown] == [2, 3, 4, 7]
