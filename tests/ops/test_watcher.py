"""What every wait has from the watcher: renames, the remote, and trouble."""

import pytest

from tests.support import QUESTION, received, until
from ticketd.errors import GitFailure, Refused
from ticketd.ops import orders, watcher
from ticketd.ops.answering import decide
from ticketd.ops.reading import watch
from ticketd.ops.watcher import OrderWatcher
from ticketd.protocol.model import By, Status
from ticketd.store import orders as stored
from ticketd.store.orders import OrderFile, locate


def revise(repo):
    home = repo.home()
    decide.revise(home, "T0001", 1, decide.decision(home, ["B"], "", By.USER))


def with_a_received_answer(repo):
    repo.ask(questions=[QUESTION, {"question": "And then?"}])
    repo.answer()
    received(repo.home(), "T0001", [1])


def at_each_pause(monkeypatch, *moves):
    waiting = list(moves)
    monkeypatch.setattr(OrderWatcher, "pause", lambda *_: waiting.pop(0)())


def test_watch_follows_an_order_that_is_renamed(repo, monkeypatch):
    repo.new()
    with_a_received_answer(repo)

    def rename():
        repo.git("mv", str(repo.path()), "workorders/T0001-renamed.md")
        repo.commit()

    def finish():
        received(repo.home(), "T0001", seconds=0)
        orders.finish(repo.home(), "T0001", Status.PARTIAL)

    at_each_pause(monkeypatch, rename, lambda: revise(repo), finish)
    shown = []
    watch.for_a_worker(repo.home(), "T0001", shown.append)
    assert [each["text"] for each in shown] == [
        "T0001 Q-1 revised. Run: ticketd wait T0001 --for 0"
    ]


def test_watch_polls_the_remote(pair):
    worker, tower = pair
    with_a_received_answer(worker)
    revise(tower)
    watching = worker.spawn("watch T0001")
    assert "Q-1 revised" in until(watching.printed)


def test_a_revision_is_handed_over_though_the_reply_to_its_receipt_is_lost(
    repo, monkeypatch
):
    repo.new()
    with_a_received_answer(repo)
    revise(repo)
    write = stored.write

    def reply_lost(*arguments):
        write(*arguments)
        raise GitFailure("remote-unreachable", "The connection was lost.")

    monkeypatch.setattr(stored, "write", reply_lost)
    result = received(repo.home(), "T0001", [2], seconds=0)
    assert repo.order().question(1).delivered
    assert [each.answer.choices for each in result.revisions] == [("B",)]


@pytest.mark.parametrize("seconds", [0, None])
def test_an_order_that_is_damaged_at_the_hand_over_is_not_answered(
    repo, monkeypatch, seconds
):
    repo.ask(repo.new())
    repo.answer()

    def damaged(*_):
        monkeypatch.setattr(OrderFile, "read", damaged)
        raise Refused("damaged-order", "There are conflict markers.")

    monkeypatch.setattr("ticketd.store.writing.commit.was_interrupted", bool)
    monkeypatch.setattr(stored, "write", damaged)
    monkeypatch.setattr(watcher, "_GRACE_SECONDS", 0.3)
    with pytest.raises(Refused, match="conflict markers"):
        received(repo.home(), "T0001", seconds=seconds)


def test_a_wait_tells_of_a_block_only_once_it_is_committed(repo):
    repo.record_wakes()
    repo.ask(repo.new())
    repo.edit("status: IN_PROGRESS", "status: BLOCKED")
    assert received(repo.home(), "T0001").status == "blocked"
    assert repo.wakes == ["T0001 question"]
    repo.commit()
    received(repo.home(), "T0001")
    assert repo.wakes == ["T0001 question", "T0001 needs help"]


def test_a_look_outlasts_the_orders_moving_in_the_middle_of_it(forge):
    repo = forge.first
    repo.ask()
    repo.run("remote setup")
    home = repo.home()
    following = OrderWatcher(home, locate(home, "T0001"))

    def move_and_read(_):
        repo.run("remote off")
        following.file.committed()

    assert not following.look(move_and_read)
    repo.answer()
    assert following.look()
    assert following.order.question(1).settled
