"""Plays the state table of life.md and the runs of chains.md."""

import re

import pytest

from tests.protocol.orders import EN, EN_QUESTION, NOW, apply, order_of
from tests.spec.pages import page, table
from ticketd.errors import Refused
from ticketd.protocol import chain, inputs
from ticketd.protocol.config import Config
from ticketd.protocol.model import By, Kind, State
from ticketd.protocol.moves import (
    answer_moves,
    asking_moves,
    chain_moves,
    plan,
)
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.situation import Situation

LINES = {
    "open": "",
    "escalated": "- **Escalated Q-1**: scope\n",
    "answered": "- **Answer Q-1**: [A] Keep (user)\n",
    "conflict": (
        "- **Answer Q-1**: [A] Keep (tower)\n- **Answer Q-1**: [B] Drop (tower)\n"
    ),
    "withdrawn": "- **Withdrawn Q-1**:\n",
}
CELLS = [
    (row["State"], move, cell)
    for row in table("life.md", "State")
    for move, cell in list(row.items())[1:]
]


def play(text, move, *arguments):
    edits = plan.edits_of(
        order_of(text),
        [lambda order, at: move(order, *arguments, at)],
        Situation(NOW, Config()),
    )
    return apply(text, *edits).data


@pytest.mark.parametrize(("state", "move", "expected"), CELLS)
def test_state_table(state, move, expected):
    text = EN + EN_QUESTION + LINES[state]
    assert order_of(text).question(1).state == state
    verb, _, by = move.partition(" by ")
    given = (
        [Decision(("B",), "Why not", By(by))]
        if by
        else [Kind.SCOPE, ""]
        if verb == "escalate"
        else [""]
    )
    moves = asking_moves if verb == "withdraw" else answer_moves
    try:
        played = play(text, getattr(moves, verb), 1, *given)
        outcome = order_of(played).question(1).state
    except Refused as refusal:
        outcome = f"*{refusal.code}*"
    assert outcome == expected


def test_the_diagram_draws_the_table():
    drawn = set(
        re.findall(
            r"^    ([a-z]+) --> ([a-z]+): (\w+)(?!.*by hand)", page("life.md"), re.M
        )
    )
    moves = {
        (state, cell, move.split()[0])
        for state, move, cell in CELLS
        if cell in tuple(State)
    }
    assert drawn == {
        move for move in moves if move[0] != move[1] or move[2] == "revise"
    }
    assert {state for state, _, _ in CELLS} == set(State)


@pytest.mark.parametrize("run", table("chains.md", "Run"), ids=lambda run: run["Run"])
def test_chain_run(run):
    items = [
        {"label": f"Item {n}", "needs": ["E3"] * (n == 0)}
        for n in range(int(run["Items"]))
    ]
    text = play(
        EN,
        chain_moves.split,
        inputs.chain({"topic": "ship", "question": "Which ship?", "items": items}),
    )
    for step, _, given in (each.partition(":") for each in run["Steps"].split()):
        if step == "resume":
            text = play(text, chain_moves.resume, 1, given.split(",") if given else [])
        else:
            [question] = order_of(text).unsettled
            assert question.asked.step == f"D1.{step}"
            text = play(
                text,
                answer_moves.answer,
                question.number,
                Decision(tuple(given), "", By.USER),
            )
    [state] = chain.progress(order_of(text))
    assert state.state == run["State"]
    assert (
        "".join(state.decisions.get(key, "-")[0] for key in state.keys)
        == run["Decisions"]
    )
