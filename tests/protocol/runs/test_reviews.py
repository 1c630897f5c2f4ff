"""What becomes of the reviewer's reply."""

import pytest
from msgspec.structs import replace

from tests.protocol.runs.test_tower_calls import AT
from ticketd.protocol.model import Event, Order, SetField, Status
from ticketd.protocol.moves.plan import after
from ticketd.protocol.runs import results, reviews
from ticketd.protocol.runs.tower_calls import Reply

DONE = Order("T0001", "Cache", Status.DONE, "en")
BACK = {"verdict": "send-back", "remarks": "Add a test."}


def choice(question, **more):
    return {"question": question, "options": ["No", "Yes"], "taken": "B"} | more


def reviewed(order, printed, commit="c1", meanwhile=()):
    order = replace(order, status=Status.DONE)
    order = after(order, [*reviews.begin(order, "claude", commit, AT), *meanwhile])
    return after(order, reviews.end(order, commit, Reply(printed), AT))


def test_work_is_sent_back_twice_and_then_warned_of():
    order = DONE
    for commit in ("c1", "c2"):
        order = reviewed(order, BACK, commit)
        assert order.status == Status.IN_PROGRESS
    assert "changed nothing" in reviews.warnings(order, "c2")[0]
    order = reviewed(order, BACK | {"choices": [choice("Zero?")]}, "c3")
    assert (order.status, len(order.messages)) == (Status.DONE, 2)
    assert reviews.warnings(order, "c3") == ["the reviewer objects: Add a test."]
    assert len(order.assumptions) == 1


def test_an_order_gets_three_choices_and_none_twice():
    def passing(*questions):
        return {"verdict": "pass", "choices": list(map(choice, questions))}

    order = reviewed(DONE, passing("Refuse 0?", "refuse `0`？", "Log it?"))
    order = reviewed(order, passing("Log it", "Third?", "Fourth?"), "c2")
    asked = [each.asked.text for each in order.assumptions]
    assert asked == ["Refuse 0?", "Log it?", "Third?"]


def test_a_choice_that_makes_no_question_is_still_seen():
    listed = [
        choice("Odd\ud800?"),
        choice("Which?", taken="Z"),
        choice("So?", taken="No"),
    ]
    order = reviewed(DONE, {"verdict": "pass", "choices": listed})
    assert [each.assumed.choices for each in order.questions] == [("A",)]
    assert len(results.warnings(order)) == 2


@pytest.mark.parametrize(
    "printed",
    [
        None,
        {"verdict": "fine"},
        {"verdict": "send-back", "remarks": " "},
        {"verdict": "pass", "choices": ["Zero?"]},
    ],
)
def test_a_malformed_reply_is_no_pass(printed):
    order = reviewed(DONE, printed)
    assert order.status == Status.DONE
    assert "unreviewed" in reviews.warnings(order, "c1")[0]


def test_a_review_of_an_order_that_was_reopened_meanwhile_does_nothing():
    reopened = [Event(2, "status", Status.PENDING), SetField("status", Status.PENDING)]
    order = reviewed(DONE, BACK, meanwhile=reopened)
    assert (order.status, order.messages) == (Status.PENDING, [])
    assert reviews.of_commit(order, "c1") is None
