"""The lines of `log`: what an order's records say has happened."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from ticketd.protocol import messages, views
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    By,
    Delivery,
    Escalation,
    Note,
    Order,
    Question,
    Receipt,
    Record,
    Resumption,
    Source,
    Withdrawal,
)

_WORKER = "worker"


class Event(Struct, frozen=True):
    """For a question, `event` is asked, answered, revised, escalated, withdrawn, noted,
    resumed or received. For a message, it is told, instructed or delivered.
    """

    order: str
    ref: str
    event: str
    by: str | None
    text: str
    question: str | None
    at: datetime | None
    answer: Answer | None = None
    commit: str | None = None  # None for a line that is only in the working file.
    author: str | None = None

    @property
    def decides(self) -> bool:
        return self.event in ("answered", "revised", "told", "instructed")

    @property
    def identity(self) -> object:
        chosen = self.answer and (self.answer.choices, self.answer.revision)
        return self.ref, self.event, self.text, chosen

    def to_json(self) -> views.Json:
        answer = self.answer
        return {
            **views.order_name(self.order),
            "ref": self.ref,
            "event": self.event,
            "by": self.by,
            "relayed": bool(answer and answer.relayed),
            "at": views.time(self.at),
            "question": self.question,
            "choices": list(answer.choices) if answer else [],
            "text": self.text,
            "revision": answer.revision if answer else None,
            "commit": self.commit,
            "author": self.author,
        }


def of_questions(order: Order) -> list[Event]:
    questions = {question.number: question for question in order.questions}
    found = []
    for record in order.question_records:
        question = questions.get(record.number)
        if question and (event := _event(order, question, record)):
            found.append((record.number, event))
    # A Renew section stands above the questions, but its answers come after them.
    found.sort(key=lambda each: (each[0], _turn(each[1])))
    return [event for _, event in found]


def _turn(event: Event) -> int:
    return {"asked": 0, "received": 2}.get(event.event, 1)


def _event(order: Order, question: Question, record: Record) -> Event | None:
    def event(
        name: str,
        by: str | None,
        text: str,
        at: datetime | None,
        answer: Answer | None = None,
    ) -> Event:
        asked = question.asked.text
        return Event(order.id, question.ref, name, by, text, asked, at, answer)

    only_a_receipt = question.answer and question.answer.source == Source.LOG
    match record:
        case Asked():
            return event("asked", _WORKER, record.text, record.asked_at)
        case Receipt(answer=answer) if not only_a_receipt:
            return event("received", _WORKER, answer.text, None, answer)
        case Answered(answer=answer) | Receipt(answer=answer):
            name = "revised" if answer.revision > 1 else "answered"
            return event(name, answer.by, answer.text, answer.at, answer)
        case Escalation():
            why = ": ".join(filter(None, [record.kind, record.text]))
            return event("escalated", By.TOWER, why, record.at)
        case Withdrawal():
            return event("withdrawn", record.by or _WORKER, record.text, record.at)
        case Note():
            return event("noted", By.USER, record.text, record.at)
        case Resumption():
            return event("resumed", _WORKER, ", ".join(record.items), record.at)
    return None


def of_messages(order: Order) -> Iterator[Event]:
    """A note is among its question's events already, so only its delivery is here."""
    deliveries = {each.ref: each for each in only(Delivery, order.records)}
    for each in messages.for_worker(order):
        if each.kind != "note":
            name = "told" if each.kind == "message" else "instructed"
            yield Event(order.id, each.ref, name, each.by, each.text, None, each.at)
        if delivery := deliveries.get(each.ref):
            at = delivery.at
            yield Event(order.id, each.ref, "delivered", _WORKER, each.text, None, at)
