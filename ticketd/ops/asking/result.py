"""What `ask`, `notify`, `wait`, `split` and `resume` report."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from ticketd.ops.handover import Handover
from ticketd.protocol import chain, views
from ticketd.protocol.messages import Incoming
from ticketd.protocol.model import By, Order, Question, State, Status
from ticketd.protocol.moves import assumptions, plan
from ticketd.protocol.runs import supervision
from ticketd.protocol.situation import Situation

PARKING = (
    "Do not wait for it. Commit what you have, and end your turn now:"
    " you are resumed with the answer."
)


class Outcome(StrEnum):
    PENDING = "pending"
    ANSWERED = "answered"
    BLOCKED = "blocked"
    HELD = "held"
    ASSUMED = "assumed"  # What has no answer has an assumption.


class AskResult(Struct, frozen=True):
    order: Order
    status: Outcome
    channel: str
    questions: Sequence[Question]
    revisions: Sequence[Question] = ()
    warnings: Sequence[str] = ()
    url: str | None = None
    messages: Sequence[Incoming] = ()
    shown: Handover | None = None  # To confirm once the worker has this result.

    def handing_over(self, shown: Handover, at: Situation) -> "AskResult":
        """With the news, which reads as it will once it has its receipts."""
        if not shown:
            return self
        after = plan.after(self.order, shown.receipts(self.order, at))
        revised = [each for each in self.order.questions if each.revised]
        return replace(
            self,
            questions=[after.question(each.number) for each in self.questions],
            revisions=[after.question(each.number) for each in revised],
            messages=[replace(each, delivered=True) for each in shown.said],
            shown=shown,
        )

    @property
    def goes_on_waiting(self) -> bool:
        """Whether there is nothing yet that the worker must hear at once."""
        return self.status == Outcome.PENDING and not self.revisions

    @property
    def parks(self) -> bool:
        """Whether the worker is to end its turn, since `work` will resume it."""
        waits = self.status in (Outcome.PENDING, Outcome.HELD)
        return waits and self.order.supervised and supervision.is_waiting(self.order)

    @property
    def hint(self) -> str | None:
        if self.parks:
            return PARKING
        return assumptions.ADVICE if self.status == Outcome.ASSUMED else None

    def to_json(self) -> views.Json:
        return {
            **views.order_name(self.order.id),
            "status": self.status,
            "channel": self.channel,
            "questions": [views.question(each) for each in self.questions],
            "revisions": [views.question(each) for each in self.revisions],
            "chains": views.chains(self.order),
            "messages": [views.message(each) for each in self.messages],
            "hint": self.hint,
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
    if not all(question.settled or question.assumed for question in questions):
        return Outcome.PENDING
    stages = {
        progress.state
        for progress in chain.progress(order)
        if not numbers or not set(numbers).isdisjoint(progress.holds)
    }
    if chain.Stage.ASKING in stages and not order.finished:
        return Outcome.PENDING
    if chain.Stage.HELD in stages:
        return Outcome.HELD
    if not all(question.settled for question in questions):
        return Outcome.ASSUMED
    return Outcome.ANSWERED


def doubts(order: Order, questions: Sequence[Question]) -> list[str]:
    """Warns of answers, typed by hand, that no command would have written."""
    found = []
    for question in questions:
        answer, asked = question.answer, question.asked
        if question.state == State.CONFLICT:
            doubt = "is in conflict and has no answer"
        elif answer and answer.by == By.TOWER and question.user_only:
            doubt = "is the user's to decide, but the Tower has answered it"
        elif answer and (
            not all(map(asked.option, answer.choices))
            or (len(answer.choices) > 1 and not asked.multi)
        ):
            doubt = "is answered with a choice that it does not offer"
        else:
            continue
        found.append(f"{order.id} {question.ref} {doubt}. Run: ticketd lint")
    return found
