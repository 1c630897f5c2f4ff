"""The table of notifications: states in, notices out."""

import pytest
from msgspec.structs import replace

from tests.protocol.orders import EN, EN_QUESTION, NOW, order_of
from tests.spec.pages import table
from ticketd.protocol import inputs
from ticketd.protocol.config import Config
from ticketd.protocol.model import By, Status
from ticketd.protocol.moves import (
    answer_moves,
    chain_moves,
    plan,
    transitions,
)
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.notices import notifications
from ticketd.protocol.notices.notifications import TABLE
from ticketd.protocol.notices.subjects import Facts
from ticketd.protocol.situation import Situation

PATIENCE = 600
OPEN = EN_QUESTION
MARKED = OPEN + "- **Channel**: file\n"
ESCALATED = OPEN + "- **Escalated Q-1**: scope\n"
ANSWERED = OPEN + "- **Answer Q-1**: [A] Keep (user)\n"
REVISED = ANSWERED + "- **Revised Q-1 #2**: [B] Drop (user)\n"


def order(body="", status="IN_PROGRESS"):
    return order_of(EN.replace("IN_PROGRESS", status) + body)


def moved(before, move):
    edits = plan.edits_of(before, [move], Situation(NOW, Config()))
    return plan.after(before, edits)


class Log:
    """Sends what is due, as the sender would."""

    def __init__(self, no_tower=False):
        self.sent = {}
        self.facts = Facts(NOW.timestamp(), self.sent.get, PATIENCE, no_tower)

    def send(self, order, after=0):
        self.facts = replace(self.facts, now=self.facts.now + after)
        due = notifications.due(order, self.facts)
        for notice in due:
            self.sent.update(dict.fromkeys(notice.keys, self.facts.now))
        return [f"{each.row.audience} {each.row.kind}" for each in due]


@pytest.mark.parametrize(
    ("status", "body", "no_tower", "expected"),
    [
        ("PENDING", "", False, []),
        ("IN_PROGRESS", ANSWERED, True, ["worker news"]),
        ("IN_PROGRESS", OPEN, False, ["tower question"]),
        ("IN_PROGRESS", OPEN, True, ["tower question", "user no-tower"]),
        ("IN_PROGRESS", ESCALATED, False, ["tower question", "user escalated"]),
        ("IN_PROGRESS", ESCALATED, True, ["tower question", "user escalated"]),
        ("IN_PROGRESS", REVISED, False, ["worker news", "worker revision"]),
        ("BLOCKED", OPEN, True, ["tower blocked", "user blocked"]),
        ("BLOCKED", "", False, ["tower blocked", "user blocked"]),
        ("FAILED", OPEN, True, ["tower failed"]),
        ("DONE", REVISED, False, ["tower done"]),
        ("FIXED", "", False, ["tower done"]),
        ("PARTIAL", ESCALATED, False, ["tower partial"]),
        ("ABANDONED", OPEN, True, []),
    ],
)
def test_each_state_is_told_once(status, body, no_tower, expected):
    log = Log(no_tower)
    assert log.send(order(body, status)) == expected
    assert log.send(order(body, status)) == []


def test_a_marker_is_news_to_the_tower_but_not_to_the_user():
    log = Log(no_tower=True)
    log.send(order(OPEN))
    assert log.send(order(MARKED)) == ["tower question"]


def test_a_silent_tower_is_reported_at_the_time_that_later_gives():
    log = Log()
    log.send(order(OPEN))
    assert notifications.later(order(OPEN), log.facts) == [NOW.timestamp() + PATIENCE]
    assert log.send(order(OPEN), after=PATIENCE - 1) == []
    assert log.send(order(OPEN), after=1) == ["user silent"]
    assert notifications.later(order(OPEN), log.facts) == []


def test_the_tower_hears_when_a_blocked_order_can_be_renewed_and_when_it_is():
    log = Log()
    log.send(order(OPEN, "BLOCKED"))
    settled = order(ANSWERED, "BLOCKED")
    assert log.send(settled) == ["tower blocked"]
    renewed = moved(settled, lambda o, at: transitions.renew(o, By.USER, "", at))
    assert log.send(renewed) == ["tower ready", "worker renewed"]


def test_a_status_that_is_set_again_is_told_again():
    log, current = Log(), order()
    for _ in range(2):
        current = moved(current, lambda o, _: transitions.finish(o, Status.DONE))
        assert log.send(current) == ["tower done"]
        current = moved(current, transitions.start)
        assert log.send(current) == []


def test_a_chains_next_step_is_told_only_if_it_is_left_alone():
    items = [{"label": f"Item {n}"} for n in range(5)]
    draft = inputs.chain({"topic": "ship", "question": "Which?", "items": items})
    log = Log()
    first = moved(order(), lambda o, at: chain_moves.split(o, draft, at))
    assert log.send(first) == ["tower question", "user escalated"]
    include = Decision(("A",), "", By.USER)
    second = moved(first, lambda o, at: answer_moves.answer(o, 1, include, at))
    assert log.send(second) == []
    assert log.send(second, after=PATIENCE) == ["tower question", "user escalated"]


def test_a_tower_that_has_gone_leaves_its_questions_to_the_user():
    log = Log()
    assert log.send(order(OPEN)) == ["tower question"]
    log.facts = replace(log.facts, tower_gone=True)
    assert log.send(order(OPEN)) == ["user no-tower"]


def test_an_exit_is_told_once_for_each_run_whoever_sees_it():
    log = Log()
    for notice in notifications.incident("worker-exited", order(), "first"):
        log.sent.update(dict.fromkeys(notice.keys, 0))
    log.facts = replace(log.facts, unnoticed_exit=lambda _: "first")
    assert log.send(order()) == []
    log.facts = replace(log.facts, unnoticed_exit=lambda _: "second")
    assert log.send(order()) == ["user worker-exited"]
    assert log.send(order()) == []


def test_a_worker_is_told_of_three_revisions_in_a_row_at_most():
    log, body, told = Log(), ANSWERED, []
    for revision, choice in enumerate(["[B] Drop", "[A] Keep"] * 2, 2):
        body += f"- **Revised Q-1 #{revision}**: {choice} (user)\n"
        told.append("worker revision" in log.send(order(body)))
    assert told == [True, True, True, False]


def test_an_incident_goes_to_each_audience_that_has_a_row():
    notices = notifications.incident("worker-exited", order(), "noon")
    assert [each.text for each in notices] == [
        "T0001 needs help",
        "The worker of T0001 has exited with the order unfinished.",
    ]


def test_the_spec_prints_the_table():
    def says(row):
        if row.audience != "tower":
            return row.phrase
        line = notifications.passed_on(order(), row.phrase, []).text
        return line.replace("T0001", "{order}")

    assert table("notifications.md", "To", "Kind") == [
        {
            "To": row.audience,
            "Kind": row.kind,
            "From": "state" if row.find else "incident",
            "When": row.when,
            "Says": says(row),
        }
        for row in TABLE
    ]
