"""`land --confirm`: the assumptions that a plan rests on, answered all at once."""

from collections.abc import Iterable

from msgspec import Struct

from ticketd.errors import Refused
from ticketd.landing.ledger import Ledger
from ticketd.ops.answering import decide
from ticketd.protocol import identity
from ticketd.protocol.model import By, Order, Question
from ticketd.protocol.moves.decisions import Decision
from ticketd.store.home.home import Home
from ticketd.store.orders import has_written, locate


class Assumed(Struct, frozen=True):
    order: Order
    question: Question


class ShownAssumption(Struct, frozen=True):
    """An assumption, as the user has seen it."""

    order: str  # A path or an ID.
    number: int
    stamp: str
    letters: tuple[str, ...]


def under(ledger: Ledger, orders: Iterable[Order]) -> list[Assumed]:
    """Their own open assumptions, and those of all that they are built on."""
    assuming = {each.id: each for order in orders for each in ledger.assuming(order)}
    return [
        Assumed(order, question)
        for _, order in sorted(assuming.items())
        for question in order.assumptions
    ]


def confirm(home: Home, shown: Iterable[Assumed]) -> list[str]:
    """A commit for each order. One that was answered otherwise meanwhile refuses."""
    by_order: dict[str, dict[int, Decision]] = {}
    for each in shown:
        question = each.question
        assert question.assumed
        stamp = identity.stamp(question.asked)
        same = Decision(question.assumed.choices, "", By.USER, shown=stamp, bulk=True)
        by_order.setdefault(each.order.id, {})[question.number] = same
    done = [decide.answer(home, name, own) for name, own in by_order.items()]
    return [warning for each in done for warning in each.warnings]


def confirm_shown(home: Home, shown: Iterable[ShownAssumption]) -> list[str]:
    """None is confirmed if one is no longer as it was shown. Returns warnings."""
    standing = []
    for each in shown:
        file = locate(home, each.order)
        order = file.read()
        asked = (one for one in order.questions if one.number == each.number)
        question = next(asked, None)
        if question and question.settled and has_written(home, file):
            continue  # An earlier try has confirmed it, whatever it says by now.
        if question and question.confirmed:
            continue
        if not question or question.settled or not _is_as_shown(question, each):
            message = f"{order.id} Q-{each.number} has changed since it was shown."
            raise Refused("question-changed", message, "Nothing is confirmed.")
        standing.append(Assumed(order, question))
    return confirm(home, standing)


def _is_as_shown(question: Question, shown: ShownAssumption) -> bool:
    letters = question.assumed and question.assumed.choices
    return (identity.stamp(question.asked), letters) == (shown.stamp, shown.letters)
