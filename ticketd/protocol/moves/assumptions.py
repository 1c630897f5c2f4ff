"""Going on as if a question had its recommended answer, while it stays open.

`BARS` says what is never assumed, and `spec/assumptions.md` prints it. Whether an
answer confirms the assumption is part of a question's state, in `effective`.
"""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol import messages, names
from ticketd.protocol.model import (
    Adviser,
    Asked,
    Assumption,
    By,
    Edit,
    Kind,
    Order,
    Question,
    State,
)
from ticketd.protocol.moves import policy, transitions
from ticketd.protocol.situation import Situation

MOST_ASSUMPTIONS = 10  # Open at once in one order, without the reviewer's.
ADVICE = (
    "An assumption is no answer: the question stays open, and the user may still decide"
    " otherwise. Do not wait for it or ask it again. Do the work as if that option had"
    " been chosen, say so in your report, and finish as usual. Do nothing outside your"
    " own branch on the strength of it: push, publish, send and delete nothing."
)


class Terms(Struct, frozen=True):
    """What the user allows to be assumed, and how the order's worker runs."""

    scope: bool = False
    confined: bool = False


class Obstacle(Struct, frozen=True):
    when: str
    fits: Callable[[Question, Terms], bool]


def _is_of(question: Question, *kinds: Kind) -> bool:
    escalated_as = question.escalation.kind if question.escalation else None
    return question.asked.kind in kinds or escalated_as in kinds


def _recommended(question: Question) -> tuple[tuple[str, ...], Adviser]:
    if question.advised:
        return question.advised, Adviser.TOWER
    return (question.asked.recommended or "",), Adviser.WORKER


BARS = (
    Obstacle(
        "it is irreversible, or publishes",
        lambda question, _: _is_of(question, Kind.IRREVERSIBLE, Kind.PUBLISH),
    ),
    Obstacle("it is a step of a chain", lambda question, _: bool(question.asked.step)),
    Obstacle(
        "its records conflict", lambda question, _: question.state == State.CONFLICT
    ),
    Obstacle(
        "no option is recommended",
        lambda question, _: (
            not all(map(question.asked.option, _recommended(question)[0]))
        ),
    ),
    Obstacle(
        "it is about scope, and `--assume-scope` is not given",
        lambda question, terms: _is_of(question, Kind.SCOPE) and not terms.scope,
    ),
    Obstacle(
        "its words suggest a one-way door, and the worker is not confined",
        lambda question, terms: (
            not terms.confined and bool(policy.one_way_words(question.asked))
        ),
    ),
)


def bar(question: Question, terms: Terms) -> str | None:
    """Why it may not be assumed."""
    return next((row.when for row in BARS if row.fits(question, terms)), None)


def of_the_worker(order: Order) -> list[Question]:
    """The open assumptions that the worker was told to make: not the reviewer's."""
    return [
        each
        for each in order.assumptions
        if each.assumed and each.assumed.by != Adviser.REVIEWER
    ]


def obstacle(order: Order, terms: Terms) -> str | None:
    """Why no assumption would let the worker go on."""
    needed = [each for each in order.awaited if each.blocks]
    if not needed and not _free(order, terms):
        needed = order.awaited
    for question in needed:
        if why := bar(question, terms):
            return f"{question.ref} is not assumed, as {why}"
    if len(of_the_worker(order)) + len(_free(order, terms)) > MOST_ASSUMPTIONS:
        return f"an order rests on at most {MOST_ASSUMPTIONS} assumptions"
    return None


def due(order: Order, terms: Terms) -> list[Question]:
    return [] if obstacle(order, terms) else _free(order, terms)


def _free(order: Order, terms: Terms) -> list[Question]:
    return [each for each in order.awaited if not bar(each, terms)]


def overruled(order: Order) -> str:
    """What the user has said that work done under an assumption does not follow yet."""
    assumed = [each for each in order.questions if each.assumed]
    if numbers := [each.number for each in assumed if each.revised]:
        return f"the answer to {names.refs(numbers)} changes what was assumed"
    if assumed and any(each.kind == "note" for each in messages.unseen(order)):
        return "the user has added a note to what was assumed"
    return ""


# Moves


def assume(order: Order, terms: Terms, at: Situation) -> list[Edit]:
    return [
        Assumption(each.number, *_recommended(each), at.now)
        for each in due(order, terms)
    ]


def ask_as_taken(
    order: Order, choices: Sequence[tuple[Asked, str]], at: Situation
) -> list[Edit]:
    """Asks of each choice that the reviewer has found: a draft, and the letter taken.

    The order may be finished, and stays as it is.
    """
    edits: list[Edit] = []
    for number, (draft, taken) in enumerate(choices, at.next_number(order)):
        edits.append(replace(draft, number=number, asked_at=at.now, deadline=None))
        edits.append(Assumption(number, (taken,), Adviser.REVIEWER, at.now))
    return edits


def reopen_if_overruled(order: Order, at: Situation) -> list[Edit]:
    """It follows every move, so that the answer and the reopening are one commit."""
    why = overruled(order) if order.work_is_in else ""
    if not why:
        return []
    instruction = (
        f"This order was finished under an assumption, but {why}."
        " Change the finished work to follow what the user says."
    )
    return transitions.reopen(order, By.USER, instruction, at)
