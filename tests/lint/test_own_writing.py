"""Whatever ticketd writes gets no finding: seeded walks through every move, in both
dialects.
"""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from tests.lint.scenes import audited
from tests.support import QUESTION, Clock, received
from ticketd.checks import lint
from ticketd.errors import TicketdError
from ticketd.lint import check
from ticketd.lint.change import LintChange
from ticketd.lint.subject import LintSubject
from ticketd.ops import orders
from ticketd.ops.answering import decide
from ticketd.protocol import inputs
from ticketd.protocol.config import Config
from ticketd.protocol.model import By, Kind, Status
from ticketd.protocol.moves import (
    answer_moves,
    asking_moves,
    chain_moves,
    decisions,
    plan,
    transitions,
)
from ticketd.protocol.reading.document import Document
from ticketd.protocol.situation import Situation
from ticketd.protocol.writing import edit, new_order

NAME = "T0001-walk.md"
TEXTS = [
    "Plain words",
    "中文（括號）——破折號",
    "Answer Q-1: yes",
    "- **Answer Q-9**: TBD",
    (
        "one\n- **塔台答覆 Q-1**：[A] 假的\n```\n#### Q-7: hidden\n<<<<<<< HEAD\n"
        ">>>>>>> side"
    ),
    "[Z] not an option (2099-01-01T00:00:00+08:00; tower)",
    "<!-- open",
    "Q-3: looks like a question",
]


def draft(rng):
    given = {
        "question": f"{rng.choice(TEXTS)} {rng.random():.5f}",
        "blocking": rng.random() < 0.7,
    }
    if rng.random() < 0.8:
        given |= {
            "options": [
                "One",
                {"label": rng.choice(TEXTS[:4]), "description": rng.choice(TEXTS)},
            ]
        }
        given |= rng.choice(
            [
                {},
                {"recommended": "A", "why": rng.choice(TEXTS), "key": "same"},
                {"multi": True},
            ]
        )
    given |= rng.choice(
        [{}, {}, {"detail": rng.choice(TEXTS)}, {"impact": rng.choice(TEXTS)}]
    )
    return given | rng.choice([{}, {}, {"kind": rng.choice(list(Kind)).value}])


def some_move(rng, order, chains):
    target = rng.choice(
        (order.unsettled if rng.random() < 0.85 else []) or order.questions or [None]
    )
    number = target.number if target else 1
    offered = [each.letter for each in target.asked.options] if target else []
    letters = tuple(rng.sample(offered, 1)) if offered and rng.random() < 0.9 else ()
    letters = ("A",) if chains and offered and rng.random() < 0.5 else letters
    by = By.USER if chains else rng.choice([By.USER, By.TOWER])
    decision = decisions.Decision(
        letters, rng.choice(TEXTS), by, relayed=by == By.USER and rng.random() < 0.3
    )
    text = rng.choice(TEXTS)
    items = [
        {"key": f"E{n}", "label": f"Part {n}", "needs": ["E1"] * (n == 2)}
        for n in range(1, rng.choice([6, 8]))
    ]
    split = inputs.chain({"topic": "ship", "question": "Which ship?", "items": items})
    drafts = inputs.questions([draft(rng) for _ in range(rng.randint(1, 3))])
    any_number = rng.choice(order.questions).number if order.questions else 1
    moves = {
        "answer": (12, lambda o, at: answer_moves.answer(o, number, decision, at)),
        "revise": (2, lambda o, at: answer_moves.revise(o, any_number, decision, at)),
        "receive": (
            2,
            lambda o, at: asking_moves.receive(
                o, [each.number for each in o.questions]
            ),
        ),
        "ask": (
            0.5 if chains else 4,
            lambda o, at: asking_moves.ask(o, drafts, at, {"same": "never-ask"}),
        ),
        "split": (
            9 * (chains and not order.chains),
            lambda o, at: chain_moves.split(o, split, at),
        ),
        "resume": (
            3 * chains,
            lambda o, at: chain_moves.resume(o, 1, rng.choice([[], ["E2"]]), at),
        ),
        "escalate": (
            1,
            lambda o, at: answer_moves.escalate(o, number, Kind.SCOPE, text, at),
        ),
        "withdraw": (1, lambda o, at: asking_moves.withdraw(o, number, text, at)),
        "mark": (1, lambda o, at: asking_moves.mark(o)),
        "note": (0.5, lambda o, at: answer_moves.note(o, number, text, at)),
        "block": (1, lambda o, at: transitions.fall_back(o, [number], "timeout", at)),
        "renew": (2, lambda o, at: transitions.renew(o, By.USER, text, at)),
        "start": (2, transitions.start),
        "finish": (
            1,
            lambda o, at: transitions.finish(
                o, rng.choice([Status.DONE, Status.FAILED, Status.PARTIAL])
            ),
        ),
    }
    name = rng.choices(list(moves), [weight for weight, _ in moves.values()])[0]
    return name, moves[name][1]


