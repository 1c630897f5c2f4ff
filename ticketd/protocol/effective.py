"""Adds a question's records up to its state and its one effective answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from ticketd.protocol import limits
from ticketd.protocol.model import (
    USER_KINDS,
    Answer,
    Answered,
    Asked,
    Assumption,
    By,
    Citation,
    Escalation,
    Event,
    Extension,
    Marker,
    Note,
    OrderRecord,
    Question,
    Receipt,
    Record,
    State,
    Withdrawal,
)

R = TypeVar("R", bound=Record)


def only(kind: type[R], records: Sequence[object]) -> list[R]:
    return [record for record in records if isinstance(record, kind)]


def questions(records: Sequence[Record]) -> tuple[Question, ...]:
    by_number: dict[int, list[Record]] = defaultdict(list)
    for record in records:
        if not isinstance(record, OrderRecord):
            by_number[record.number].append(record)
    facts = {number: _Facts(own) for number, own in by_number.items()}
    events = {(event.kind, event.value): event for event in only(Event, records)}
    return tuple(
        facts[asked.number].question(asked, events) for asked in only(Asked, records)
    )


def contenders(records: Sequence[Record]) -> list[Answered | Receipt]:
    """Of one question's records, those of the highest rank that hold an answer."""
    lines = only(Answered, records)
    if lines:
        best = max(map(_rank, lines))
        return [line for line in lines if _rank(line) == best]
    receipts = only(Receipt, records)
    latest = max((receipt.answer.revision for receipt in receipts), default=0)
    return [receipt for receipt in receipts if receipt.answer.revision == latest]


def _rank(line: Answered) -> tuple[int, int]:
    if line.answer.revision == 1:
        return 1, line.renew
    return line.answer.revision, 0


def _agrees(first: Answer, later: Answer) -> bool:
    if first.choices != later.choices:
        return False
    if (
        later.by is None
    ):  # A worker's copy, which may be shortened or have a remark added.
        return (
            bool(later.choices)
            or first.text in later.text
            or later.text in first.text[: limits.TEXT_CHARS]
        )
    return first.text == later.text


def _contradict(rivals: list[Answered | Receipt]) -> bool:
    if rivals and isinstance(rivals[0], Receipt):
        return len({each.answer.choices for each in rivals if each.answer.choices}) > 1
    return not all(_agrees(rivals[0].answer, each.answer) for each in rivals[1:])


def _compatible(one: Answer, other: Answer) -> bool:
    """A receipt is in the worker's words, so only its letters can contradict."""
    return not one.choices or not other.choices or one.choices == other.choices


def _is_delivered(answer: Answer, records: list[Record]) -> bool:
    sections = {line.renew for line in only(Answered, records)}
    overrules = answer.revision == 1 and len(sections) > 1
    for record in only(Receipt, records):
        receipt = record.answer
        if receipt.revision != answer.revision or not _compatible(receipt, answer):
            continue
        # A receipt with neither letters nor this text may be for the overruled answer.
        if not overrules or receipt.choices or answer.text in receipt.text:
            return True
    return False


def _citation(answer: Answer | None, decided: Event | None) -> Citation | None:
    """A revision rests on no source that ticketd has checked."""
    if not (answer and decided) or (answer.by, answer.revision) != (By.TOWER, 1):
        return None
    path, _, quote = decided.text.partition("\n")
    return Citation(path, quote)


def _advice(advised: Event | None) -> tuple[str, ...]:
    letters = advised.fact("choices") if advised else None
    return tuple(letters.split("+")) if letters else ()


def _confirms(answer: Answer, assumed: Assumption, asked: Asked) -> bool:
    """Any word beyond the assumed options is something that the worker must read."""
    labels = [each.label for each in asked.options if each.letter in answer.choices]
    is_same = set(answer.choices) == set(assumed.choices)
    return is_same and answer.revision == 1 and answer.text in ("", ", ".join(labels))


class _Facts:
    """What the records with one number say. Several questions may claim a number."""

    def __init__(self, records: list[Record]) -> None:
        rivals = contenders(records)
        self.duplicate = len(only(Asked, records)) > 1
        self.withdrawn = bool(only(Withdrawal, records))
        self.conflict = self.duplicate or _contradict(rivals)
        self.answer = None
        if rivals and not self.conflict and not self.withdrawn:
            self.answer = rivals[0].answer
        self.escalation = next(iter(only(Escalation, records)), None)
        self.extension = next(reversed(only(Extension, records)), None)
        notes = dict.fromkeys(each.text for each in only(Note, records) if each.text)
        self.note = "\n\n".join(notes) or None
        self.marked = bool(only(Marker, records))
        self.assumed = next(iter(only(Assumption, records)), None)
        self.delivered = self.revised = self.confirmed = False
        if self.answer and self.assumed:
            asked = only(Asked, records)[0]
            self.confirmed = _confirms(self.answer, self.assumed, asked)
        if self.answer:
            self.delivered = self.confirmed or _is_delivered(self.answer, records)
            was_told = bool(self.assumed or only(Receipt, records))
            self.revised = (self.answer.revision > 1 or was_told) and not self.delivered

    def question(
        self, asked: Asked, events: Mapping[tuple[str, str], Event]
    ) -> Question:
        ref = f"Q-{asked.number}"
        if self.withdrawn:
            state = State.WITHDRAWN
        elif self.conflict:
            state = State.CONFLICT
        elif self.answer:
            state = State.ANSWERED
        elif self.escalation or asked.kind in USER_KINDS:
            state = State.ESCALATED
        else:
            state = State.OPEN
        return Question(
            asked,
            state,
            self.answer,
            deadline=self.extension.deadline if self.extension else asked.deadline,
            file_channel=self.marked,
            escalation=self.escalation,
            delivered=self.delivered,
            revised=self.revised,
            duplicate=self.duplicate,
            note=self.note,
            cited=_citation(self.answer, events.get(("decided", ref))),
            advised=_advice(events.get(("advised", ref))),
            assumed=self.assumed,
            confirmed=self.confirmed,
        )
