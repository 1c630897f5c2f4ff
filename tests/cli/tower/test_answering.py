"""`status`, and answering by key in a real terminal."""

import json

import pytest

from tests.support import QUESTION, Clock, until
from ticketd.channel import stall_flags
from ticketd.ops import orders
from ticketd.ops.asking import ask
from ticketd.overview import status
from ticketd.protocol import inputs
from ticketd.protocol.model import Status

CHAIN = {
    "topic": "ship",
    "question": "Which ship?",
    "items": [{"label": f"Part {n}"} for n in range(1, 6)],
}


def answers(repo, order_id="T0001"):
    return [
        each.answer and (each.answer.choices, each.answer.text)
        for each in repo.order(order_id).questions
    ]


def test_status_says_who_waits_for_whom(repo):
    clock = Clock()
    home = repo.home(clock)
    for _ in range(7):
        repo.new()
    repo.ask("T0001", [QUESTION, {"question": "Name?"}], clock)
    repo.ask("T0002", QUESTION | {"kind": "scope"}, clock)
    ask.split(home, "T0003", inputs.chain(CHAIN))
    orders.finish(home, "T0004", Status.BLOCKED)
    orders.start(home, "T0005")
    orders.finish(home, "T0006")
    for each in ("T0005", "T0006"):
        stall_flags.mark(home, each, stall_flags.Need.EXITED)
    clock.advance(minutes=4)
    repo.answer("T0001", 2, "", "ledger", clock=clock)
    repo.answer("T0003", 1, "D", "", clock=clock)
    clock.advance(minutes=6)
    now = home.now()
    found = [
        (
            order.heading["id"],
            each.ref,
            each.who,
            each.on,
            each.waited(now),
            each.left(now),
        )
        for order in status.board(home).orders
        for each in order.waits
    ]
    assert found == [
        ("T0002", "Q-1", "worker", "user", 600, 1200),
        ("T0003", "Q-1", "answer", "worker", 360, None),
        ("T0003", "D1", "chain", "user", 360, None),
        ("T0005", None, "worker", "user", None, None),
        ("T0001", "Q-1", "worker", "tower", 600, 1200),
        ("T0001", "Q-2", "answer", "worker", 360, None),
        ("T0004", None, "order", "tower", None, None),
        ("T0007", None, "order", "worker", None, None),
    ]
    printed = repo.run("status").out
    for text in (
        "worker → you",
        "not delivered",
        "ticketd resume T0003 D1",
        "worker exited",
        "3 waiting for you",
    ):
        assert text in printed


@pytest.mark.slow
def test_status_watch_prints_each_change_and_a_lapse(either):
    either.config(leaseSeconds=0.1)
    either.ask(either.new())
    running = either.spawn("status --watch --json")

    def latest():
        lines = running.printed().split("\n")[:-1]
        return json.loads(lines[-1])[0]["waits"][0] if lines else {}

    until(lambda: latest().get("lapsed") == bool(either.daemon))
    either.answer()
    until(lambda: latest()["notes"] == ["not delivered"])


def test_status_watch_on_a_terminal_keeps_text_as_text(tmux, repo):
    repo.ask(repo.new("[red]Title[/nope]"), {"question": "Clear \x1b[2J it? :smile:"})
    tmux.run("ticketd status --watch")
    tmux.shows("Clear \\x1b[2J it? :smile:")
    assert "[red]Title[/nope]" in tmux.screen
    repo.answer(letters="")
    tmux.shows("answer → worker")
    assert "worker → Tower" not in tmux.screen


