"""The table of moves: from an order in some state, a move gives edits or a refusal."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.protocol.orders import EN, EN_QUESTION, NOW, order_of
from ticketd.errors import TicketdError
from ticketd.protocol import identity, inputs
from ticketd.protocol.config import Config
from ticketd.protocol.model import By, Kind, SetField, Status
from ticketd.protocol.moves import (
    answer_moves,
    asking_moves,
    deadlines,
    plan,
    transitions,
)
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.situation import Situation

AT = Situation(NOW, Config())
DRAFTS = inputs.questions({"question": "Another?"})
ANSWER = "- **Answer Q-1**: [A] Keep (user)\n"
QUESTIONS = {
    "none": "",
    "open": EN_QUESTION,
    "escalated": EN_QUESTION + "- **Escalated Q-1**: scope\n",
    "answered": EN_QUESTION + ANSWER,
    "revised": EN_QUESTION + ANSWER + "- **Revised Q-1 #2**: [B] Drop (user)\n",
    "conflict": EN_QUESTION + ANSWER + "- **Answer Q-1**: [B] Drop (user)\n",
    "withdrawn": EN_QUESTION + "- **Withdrawn Q-1**: no need\n",
}
KEEP = Decision(("A",), "", By.USER)
DROP = Decision(("B",), "", By.USER)
TOWERS = Decision(("B",), "It is unused", By.TOWER)
MOVES = {
    "start": lambda order: transitions.start(order, AT),
    "finish": lambda order: transitions.finish(order, Status.DONE),
    "fail": lambda order: transitions.finish(order, Status.FAILED),
    "renew": lambda order: transitions.renew(order, By.USER, "", AT),
    "ask": lambda order: asking_moves.ask(order, DRAFTS, AT, {}),
    "time out": lambda order: transitions.fall_back(order, [1], "timeout", AT),
    "keep": lambda order: answer_moves.answer(order, 1, KEEP, AT),
    "drop": lambda order: answer_moves.answer(order, 1, DROP, AT),
    "tower drops": lambda order: answer_moves.answer(order, 1, TOWERS, AT),
    "revise": lambda order: answer_moves.revise(order, 1, DROP, AT),
    "tower revises": lambda order: answer_moves.revise(order, 1, TOWERS, AT),
    "escalate": lambda order: answer_moves.escalate(order, 1, Kind.SCOPE, "", AT),
    "withdraw": lambda order: asking_moves.withdraw(order, 1, "", AT),
    "receive": lambda order: asking_moves.receive(order, [1]),
}
# status | Q-1 | move | the edits, or the refusal's code
TABLE = """
PENDING     | none      | start         | IN_PROGRESS
TODO        | none      | ask           | IN_PROGRESS Asked
READY       | none      | start         | IN_PROGRESS
IN_PROGRESS | none      | start         |
DISPATCHED  | none      | start         |
BLOCKED     | open      | start         | open-questions
IN_PROGRESS | open      | ask           | Asked
BLOCKED     | open      | ask           | order-blocked
DONE        | none      | ask           | order-finished
MERGED      | none      | ask           | order-finished
IN_PROGRESS | open      | time out      | Fallback BLOCKED
DISPATCHED  | open      | time out      | Fallback BLOCKED
IN_PROGRESS | answered  | time out      |
IN_PROGRESS | open      | finish        | open-questions
IN_PROGRESS | open      | fail          | FAILED
IN_PROGRESS | revised   | finish        | unseen-revision
IN_PROGRESS | withdrawn | finish        | DONE
DONE        | none      | finish        |
IN_PROGRESS | none      | renew         | not-blocked
BLOCKED     | open      | renew         | open-questions
BLOCKED     | answered  | renew         | Renewal 1 PENDING
IN_PROGRESS | none      | keep          | no-such-question
IN_PROGRESS | open      | keep          | Answered
IN_PROGRESS | open      | tower drops   | Answered
IN_PROGRESS | escalated | tower drops   | user-only
IN_PROGRESS | answered  | keep          |
IN_PROGRESS | answered  | drop          | already-answered
IN_PROGRESS | conflict  | keep          | conflict
IN_PROGRESS | withdrawn | keep          | withdrawn
MERGED      | open      | keep          | order-finished
FAILED      | open      | keep          | Answered
IN_PROGRESS | open      | revise        | not-answered
IN_PROGRESS | answered  | revise        | Answered
IN_PROGRESS | answered  | tower revises | user-only
IN_PROGRESS | revised   | revise        |
IN_PROGRESS | conflict  | revise        | Answered
DONE        | answered  | revise        | order-finished
IN_PROGRESS | open      | escalate      | Escalation
IN_PROGRESS | escalated | escalate      |
IN_PROGRESS | answered  | escalate      | already-answered
IN_PROGRESS | open      | withdraw      | Withdrawal
IN_PROGRESS | withdrawn | withdraw      |
IN_PROGRESS | answered  | withdraw      | already-answered
IN_PROGRESS | open      | receive       |
IN_PROGRESS | answered  | receive       | Receipt
"""
ROWS = [[cell.strip() for cell in row.split("|")] for row in TABLE.strip().split("\n")]


def order_with(state, status="IN_PROGRESS"):
    return order_of(EN.replace("IN_PROGRESS", status) + QUESTIONS[state])


def outcome(move, *arguments):
    try:
        edits = move(*arguments)
    except TicketdError as error:
        return error.code
    return " ".join(
        edit.value if isinstance(edit, SetField) else type(edit).__name__
        for edit in edits
    )


@pytest.mark.parametrize("status, state, move, expected", ROWS)
def test_the_table(status, state, move, expected):
    assert outcome(MOVES[move], order_with(state, status)) == expected


@pytest.mark.parametrize("text", ["pending", "-", "TBD", "<decision>", "（待填）"])
def test_what_a_door_sends_is_never_a_placeholder(text):
    [edit] = answer_moves.answer(order_with("open"), 1, Decision((), text, By.USER), AT)
    assert edit.answer.text == text


@pytest.mark.parametrize("letters", [(), ("C",)])
def test_an_empty_answer_is_refused(letters):
    empty = Decision(letters, " \n\u200b", By.USER)
    assert outcome(answer_moves.answer, order_with("open"), 1, empty, AT) == "bad-input"


@pytest.mark.parametrize(
    "move, state", [(answer_moves.answer, "open"), (answer_moves.revise, "answered")]
)
def test_a_decision_holds_only_for_the_question_that_was_shown(move, state):
    order = order_with(state)
    asked = order.question(1).asked
    same = replace(DROP, shown=identity.stamp(asked))
    assert outcome(move, order, 1, same, AT) == "Answered"
    assert outcome(move, order_with("none"), 1, same, AT) == "question-changed"
    for change in ({"text": "Or?"}, {"detail": "All rows"}, {"options": ()}):
        other = replace(DROP, shown=identity.stamp(replace(asked, **change)))
        assert outcome(move, order, 1, other, AT) == "question-changed"


def test_asking_again_adds_nothing_and_the_deadline_is_the_timeout():
    order = order_with("none")
    order = plan.after(order, MOVES["ask"](order))
    assert MOVES["ask"](order) == []
    assert deadlines.overdue(order, order.questions, AT) == []
    later = replace(AT, now=NOW + timedelta(minutes=30))
    assert deadlines.overdue(order, order.questions, later) == [1]
