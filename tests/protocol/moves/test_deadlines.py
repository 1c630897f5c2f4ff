"""When a question's time is up: an order and the time in, a deadline out."""

from datetime import timedelta

import pytest

from tests.protocol.orders import EN, EN_QUESTION, NOW, order_of
from ticketd.protocol import inputs
from ticketd.protocol.config import Config
from ticketd.protocol.moves import (
    asking_moves,
    deadlines,
    plan,
)
from ticketd.protocol.runs import supervision_moves
from ticketd.protocol.situation import Situation

AT = Situation(NOW, Config())
ASKED = "- Asked: 2026-03-02T08:50:00+08:00\n"
ANSWER = "- **Answer Q-1**: [A] Keep (user)\n"


def later(minutes):
    return Situation(NOW + timedelta(minutes=minutes), Config())


def written(fields, timeout=30):
    header = EN.replace("status:", f"worker_question_timeout: {timeout}\nstatus:")
    return order_of(header + EN_QUESTION + fields)


@pytest.mark.parametrize(
    ("fields", "timeout", "expected"),
    [
        (ASKED, 30, NOW + timedelta(minutes=20)),
        (ASKED, 5, NOW - timedelta(minutes=5)),
        ("- Asked: 2026-03-02 08:50\n", 30, NOW + timedelta(minutes=20)),
        ("", 30, None),
        (ASKED, 0, NOW),
        ("", 0, NOW),
    ],
)
def test_a_hand_written_question_runs_from_when_it_was_asked(fields, timeout, expected):
    order = written(fields, timeout)
    assert deadlines.deadline(order, order.question(1), AT) == expected


def test_a_written_deadline_outranks_the_timeout_until_work_takes_the_order():
    order = order_of(EN)
    drafts = inputs.questions({"question": "Which?"})
    edits = asking_moves.ask(order, drafts, AT, {}, timedelta(minutes=2))
    order = plan.after(order, edits)
    assert deadlines.overdue(order, order.questions, later(1)) == []
    assert deadlines.overdue(order, order.questions, later(2)) == [1]
    order = plan.after(order, supervision_moves.take(order, "here", AT))
    assert deadlines.overdue(order, order.questions, later(600)) == []


def test_a_settled_question_is_never_overdue():
    order = written(ASKED + ANSWER)
    assert deadlines.overdue(order, order.questions, later(600)) == []
