"""What a change to an order adds to the Tower's decision log and YOLO history."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from ticketd.protocol import views
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    Edit,
    Escalation,
    Fallback,
    Kind,
    Order,
    State,
)
from ticketd.protocol.text import escape, summary


class Occasion(StrEnum):
    ANSWER = "answer"
    REVISION = "revision"
    ESCALATION = "escalation"
    FALLBACK = "fallback"


class LogEntry(Struct, frozen=True):
    event: Occasion
    order_id: str
    asked: Asked
    answer: Answer | None = None
    kind: Kind | None = None  # An escalation's.
    why: str = ""  # An escalation's reason, or a fallback's cause.
    reminded: bool = True  # The user has been told of the escalation.

    @property
    def name(self) -> str:
        return f"{self.order_id} Q-{self.asked.number}"

    @property
    def choice(self) -> str:
        """An answer in short, without its reason."""
        assert self.answer
        labels = views.chosen(self.asked, self.answer.choices)
        letters = [f"[{letter}]" for letter in self.answer.choices]
        return " ".join([*letters, summary(labels or self.answer.text)])


def entries_of(
    order: Order, edits: Sequence[Edit], user_gets_notices: bool
) -> Iterator[LogEntry]:
    """`order` already holds the edits."""
    for edit in edits:
        match edit:
            case Answered(answer=answer):
                if answer.revision > 1:
                    event = Occasion.REVISION
                else:
                    event = Occasion.ANSWER
                yield LogEntry(
                    event, order.id, order.question(edit.number).asked, answer
                )
            case Escalation():
                asked = order.question(edit.number).asked
                yield LogEntry(
                    Occasion.ESCALATION, order.id, asked, kind=edit.kind, why=edit.text
                )
            # All steps and rounds are the user's, so only their answers are entered.
            case Asked(step=None, round=None) if (
                order.question(edit.number).state == State.ESCALATED
            ):
                yield LogEntry(
                    Occasion.ESCALATION,
                    order.id,
                    edit,
                    kind=edit.kind,
                    reminded=user_gets_notices,
                )
            case Fallback():
                for number in edit.numbers:
                    yield LogEntry(
                        Occasion.FALLBACK,
                        order.id,
                        order.question(number).asked,
                        why=edit.cause,
                    )


def label(number: int) -> str:
    return f"D{number:03}"


def inline(text: str) -> str:
    """On one line, and free of HTML."""
    escaped = escape(text)
    if re.search(r"``|\\`|\n", text):  # It is unclear which tags are in code spans.
        return re.sub(r"<(?!br>)", "&lt;", escaped)
    return escaped
