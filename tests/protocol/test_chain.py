"""Random items and answers, through the real text of an order."""

import random

import pytest

from tests.support import Clock
from ticketd.protocol import chain, inputs
from ticketd.protocol.config import Config
from ticketd.protocol.model import By
from ticketd.protocol.moves import (
    answer_moves,
    chain_moves,
    decisions,
    plan,
)
from ticketd.protocol.reading import read
from ticketd.protocol.reading.document import Document
from ticketd.protocol.situation import Situation
from ticketd.protocol.writing import edit, new_order


def random_chain(rng):
    keys = [f"E{n}" for n in range(1, rng.randint(5, 9) + 1)]
    items = [
        {"key": key, "label": rng.choice(["Bot", "台北", "a | b", "[A] x"])}
        for key in keys
    ]
    for first, second in rng.sample(
        [(a, b) for a in range(len(keys)) for b in range(a)], 3
    ):
        items[first].setdefault(rng.choice(["needs", "conflicts"]), []).append(
            keys[second]
        )
    return inputs.chain({"topic": "ship", "question": "Which?", "items": items})


@pytest.mark.parametrize("seed", range(16))
def test_every_item_of_a_finished_chain_was_decided_by_the_user(seed):
    rng, at = random.Random(seed), Situation(Clock()(), Config())
    document = Document(
        new_order.text_of(new_order.Draft("Ship"), "T1", rng.choice(["en", "zh-TW"]))
    )
    order = read.order_of(document, "T1.md")

    def move(step):
        nonlocal document, order
        edited = edit.apply(
            document, order, plan.edits_of(order, [step], at), "T1.md", at.now
        )
        document, order = Document(edited.data), edited.order
        return chain.progress(order)[0]

    def decide(question, transition):
        letters = [option.letter for option in question.asked.options]
        chosen = ("A",) if rng.random() < 0.45 else (rng.choice(letters),)
        decision = decisions.Decision(chosen, "", By.USER)
        return move(lambda order, at: transition(order, question.number, decision, at))

    draft = random_chain(rng)
    state = move(lambda order, at: chain_moves.split(order, draft, at))
    for _ in range(400):
        assert bool(order.unsettled) == (state.state == chain.Stage.ASKING)
        answered = [each for each in order.questions if each.answer]
        if answered and rng.random() < 0.08:
            state = decide(rng.choice(answered), answer_moves.revise)
        elif state.state == chain.Stage.HELD:
            named = rng.sample(state.keys, 3 if state.narrowing else rng.randint(0, 1))
            state = move(
                lambda order, at, named=named: chain_moves.resume(order, 1, named, at)
            )
        elif state.state == chain.Stage.ASKING:
            state = decide(rng.choice(order.unsettled), answer_moves.answer)
        else:
            break
    assert state.state == chain.Stage.DONE
    assert set(state.decisions) == {item.key for item in draft.items}
    for item in draft.items:
        assert any(
            item.key in each.asked.about and each.answer.by == By.USER
            for each in answered
        )
    assert state.problems() == []
    last = [each for each in order.questions if each.answer][-1]
    assert (last.asked.step, last.answer.choices) == ("D1.final", ("A",))
    assert (", ".join(state.having("include")) or "") in last.asked.text