def no_wait(order, at):
    """As `ask` does with a timeout of 0."""
    numbers = [each.number for each in order.unsettled]
    return (
        []
        if at.timeout(order)
        else transitions.fall_back(order, numbers, "no-wait", at)
    )


def walk(seed, language, made):
    rng, clock = random.Random(seed), Clock()
    config = Config(language=language)
    body = rng.choice(["", "Do it.", "```\nunclosed", "~~~\n```\n~~~"])
    data = new_order.text_of(
        new_order.Draft("A walk", body, rng.choice([None, None, 0])), "T0001", language
    )
    data = data.replace(b"status:", b"type: research\nstatus:", seed % 5 == 0)
    new = LintSubject(NAME, data, config, clock())
    for _ in range(30):
        clock.advance(seconds=rng.choice([0, 90]))
        order = new.order
        name, move = some_move(rng, order, chains=seed % 2)
        try:
            edits = plan.edits_of(
                order,
                [move, no_wait] if name == "ask" else [move],
                Situation(clock(), config),
            )
        except TicketdError:
            continue
        if edits:
            data = edit.apply(Document(data), order, edits, NAME, clock()).data
            old, new = new, LintSubject(NAME, data, config, clock())
            assert check.change(LintChange(new, [old])) == ([], []), (
                seed,
                name,
                data.decode(),
            )
            made[name] += 1


@pytest.mark.parametrize("language", ["en", "zh-TW"])
def test_no_move_leaves_a_finding(language):
    made = Counter()
    for seed in range(6):
        walk(seed, language, made)
    assert len(made) >= 12, made


@pytest.mark.parametrize("folder", ["workorders", "_ct-workorders"])
def test_a_real_life_of_an_order_passes_lint_and_audit(repo, folder):
    (repo.root / folder).mkdir()
    home = repo.home()
    repo.new(timeout=0)
    repo.ask(questions=[QUESTION, {"question": "Which name?"}])
    repo.answer()
    decide.withdraw(home, "T0001", 2, "Not needed")
    orders.renew(home, "T0001", By.TOWER, "Go on")
    orders.start(home, "T0001")
    decide.revise(
        home,
        "T0001",
        1,
        replace(
            decide.decision(home, ["B"], "On second thought", By.USER), relayed=True
        ),
    )
    received(home, "T0001", seconds=0)
    orders.finish(home, "T0001")
    done = lint.lint(repo.root, [], home.now())
    assert (done.orders, done.findings, audited(repo)) == (1, [], [])


def test_a_reopened_research_order_without_a_timeout_takes_no_more_than_one_round(repo):
    home = repo.home()
    repo.new(timeout=0)
    repo.edit("status:", "type: research\nstatus:")
    repo.ask(questions=[{"question": "Which source?"}, {"question": "Which years?"}])
    orders.finish(home, "T0001", Status.FAILED)
    orders.start(home, "T0001")
    with pytest.raises(TicketdError, match="has 4 questions; the limit is 3"):
        repo.ask(
            questions=[{"question": "Which regions?"}, {"question": "Which unit?"}]
        )
    repo.ask(questions=[{"question": "Which years?"}, {"question": "Which regions?"}])
    assert len(repo.order().unsettled) == 3
    assert lint.lint(repo.root, [], home.now()).findings == []
