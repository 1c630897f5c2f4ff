"""Answers from a form, which may have been on the screen for long: others may have answered or edited meanwhile."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from ticketd.errors import BadInput, Refused, TicketdError
from ticketd.ops.deciding import decide
from ticketd.protocol import transitions
from ticketd.protocol.model import Asked, Order
from ticketd.protocol.transitions import Decision
from ticketd.store import orders
from ticketd.store.home import Home


@dataclass(frozen=True)
class Entry:
    decision: Decision
    stamp: str  # Of the question as it was shown.


@dataclass(frozen=True)
class Sent:
    answered: list[int]
    refused: dict[int, TicketdError]
    warnings: list[str]
    noted: bool = False


def stamp(asked: Asked) -> str:
    """Changes when a letter might no longer mean what it did."""
    return hashlib.sha256(
        repr((asked.text, asked.options, asked.multi)).encode()
    ).hexdigest()[:12]


def _require_unchanged(order: Order, number: int, entry: Entry) -> None:
    question = order.find(number)
    if question is None or stamp(question.asked) != entry.stamp:
        raise Refused(
            "question-changed",
            f"{order.id} Q-{number} has changed since it was shown.",
            "Read it again.",
        )


def answer(
    home: Home,
    order_id: str,
    entries: Mapping[int, Entry],
    note: tuple[int, str] | None = None,
) -> Sent:
    """One commit for the answers that still stand. A lost race drops no other answer; bad input writes nothing."""
    file = home.locate(order_id)
    refused: dict[int, TicketdError] = {}
    race: Refused | None = None
    while True:
        order, at, known = file.read(), orders.situation(home, file), len(refused)
        for number, entry in entries.items():
            try:
                _require_unchanged(order, number, entry)
                transitions.answer(order, number, entry.decision, at)
            except (Refused, BadInput) as error:
                refused[number] = error
        if race and len(refused) == known:
            raise race  # It was about none of the questions.
        standing = {
            number: entry.decision
            for number, entry in entries.items()
            if number not in refused
        }
        if any(isinstance(error, BadInput) for error in refused.values()) or not (
            standing or note
        ):
            return Sent([], refused, [])
        try:
            done = decide.answer(home, order_id, standing, note)
            return Sent(
                list(standing), refused, list(done.warnings), noted=note is not None
            )
        except Refused as error:
            race = error


def revise(home: Home, order_id: str, number: int, entry: Entry, seen: int) -> Sent:
    try:
        _require_unchanged(home.locate(order_id).read(), number, entry)
        return Sent(
            [number],
            {},
            list(decide.revise(home, order_id, number, entry.decision, seen).warnings),
        )
    except (Refused, BadInput) as error:
        return Sent([], {number: error}, [])
