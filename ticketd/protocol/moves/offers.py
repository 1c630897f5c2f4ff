"""Which moves a door may offer the user. Each is tried on the transitions table."""

from collections.abc import Callable

from ticketd.errors import Refused
from ticketd.protocol import messages
from ticketd.protocol.chain import Progress, Stage
from ticketd.protocol.model import By, Order, Question
from ticketd.protocol.moves import (
    answer_moves,
    chain_moves,
    plan,
    transitions,
)
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.situation import Situation

_ANY_TEXT = "1"  # Short enough for any question, and no placeholder.


def _allowed(move: Callable[[], object]) -> bool:
    try:
        move()
    except Refused:
        return False
    return True


def _any_decision(question: Question) -> Decision:
    if options := question.asked.options:
        return Decision((options[0].letter,), "", By.USER)
    return Decision((), _ANY_TEXT, By.USER)


def answer(order: Order, question: Question, at: Situation) -> bool:
    if question.answer:
        return False  # The table lets an answer be repeated, which changes nothing.
    decision = _any_decision(question)
    return _allowed(lambda: answer_moves.answer(order, question.number, decision, at))


def revise(order: Order, question: Question, at: Situation) -> bool:
    decision = _any_decision(question)
    return _allowed(lambda: answer_moves.revise(order, question.number, decision, at))


def revise_and_reopen(order: Order, question: Question, at: Situation) -> bool:
    if not reopen(order, at):
        return False
    reopened = plan.after(order, transitions.reopen(order, By.USER, _ANY_TEXT, at))
    return revise(reopened, question, at)


def resume(order: Order, state: Progress, at: Situation) -> bool:
    if state.state != Stage.HELD:
        return False
    return _allowed(lambda: chain_moves.resume(order, state.chain.number, (), at))


def renew(order: Order, at: Situation) -> bool:
    return _allowed(lambda: transitions.renew(order, By.USER, _ANY_TEXT, at))


def reopen(order: Order, at: Situation) -> bool:
    if not order.finished:
        return False  # The table lets a reopening be repeated, which changes nothing.
    return _allowed(lambda: transitions.reopen(order, By.USER, _ANY_TEXT, at))


def tell(order: Order, at: Situation) -> bool:
    return _allowed(lambda: messages.tell(order, _ANY_TEXT, By.USER, at))


def renew_awaits(order: Order, at: Situation) -> list[Question]:
    """The questions that alone keep the order from being renewed."""
    try:
        transitions.renew(order, By.USER, _ANY_TEXT, at)
    except Refused as refusal:
        if refusal.code == "open-questions":
            return transitions.holding_up(order)
    return []
