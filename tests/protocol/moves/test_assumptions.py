import pytest

from tests.protocol.orders import NOW, apply, order_of
from tests.spec.pages import table
from ticketd.errors import Refused
from ticketd.protocol import inputs, views
from ticketd.protocol.config import Config
from ticketd.protocol.model import Adviser, By, Event, Kind, Status
from ticketd.protocol.moves import (
    answer_moves,
    asking_moves,
    assumptions,
    chain_moves,
    plan,
    transitions,
)
from ticketd.protocol.moves.assumptions import Terms
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.runs import supervision_moves
from ticketd.protocol.situation import Situation
from ticketd.protocol.writing import linecheck

AT = Situation(NOW, Config())
OVERWRITING = "If you overwrite a key, does its age restart?"
HEADINGS = {"en": "## Report", "zh-TW": "## 回報區"}


def play(text, move):
    edits = plan.edits_of(order_of(text), [move], AT)
    return apply(text, *edits).data.decode() if edits else text


def asking(*changes, language="en"):
    text = f"---\nid: T0001\nstatus: PENDING\n---\n\n{HEADINGS[language]}\n"
    text = play(text, lambda order, at: supervision_moves.take(order, "here", at))
    for number, change in enumerate(changes or [{}]):
        given = {"question": f"How, {number}?", "options": ["Up", "Even"]}
        drafts = inputs.questions(given | {"recommended": "A"} | change)
        text = play(text, lambda o, at, new=drafts: asking_moves.ask(o, new, at, {}))
    return text


def assume(text, **terms):
    return play(text, lambda order, at: assumptions.assume(order, Terms(**terms), at))


def assumed_in(text, **terms):
    return [each.number for each in order_of(assume(text, **terms)).assumptions]


def finish(text):
    return play(text, lambda order, _: transitions.finish(order, Status.DONE))


def answer(text, letter, reason="", by=By.USER):
    decision = Decision((letter,), reason, by)
    return play(text, lambda order, at: answer_moves.answer(order, 1, decision, at))


def refusal(action):
    with pytest.raises(Refused) as refused:
        action()
    return refused.value.code


def test_the_spec_prints_the_table():
    heading = "A question is not assumed if"
    printed = [row[heading] for row in table("assumptions.md", heading)]
    assert printed == [row.when for row in assumptions.BARS]


@pytest.mark.parametrize("language", HEADINGS)
def test_it_permits_done_and_is_no_answer(language):
    assert refusal(lambda: finish(asking(language=language))) == "open-questions"
    text = finish(assume(asking(language=language)))
    order = order_of(text)
    [question] = order.inbox
    assert (order.status, order.flagged, question.answer) == ("DONE", True, None)
    assert (question.state, question.assumed.by) == ("open", Adviser.WORKER)
    assert linecheck.answer_lines(text.splitlines()) == {}


@pytest.mark.parametrize("label", ["[B] x", "(user)", "a (tower)", "<b>", "`x", "\\["])
def test_a_label_cannot_change_what_was_assumed(label):
    text = assume(asking({"options": [label, "Even"]}))
    assumed = order_of(text).question(1).assumed
    assert (assumed.choices, assumed.by, assumed.at) == (("A",), "worker", NOW)


@pytest.mark.parametrize(
    ("change", "terms", "assumed"),
    [
        ({"kind": "irreversible"}, {"scope": True, "confined": True}, []),
        ({"kind": "publish"}, {"scope": True, "confined": True}, []),
        ({"recommended": None}, {}, []),
        ({"kind": "scope"}, {}, []),
        ({"kind": "scope"}, {"scope": True}, [1]),
        ({"kind": "preference"}, {}, [1]),
        ({"question": OVERWRITING}, {}, []),
        ({"question": OVERWRITING}, {"confined": True}, [1]),
    ],
)
def test_what_may_be_assumed(change, terms, assumed):
    assert assumed_in(asking(change), **terms) == assumed


