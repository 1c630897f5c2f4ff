"""What `ask`, `notify`, `wait`, `split` and `resume` report."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from ticketd.protocol import chain, views
from ticketd.protocol.model import Order, Question, Status


class Outcome(StrEnum):
    PENDING = "pending"
    ANSWERED = "answered"
    BLOCKED = "blocked"
    HELD = "held"


@dataclass(frozen=True)
class Result:
    order: Order
    status: Outcome
    channel: str
    questions: Sequence[Question]
    revisions: Sequence[Question] = ()
    warnings: Sequence[str] = ()
    url: str | None = None

    def to_json(self) -> views.Json:
        return {
            "order": self.order.id,
            "status": self.status,
            "channel": self.channel,
            "questions": [views.question(each) for each in self.questions],
            "revisions": [views.question(each) for each in self.revisions],
            "chains": views.chains(self.order),
            "warnings": list(dict.fromkeys(self.warnings)),
            "url": self.url,
        }


def covered(order: Order, numbers: Sequence[int]) -> list[Question]:
    """The named questions, else all."""
    return [each for each in order.questions if not numbers or each.number in numbers]


def outcome(order: Order, numbers: Sequence[int]) -> Outcome:
    questions = covered(order, numbers)
    if order.status == Status.BLOCKED:
        return Outcome.BLOCKED
    if not all(question.settled for question in questions):
        return Outcome.PENDING
    stages = [each for each in chain.progress(order) if not numbers or set(numbers) & set(each.holds)]
    if any(each.state == chain.Stage.ASKING for each in stages) and not order.finished:
        return Outcome.PENDING
    return Outcome.HELD if any(each.state == chain.Stage.HELD for each in stages) else Outcome.ANSWERED
