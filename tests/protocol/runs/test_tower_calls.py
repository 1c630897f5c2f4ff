from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from ticketd.protocol import inputs
from ticketd.protocol.config import Config
from ticketd.protocol.model import Answer, Answered, By, Citation, Order, Withdrawal
from ticketd.protocol.moves.plan import after
from ticketd.protocol.runs import spending, supervision_moves, tower_calls
from ticketd.protocol.runs.endings import Ending, Usage
from ticketd.protocol.runs.supervision_moves import Exit
from ticketd.protocol.runs.tower_calls import Reply
from ticketd.protocol.situation import Situation

AT = Situation(datetime(2026, 3, 2, tzinfo=UTC), Config())
SOURCE = {"path": "docs/money.md", "quote": "Amounts round half up."}
GOOD = {"ref": "Q-1", "choices": ["a"], "reason": "The ledger does", "source": SOURCE}


def asking(*changes):
    order = Order("T0001", "Export", "IN_PROGRESS", "en")
    order = after(order, supervision_moves.take(order, "here", AT))
    for number, change in enumerate(changes or [{}], 1):
        given = {"question": f"How, {number}?", "options": ["Up", "Even"]} | change
        order = after(order, [replace(inputs.questions(given)[0], number=number)])
    return after(order, tower_calls.begin_call(order, "claude", AT))


def replying(decisions, **more):
    return Reply({"decisions": decisions}, **more)


def verify(cited):
    if cited.quote != SOURCE["quote"]:
        raise tower_calls.unfounded(cited, "is not there")
    return cited


def ending(order, reply, advise=False, meanwhile=lambda order: order):
    call = tower_calls.open_call(order)
    judged = tower_calls.verdicts(tower_calls.batch(order, call), reply, verify)
    order = meanwhile(order)
    return after(order, tower_calls.end_call(order, call, reply, judged, advise, AT))


def test_a_decision_with_a_source_is_an_answer_that_names_it():
    order = ending(
        asking(), replying([GOOD], over=Exit(Ending.UNFINISHED, usage=Usage(usd=0.25)))
    )
    question = order.question(1)
    assert (question.answer.choices, question.answer.by) == (("A",), By.TOWER)
    assert question.answer.text == (
        'Up — The ledger does (source: docs/money.md, "Amounts round half up.")'
    )
    assert question.cited == Citation(**SOURCE)
    assert spending.of(spending.runs(order)).usd == 0.25
    assert not tower_calls.begin_call(order, "claude", AT)
    revised = Answered(1, Answer(("B",), "Even", By.USER, AT.now, revision=2))
    assert after(order, [revised]).question(1).cited is None


@pytest.mark.parametrize(
    ("decisions", "reason"),
    [
        (None, "printed no JSON object"),
        ({"Q-1": GOOD}, "printed no JSON object"),
        ([7, GOOD | {"ref": "Q-2"}], "leaves this question out"),
        ([GOOD, GOOD | {"choices": ["B"]}], "several entries"),
        ([GOOD | {"choices": "A"}], "not a list"),
        ([GOOD | {"choices": []}], "chose no option"),
        ([GOOD | {"choices": ["C"]}], "not offered"),
        ([GOOD | {"choices": [{}]}], "not offered"),
        ([GOOD | {"choices": ["A", "B"]}], "several options"),
        ([GOOD | {"reason": 3}], "gave no reason"),
        ([GOOD | {"source": None}], "gave no source. The Tower recommends [A] Up"),
        ([GOOD | {"source": {"path": "a"}}], "lacks its path or its quote"),
        ([GOOD | {"source": SOURCE | {"quote": "No."}}], 'is not there: "No."'),
        ([GOOD | {"escalate": "scope", "reason": "A table\ud800"}], "A table?"),
        ([{"ref": "Q-1", "escalate": ["odd"]}], "leaves this to you"),
    ],
)
def test_anything_else_goes_to_the_user_with_the_true_reason(decisions, reason):
    question = ending(asking(), replying(decisions)).question(1)
    assert question.answer is None
    assert reason in question.escalation.text


def test_a_decision_in_words_must_pass_the_one_way_test_and_the_length_limit():
    def decided(reason, **more):
        order = asking({"options": []})
        asked = replace(order.question(1).asked, **more)
        order = after(replace(order, records=tuple(order.events)), [asked])
        entry = GOOD | {"choices": [], "reason": reason}
        return ending(order, replying([entry])).question(1)

    assert decided("Half up").answer.text.startswith("Half up (source:")
    assert decided("Drop the table").escalation.kind == "irreversible"
    assert "the limit is 9" in decided("Half up", max_length=9).escalation.text


def test_advice_leaves_the_decision_to_the_user():
    question = ending(asking(), replying([GOOD]), advise=True).question(1)
    assert (question.answer, question.cited) == (None, None)
    assert question.escalation.text == (
        "The Tower recommends [A] Up: The ledger does"
        ' (source: docs/money.md, "Amounts round half up.")'
    )


def test_the_users_kinds_get_no_call():
    order = asking({"kind": "scope"}, {"kind": "irreversible"})
    assert tower_calls.open_call(order) is None
    assert [each.user_only for each in order.questions] == [True, True]


def test_on_one_way_words_the_tower_recommends_and_does_not_decide():
    order = asking({"question": "If you overwrite a key, does its age restart?"})
    question = ending(order, replying([GOOD])).question(1)
    assert (question.answer, question.user_only) == (None, True)
    assert (question.advised, question.escalation.kind) == (("A",), None)
    assert question.escalation.text.startswith('It says "overwrite", so the Tower')


@pytest.mark.parametrize(
    ("entry", "advised"),
    [
        ({"escalate": "preference", "choices": ["b"]}, ("B",)),
        ({"escalate": "preference", "choices": []}, ()),
        ({"escalate": "preference", "choices": ["Z"]}, ()),
        ({"escalate": "preference", "choices": 7}, ()),
        ({"choices": ["B"], "source": None}, ("B",)),
    ],
)
def test_what_the_tower_recommends_is_recorded(entry, advised):
    question = ending(asking(), replying([GOOD | entry])).question(1)
    assert (question.answer, question.advised) == (None, advised)
    assert "The ledger does" in question.escalation.text


def test_past_the_bound_the_user_decides():
    most = tower_calls.MOST_QUESTIONS
    order = asking(*[{}] * (most + 1))
    assert len(tower_calls.batch(order, tower_calls.open_call(order))) == most
    assert f"has had {most} questions" in order.question(most + 1).escalation.text
    order = ending(order, replying([GOOD]))
    order = after(order, [replace(order.question(1).asked, number=most + 2)])
    order = after(order, tower_calls.begin_call(order, "claude", AT))
    assert order.question(most + 2).escalation
    assert tower_calls.open_call(order) is None


def test_a_question_that_was_settled_or_changed_meanwhile_is_left_alone():
    def meanwhile(order):
        third = order.question(3).asked
        others = tuple(each for each in order.records if each != third)
        edits = [
            Answered(1, Answer(("B",), "Even", By.USER, AT.now)),
            Withdrawal(2, "", AT.now),
            replace(third, text="Something else?"),
        ]
        return after(replace(order, records=others), edits)

    reply = replying([GOOD | {"ref": f"Q-{number}"} for number in (1, 2, 3)])
    order = ending(asking({}, {}, {}), reply, meanwhile=meanwhile)
    assert [each.state for each in order.questions] == ["answered", "withdrawn", "open"]
    assert order.question(1).answer.by == By.USER
    assert [each.number for each in tower_calls.waiting(order)] == [3]
