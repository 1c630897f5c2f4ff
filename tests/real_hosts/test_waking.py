"""Interactive sessions go on by themselves, with nobody at the keyboard."""

import time

import pytest

from tests.real_hosts import turns
from tests.real_hosts.turns import DONE, FLAGS
from ticketd.channel import stall_flags
from ticketd.ops import orders
from ticketd.ops.answering import messages
from ticketd.ops.sessions import idle
from ticketd.protocol.model import By

pytestmark = pytest.mark.timeout(600)

OPTIONS = [{"label": "Half up"}, {"label": "Truncate"}]
QUESTION = {"question": "Round half up, or truncate?", "options": OPTIONS}


def fall_idle(stage, requests, who="T0001"):
    """Waits for the end of the turn, which must have taken so many model calls."""
    home = stage.repo.home()
    stage.sent(requests - 1)
    stage.expect(
        lambda: idle.idle_session(home, who) and idle.has_wake_process(home, who)
    )
    assert len(stage.requests) == requests


def woken(stage, turn):
    started = time.monotonic()
    request = stage.sent(turn)
    print(f"{stage.host} went on after {time.monotonic() - started:.1f} s")
    return request


def test_a_worker_in_a_worktree_is_woken_by_an_answer_and_a_message(stage, repo):
    host, home = stage.host, repo.home()
    if host == "claude":
        sandbox = {"sandbox": {"enabled": True, "failIfUnavailable": True}}
        stage.write(".claude/settings.json", stage.settings | sandbox)
    orders.new(home, "Export invoices", "Write them as CSV.")
    repo.write("src/main.py", "")
    stage.start(
        FLAGS[host],
        turns.tool(host, "brief"),
        turns.tool(host, "ask", questions=[QUESTION, {"question": "And the PDF?"}]),
        DONE,
        run="T0001 --worktree",
        cwd=repo.root / "src",
    )
    assert "You are the worker of ticketd order T0001" in stage.sent(0)
    assert "Write them as CSV." in stage.sent(1)
    assert "Then end your turn" in stage.sent(2)
    fall_idle(stage, 3)

    fetch = turns.tool(host, "wait", seconds=0)
    stage.play(fetch, DONE)
    repo.answer(letters="B", text="It is a List<Cent>")
    assert "T0001 has news" in woken(stage, 3)
    assert "It is a List<Cent>" in stage.sent(4)
    fall_idle(stage, 5)

    stage.play(
        fetch,
        turns.tool(host, "withdraw", ref="Q-2"),
        turns.tool(host, "report", text="The CSV is written."),
        turns.tool(host, "finish"),
        DONE,
    )
    messages.tell(home, "T0001", "Leave the PDF alone", By.USER)
    woken(stage, 5)
    assert "Leave the PDF alone" in stage.sent(6)
    fall_idle(stage, 10)
    order = repo.order()
    assert (order.status, order.report.text) == ("DONE", "The CSV is written.")
    assert not stall_flags.current(home)


def test_a_turn_that_ends_in_prose_is_objected_to_and_then_reported(stage, repo):
    repo.record_wakes()
    repo.new()
    repo.write("src/main.py", "")
    prose = {"text": "Shall I round half up?"}
    stage.start(FLAGS[stage.host], prose, prose, run="T0001", cwd=repo.root / "src")
    assert "is unfinished and has no open question" in stage.sent(1)
    assert stage.expect(lambda: repo.wakes) == ["T0001 needs help"]
    assert "stopped without asking" in repo.run("status").out
    fall_idle(stage, 2)


def test_a_tower_starts_on_its_inbox_and_is_woken(stage, repo):
    host = stage.host
    repo.ask(repo.new())
    inbox = turns.tool(host, "inbox")
    answer = turns.tool(
        host, "answer", order="T0001", ref="Q-1", choices=["A"], text="The ledger"
    )
    stage.start(FLAGS[host], inbox, answer, DONE, run="--tower")
    assert "ticketd wakes it" in stage.sent(0)
    assert QUESTION["question"] in stage.sent(1)
    stage.sent(2)
    assert repo.order().question(1).answer.by == By.TOWER
    if host != "gemini":
        fall_idle(stage, 3, idle.TOWER)
    stage.play(DONE)
    orders.finish(repo.home(), "T0001")
    assert "T0001 done" in woken(stage, 3)