def test_every_sort_of_question_is_answered_by_key(tmux, either):
    many = {
        "question": "Which of many?",
        "options": [f"Choice {n}" for n in range(1, 31)],
    }
    several = {
        "question": "Which formats?",
        "options": ["CSV", "PDF", "XML"],
        "multi": True,
    }
    rest = [
        QUESTION | {"question": text}
        for text in ("Own words?", "Skipped?", "Quit here?")
    ]
    either.ask(either.new(), [QUESTION, many, several, {"question": "Name?"}, *rest])
    tmux.run("ticketd inbox")
    tmux.press("Press A-B", "z")
    tmux.shows("not one of the choices")
    tmux.press("Press A-B", "a")
    tmux.press("Enter sends A", "-", "Enter")
    tmux.press("Press A-B", "b")
    tmux.press("Enter sends B", "財務要求", "Enter")
    tmux.press("Type one of A-AD", "ad", "Enter")
    assert all(f"Choice {n}" in tmux.screen for n in range(1, 31))
    tmux.press("Enter sends AD", "Enter")
    tmux.press("Type any of A-C", "a, c", "Enter")
    tmux.press("Enter sends A C", "Enter")
    tmux.press("Your answer", "ledger", "Enter")
    tmux.press("Press A-B", "/")
    tmux.press("Your answer", "Half to even", "Enter")
    tmux.press("Press A-B", "Enter")
    tmux.shows("Quit here?")
    tmux.press("Press A-B", "q")
    tmux.shows("2 still waiting.\nexit 0")
    assert answers(either) == [
        (("B",), "Truncate — 財務要求"),
        (("AD",), "Choice 30"),
        (("A", "C"), "CSV, XML"),
        ((), "ledger"),
        ((), "Half to even"),
        None,
        None,
    ]
    assert either.order().questions[0].answer.by == "user"


def test_a_chain_goes_on_and_a_loser_sees_the_winner(tmux, repo):
    repo.ask(repo.new())
    ask.split(repo.home(), repo.new(), inputs.chain(CHAIN))
    tmux.run("ticketd inbox")
    for key, label in (("a", "Part 1"), ("d", "Part 2")):
        tmux.shows(label)
        tmux.press("Press A-D", key)
        tmux.press("Enter sends", "Enter")
    tmux.shows("ticketd resume T0002 D1")
    tmux.press("Press A-B", "b")
    repo.answer(by="tower")
    tmux.press("Enter sends B", "Enter")
    tmux.shows("exit 0")
    assert "already answered: [A] Half up — As the ledger does (tower)" in tmux.screen
    assert [choices for choices, _ in answers(repo, "T0002")] == [("A",), ("D",)]


def test_revising_a_finished_order_asks_whether_to_reopen_it(tmux, repo):
    repo.ask(repo.new())
    repo.answer(by="tower")
    orders.finish(repo.home(), "T0001", report="Rounded")
    tmux.run("ticketd revise T0001 Q-1 B")
    tmux.shows("Reason (optional)")
    tmux("send-keys", "-t", tmux.pane, "Enter")
    tmux.shows("Reopen it with this change?")
    tmux("send-keys", "-t", tmux.pane, "y", "Enter")
    tmux.shows("exit 0")
    assert repo.order().status == Status.PENDING
    assert answers(repo) == [(("B",), "Truncate")]


def test_an_agent_on_a_terminal_is_not_prompted(tmux, repo):
    repo.ask(repo.new())
    tmux.run("TICKETD_ROLE=tower ticketd inbox && ticketd inbox --list")
    tmux.shows("exit 0")
    assert tmux.screen.count("To answer, run") == 2


def test_a_question_that_is_replaced_while_it_is_shown_is_shown_again(tmux, repo):
    repo.ask(repo.new(), {"question": "Keep the table?", "options": ["Yes", "No"]})
    tmux.run("ticketd inbox")
    tmux.press("Press A-B", "a")
    tmux.shows("Enter sends A")
    repo.edit("Keep the table?", "Drop the table?")
    repo.git("commit", "-qa", "--amend", "--no-edit")
    tmux.press("Enter sends A", "Enter")
    tmux.shows("has changed since it was shown")
    tmux.shows("Drop the table?")
    assert answers(repo) == [None]
    tmux.press("Press A-B", "/")
    tmux.press("Your answer", "-", "Enter")
    tmux.shows("No question is waiting.")
    assert answers(repo) == [((), "-")]
