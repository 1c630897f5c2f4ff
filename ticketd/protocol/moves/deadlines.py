"""When a question's time is up."""

from collections.abc import Sequence
from datetime import datetime

from ticketd.protocol.model import Order, Question
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import aware


def deadline(order: Order, question: Question, at: Situation) -> datetime | None:
    if order.supervised or question.assumed:
        return None
    if question.deadline:
        return aware(question.deadline, at.now)
    if not at.timeout(order):
        return at.now
    if question.asked.asked_at is None:
        return None
    return aware(question.asked.asked_at, at.now) + at.timeout(order)


def overdue(order: Order, questions: Sequence[Question], at: Situation) -> list[int]:
    due = (
        (question, deadline(order, question, at))
        for question in questions
        if not question.settled
    )
    return [question.number for question, time in due if time and time <= at.now]


def untimed_round(order: Order) -> list[Question]:
    """The open questions without a deadline. Nothing tells their rounds apart."""
    return [
        each
        for each in order.awaited
        if not (each.deadline or each.asked.step or each.asked.round)
    ]
