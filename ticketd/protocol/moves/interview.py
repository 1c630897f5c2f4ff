"""An interview: rounds of questions for the user, and what each round reports."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import BadInput, Refused
from ticketd.protocol import identity, views
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    Asked,
    Edit,
    Order,
    Question,
    Receipt,
    State,
    Status,
    Withdrawal,
)
from ticketd.protocol.moves import transitions
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.moves.interview_inputs import NOTES
from ticketd.protocol.situation import Situation
from ticketd.protocol.views import Json
from ticketd.protocol.vocabulary import ZH


class Round(Struct, frozen=True):
    id: str
    position: int  # From 1.
    questions: tuple[Question, ...]

    @property
    def note(self) -> str | None:
        return self.questions[-1].note

    @property
    def open(self) -> list[Question]:
        return [question for question in self.questions if not question.settled]

    @property
    def over(self) -> bool:
        """Its required questions are settled or, with none, the user has replied."""
        if required := [question for question in self.questions if question.blocks]:
            return all(question.settled for question in required)
        return bool(self.note) or len(self.open) < len(self.questions)

    @property
    def cancelled(self) -> bool:
        return not self.note and all(
            question.state == State.WITHDRAWN for question in self.questions
        )


# Reading


def rounds(order: Order) -> list[Round]:
    grouped: dict[str, list[Question]] = {}
    for question in order.questions:
        if question.asked.round:
            grouped.setdefault(question.asked.round, []).append(question)
    return [
        Round(key, position, tuple(own))
        for position, (key, own) in enumerate(grouped.items(), 1)
    ]


def find(order: Order, round_id: str) -> Round:
    if found := next((each for each in rounds(order) if each.id == round_id), None):
        return found
    message = f"The round has left {order.id}, as after a reset or a branch switch."
    raise Refused(
        "not-committed", message, "Restore it (see git reflog), or ask again."
    )


def repeated(order: Order, new: Sequence[Asked]) -> Round | None:
    """The round that these drafts repeat.

    The latest counts even when it has been handed over. A host may cut a call off
    without saying so, and then nobody has read its result.
    """
    held = rounds(order)
    for each in reversed(held):
        unseen = any(
            not question.settled or question.undelivered for question in each.questions
        )
        same = len(new) == len(each.questions) and all(
            identity.same_question(replace(draft, round=each.id), question.asked)
            for draft, question in zip(new, each.questions, strict=True)
        )
        if same and not each.cancelled and (unseen or each is held[-1]):
            return each
    return None


def answers(of: Round) -> list[Json]:
    found: list[Json] = []
    for question in of.questions:
        if answer := question.answer:
            selected = [
                option.label
                for option in question.asked.options
                if option.letter in answer.choices
            ]
            custom = views.reason(answer, question.asked)
            entry: Json = {"id": question.asked.name, "selected": selected}
            if custom:
                entry["custom"] = custom
            found.append(entry)
    if of.note:
        found.append({"id": NOTES, "selected": [], "custom": of.note})
    return found


def revisions(order: Order, current: Round) -> list[Json]:
    """The other rounds that changed since the round before this one was handed over.

    The receipts' places in the log say which, so a repeated call reports the same.
    """
    held = rounds(order)
    earlier = {
        question.number
        for each in held[: current.position - 1]
        for question in each.questions
    }
    first: dict[int, Receipt] = {}
    receipts = only(Receipt, order.records)
    for receipt in receipts:
        first.setdefault(receipt.number, receipt)
    mark = max(
        (receipt.line for number, receipt in first.items() if number in earlier),
        default=0,
    )
    changed = {
        each.number
        for each in receipts
        if each.line > mark and each is not first[each.number]
    }
    changed |= {question.number for question in order.questions if question.revised}
    return [
        _revision(each)
        for each in held
        if each.id != current.id
        and any(question.number in changed for question in each.questions)
    ]


def _revision(of: Round) -> Json:
    given = [question.answer for question in of.questions if question.answer]
    return {
        "round": of.position,
        "name": of.questions[0].asked.branch or "",
        "revision": 1 + sum(answer.revision - 1 for answer in given),
        "answers": answers(of),
    }


# Moves


def ask(
    order: Order, new: Sequence[Asked], round_id: str, timeout: timedelta, at: Situation
) -> list[Edit]:
    if repeated(order, new):
        return []
    return transitions.ask(
        order, [replace(each, round=round_id) for each in new], at, {}, timeout
    )


def submit(
    order: Order, round_id: str, given: Mapping[int, Decision], note: str, at: Situation
) -> list[Edit]:
    """A form's answers. One that is refused does not cost the user the others."""
    current = find(order, round_id)
    edits: list[Edit] = []
    for question in current.open:
        with suppress(BadInput, Refused):
            if question.number in given:
                edits += transitions.answer(
                    order, question.number, given[question.number], at
                )
    with suppress(BadInput):
        if note.strip():
            edits += transitions.note(order, current.questions[-1].number, note, at)
    return edits


def skipped(order: Order) -> str:
    """Why an optional question is withdrawn."""
    if order.language == ZH:
        return "選答題，已略過"
    return "Optional, and skipped"


def skip_optional(order: Order, at: Situation) -> list[Edit]:
    """Ends the rounds that are over in a BLOCKED order. It runs in every write.

    A worker does that when it takes a round's answers. With no worker, the optional
    questions would stay in the inbox, and hold the Renew up.
    """
    if order.status != Status.BLOCKED:
        return []
    left = [question for each in rounds(order) if each.over for question in each.open]
    return [Withdrawal(each.number, skipped(order), at.now) for each in left]


def close(order: Order, round_id: str, reason: str, at: Situation) -> list[Edit]:
    """Withdraws what is open, and logs receipts for the round and all revisions."""
    current = find(order, round_id)
    own = {question.number for each in rounds(order) for question in each.questions}
    receipts = only(
        Receipt,
        transitions.receive(order, [question.number for question in current.questions]),
    )
    left = [
        edit
        for each in current.open
        for edit in transitions.withdraw(order, each.number, reason, at)
    ]
    return [*left, *(receipt for receipt in receipts if receipt.number in own)]
