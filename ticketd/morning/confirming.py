"""`land --confirm`: the assumptions that a plan rests on, answered all at once."""

from collections.abc import Iterable

from msgspec import Struct

from ticketd.landing.ledger import Ledger
from ticketd.ops.answering import decide
from ticketd.protocol import identity
from ticketd.protocol.model import By, Order, Question
from ticketd.protocol.moves.decisions import Decision
from ticketd.store.home.home import Home


class Assumed(Struct, frozen=True):
    order: Order
    question: Question


def under(ledger: Ledger, orders: Iterable[Order]) -> list[Assumed]:
    """Their own open assumptions, and those of all that they are built on."""
    assuming = {each.id: each for order in orders for each in ledger.assuming(order)}
    return [
        Assumed(order, question)
        for _, order in sorted(assuming.items())
        for question in order.assumptions
    ]


def confirm(home: Home, shown: Iterable[Assumed]) -> None:
    """A commit for each order. One that was answered otherwise meanwhile refuses."""
    by_order: dict[str, dict[int, Decision]] = {}
    for each in shown:
        question = each.question
        assert question.assumed
        stamp = identity.stamp(question.asked)
        same = Decision(question.assumed.choices, "", By.USER, shown=stamp, bulk=True)
        by_order.setdefault(each.order.id, {})[question.number] = same
    for order_id, decisions in by_order.items():
        decide.answer(home, order_id, decisions)
