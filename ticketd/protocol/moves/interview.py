"""An interview: rounds of questions for the user, as sent and as reported."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import BadInput, Refused, bad_input
from ticketd.protocol import identity, inputs, limits, names, views
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    Asked,
    Edit,
    Kind,
    Order,
    Question,
    Receipt,
    State,
    Status,
    Withdrawal,
)
from ticketd.protocol.moves import answer_moves, asking_moves
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.situation import Situation
from ticketd.protocol.views import Json
from ticketd.protocol.vocabulary import ZH

NOTES = "grill_additional_notes"
_ID = re.compile(r"grill_[a-z0-9]+(?:_[a-z0-9]+)*")
_KEYS = (
    *("id", "header", "question", "options", "recommended", "multiSelect", "maxLength"),
    *("explanation", "placeholder", "required"),
)


def drafts(branch: object, questions: object, most: int) -> list[Asked]:
    """A round as questions with no number, time or round ID. One fault rejects all."""
    name = inputs.required(branch, '"branch"', limits.TITLE_CHARS)
    if not isinstance(questions, list) or not questions:
        raise bad_input(f'"questions" must be an array of 1 to {most} questions.')
    limits.check("The round", len(questions), most, "questions (ticketd.maxQuestions)")
    found: list[Asked] = []
    for position, each in enumerate(questions, 1):
        draft = _draft(each, f"Question {position}", [one.name for one in found])
        found.append(replace(draft, branch=name))
    return found


def _draft(value: object, what: str, taken: Sequence[str | None]) -> Asked:
    given = _fields(value, what, _KEYS)
    name = _id(given, what, taken)
    header = inputs.required(
        given.get("header"), f'{name}\'s "header"', limits.TEXT_CHARS
    )
    text = inputs.required(
        given.get("question"), f'{name}\'s "question"', limits.QUESTION_CHARS
    )
    options = _options(given, name)
    asked = inputs.question(
        {"question": text, "options": options, "kind": Kind.PREFERENCE}, name
    )
    recommended = _recommended(given, name, len(options))
    multi = inputs.flag(given, "multiSelect", name, False)
    if multi and not options:
        raise bad_input(f'{name} is "multiSelect" but has no options.')
    longest = _whole(given, "maxLength", name, 1)
    return replace(
        asked,
        name=name,
        header=header,
        recommended=recommended,
        multi=multi,
        max_length=longest and min(longest, limits.TEXT_CHARS),
        why=inputs.optional(given.get("explanation"), f'{name}\'s "explanation"'),
        placeholder=inputs.optional(
            given.get("placeholder"), f'{name}\'s "placeholder"'
        ),
        blocking=inputs.flag(given, "required", name, True),
    )


def _id(given: Mapping[str, Any], what: str, taken: Sequence[str | None]) -> str:
    name = given.get("id")
    if (
        not isinstance(name, str)
        or len(name) > limits.OPTION_CHARS
        or not _ID.fullmatch(name)
    ):
        hint = (
            "After grill_ come lower-case words or numbers,"
            " joined by single underscores: grill_auth_method."
        )
        raise bad_input(f'{what} has no valid "id".', hint)
    if name == NOTES:
        raise bad_input(
            f'{what}\'s "id" is {NOTES}, which is kept for the notes of every round.',
            "Choose another.",
        )
    if name in taken:
        raise bad_input(f"Two questions have the id {name}.", "Give each its own.")
    return name


def _options(given: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    options = given.get("options", [])
    if "options" in given and (not isinstance(options, list) or len(options) < 2):
        raise bad_input(
            f'{name}\'s "options" must be an array of two or more.',
            "For free text, leave it out.",
        )
    return [
        _fields(each, f"An option of {name}", ("label", "description"))
        for each in options
    ]


def _recommended(given: Mapping[str, Any], name: str, options: int) -> str | None:
    """The letter of the option that is recommended by its index."""
    index = _whole(given, "recommended", name, 0)
    if index is None:
        return None
    if index >= options:
        hint = "A free-text question has none."
        if options:
            hint = f"It is an index from 0 to {options - 1}."
        raise bad_input(f'{name}\'s "recommended" is not one of its options.', hint)
    return names.letter(index)


def _fields(value: object, what: str, known: Sequence[str]) -> dict[str, Any]:
    expected = f"{what} must be an object whose keys are among {', '.join(known)}"
    if not isinstance(value, dict):
        raise bad_input(f"{expected}.")
    if stray := set(value) - set(known):
        raise bad_input(f"{expected}, not {min(stray)[:80]!r}.")
    return {key: each for key, each in value.items() if each is not None}


def _whole(given: Mapping[str, Any], key: str, owner: str, least: int) -> int | None:
    if key not in given:
        return None
    if type(given[key]) not in (int, float) or given[key] % 1 or given[key] < least:
        raise bad_input(f'{owner}\'s "{key}" must be a whole number from {least} up.')
    return int(given[key])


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
    return asking_moves.ask(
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
                edits += answer_moves.answer(
                    order, question.number, given[question.number], at
                )
    with suppress(BadInput):
        if note.strip():
            edits += answer_moves.note(order, current.questions[-1].number, note, at)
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
        asking_moves.receive(
            order, [question.number for question in current.questions]
        ),
    )
    left = [
        edit
        for each in current.open
        for edit in asking_moves.withdraw(order, each.number, reason, at)
    ]
    return [*left, *(receipt for receipt in receipts if receipt.number in own)]