def test_an_escalations_kind_counts_and_a_chain_is_never_assumed():
    text = play(
        asking(), lambda o, at: answer_moves.escalate(o, 1, Kind.PUBLISH, "", at)
    )
    assert assumed_in(text, scope=True, confined=True) == []
    items = [{"label": f"Item {n}", "recommended": "include"} for n in range(7)]
    chain = inputs.chain({"topic": "ship", "question": "Which?", "items": items})
    text = play(asking(), lambda order, at: chain_moves.split(order, chain, at))
    assert assumed_in(text, scope=True, confined=True) == []


def test_the_towers_advice_comes_before_the_workers():
    advised = Event(9, "advised", "Q-1", (("choices", "B"),), at=NOW)
    text = assume(play(asking(), lambda *_: [advised]))
    assumed = order_of(text).question(1).assumed
    assert (assumed.choices, assumed.by) == (("B",), Adviser.TOWER)


def test_nothing_is_assumed_unless_the_worker_can_then_go_on():
    assert assumed_in(asking({}, {"kind": "publish"})) == []
    assert assumed_in(asking({}, {"kind": "publish", "blocking": False})) == [1]


def test_past_the_bound_the_order_waits_until_the_user_has_answered():
    most = assumptions.MOST_ASSUMPTIONS
    text = assume(asking(*[{}] * most))
    more = {"question": "More?", "options": ["Y", "N"], "recommended": "A"}
    drafts = inputs.questions(more)
    text = play(text, lambda order, at: asking_moves.ask(order, drafts, at, {}))
    assert len(assumed_in(text)) == most
    assert "at most" in assumptions.obstacle(order_of(text), Terms())
    assert most + 1 in assumed_in(answer(text, "A"))


def test_only_the_user_answers_or_withdraws_it():
    text = assume(asking())

    def withdraw(by):
        return play(text, lambda o, at: asking_moves.withdraw(o, 1, "", at, by))

    assert refusal(lambda: answer(text, "A", "Fine", By.TOWER)) == "user-only"
    assert refusal(lambda: withdraw(None)) == "user-only"
    assert refusal(lambda: withdraw(By.TOWER)) == "user-only"
    assert order_of(withdraw(By.USER)).inbox == []


def test_the_same_answer_confirms_and_needs_no_receipt():
    order = order_of(answer(finish(assume(asking())), "A"))
    question = order.question(1)
    assert (order.status, order.flagged) == ("DONE", False)
    assert question.confirmed and question.delivered
    assert asking_moves.receive(order, [1]) == []


@pytest.mark.parametrize("given", [("B", ""), ("A", "But log it"), ("C", "Neither")])
def test_anything_else_reopens_the_order_or_holds_its_worker_up(given):
    order = order_of(answer(finish(assume(asking())), *given))
    assert (order.status, order.renew_count) == ("PENDING", 1)
    assert order.question(1).undelivered
    running = answer(assume(asking()), *given)
    assert refusal(lambda: finish(running)) == "unseen-revision"
    received = play(running, lambda order, _: asking_moves.receive(order, []))
    assert order_of(finish(received)).status == "DONE"


def test_a_note_reopens_the_order_or_holds_its_worker_up():
    def note(text):
        return play(text, lambda order, at: answer_moves.note(order, 1, "Hm", at))

    assert order_of(note(finish(assume(asking())))).status == "PENDING"
    assert refusal(lambda: finish(note(assume(asking())))) == "unseen-message"


def test_the_reviewers_choice_is_asked_of_a_finished_order():
    [draft] = inputs.questions({"question": "Refuse 0?", "options": ["Yes", "No"]})
    text = play(
        finish(assume(asking())),
        lambda order, at: assumptions.ask_as_taken(order, [(draft, "B")], at),
    )
    order = order_of(text)
    assert order.status == "DONE"
    assert [views.assumption(each) for each in order.inbox] == ["[A] Up", "[B] No"]
    assert [each.number for each in assumptions.of_the_worker(order)] == [1]
