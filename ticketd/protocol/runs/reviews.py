"""What becomes of the reviewer's reply.

    review HOST    a call begins, for `commit`
    reviewed HOW   it is over; one of `Outcome`. Its text is the remarks or the failure

A call is recorded before it is made, so that no restart repeats it.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal

import msgspec
from msgspec import Struct

from ticketd.errors import BadInput
from ticketd.protocol import inputs, messages
from ticketd.protocol.model import (
    SUCCEEDED,
    Adviser,
    Asked,
    By,
    Edit,
    Event,
    Order,
    SetField,
    Status,
)
from ticketd.protocol.moves import assumptions
from ticketd.protocol.moves.plan import after
from ticketd.protocol.runs import results, sources, supervision
from ticketd.protocol.runs.tower_calls import MOST_PUT_OFF, Reply
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import is_blank, storable, summary

MOST_SEND_BACKS = 2
MOST_CHOICES = 3
MOST_DIFF_CHARS = 200_000
_REMARKS_CHARS = 6_000
_SHOWN_CHARS = 300
_SENT_BACK = (
    "The reviewer has sent your work back. Mend what it has found, commit, report and"
    " finish again. Where it is wrong, change nothing, and say why in your report."
    " Its remarks do not widen the order."
)


class ReviewOutcome(StrEnum):
    PASSED = "passed"
    SENT_BACK = "sent-back"
    OBJECTED = "objected"  # It would have sent the work back, but may not.
    FAILED = "failed"
    OVERTAKEN = "overtaken"  # By a change of the order or its branch, or by a stop.
    LIMIT = "limit"
    OUTAGE = "outage"


PUT_OFF = (ReviewOutcome.LIMIT, ReviewOutcome.OUTAGE)
VOID = (ReviewOutcome.OVERTAKEN, *PUT_OFF)  # The commit is reviewed again.


class _Choice(Struct, frozen=True):
    question: str
    options: list[str]
    taken: str
    where: str | None = None


class _Review(Struct, frozen=True):
    verdict: Literal["pass", "send-back"]
    remarks: str | None = None
    choices: list[_Choice] | None = None


# Reading


def open_call(order: Order) -> Event | None:
    event = supervision.latest(order, "review", "reviewed")
    return event if event and event.kind == "review" else None


def of_commit(order: Order, commit: str | None) -> Event | None:
    for event in order.events:
        is_of_it = event.kind == "reviewed" and event.fact("commit") == commit
        if is_of_it and event.value not in VOID:
            return event
    return None


def passed(order: Order) -> Event | None:
    """The review of the checked commit, if it has found no fault."""
    review = of_commit(order, results.checked_commit(order))
    return review if review and review.value == ReviewOutcome.PASSED else None


def unreviewed(order: Order) -> str:
    """Why the checked commit lacks the review that the user asked for, if it does."""
    review = of_commit(order, results.checked_commit(order))
    return review.text if review and review.value == ReviewOutcome.FAILED else ""


def warnings(order: Order, commit: str) -> list[str]:
    review = of_commit(order, commit)
    if review is None or review.value == ReviewOutcome.PASSED:
        return []
    if review.value == ReviewOutcome.FAILED:
        return [f"it is unreviewed, and lands only when it is named. {review.text}"]
    if review.value == ReviewOutcome.SENT_BACK:
        return [f"the worker has changed nothing for the reviewer: {review.text}"]
    return [f"the reviewer objects: {review.text}"]


# Moves


def begin(
    order: Order, host: str, commit: str, at: Situation, agent: str = ""
) -> list[Edit]:
    return [order.new_event("review", host, at.now, commit=commit, agent=agent)]


def end(
    order: Order, commit: str, reply: Reply, at: Situation, stopped: bool = False
) -> list[Edit]:
    """`commit` has passed the check. What a stop cuts short is reviewed again."""
    call = open_call(order)
    seen = (call and call.fact("commit")) or commit

    def ended(outcome: ReviewOutcome, text: str = "") -> Event:
        over = reply.over
        known = over.facts(over.ending) if outcome in PUT_OFF else over.usage.facts()
        return order.new_event("reviewed", outcome, at.now, text, commit=seen, **known)

    changed = supervision.latest(order, "status", "run")
    was_changed = call and changed and changed.number > call.number
    if seen != commit or was_changed or order.status not in SUCCEEDED:
        return [ended(ReviewOutcome.OVERTAKEN)]
    if reply.failure and stopped:
        return [ended(ReviewOutcome.OVERTAKEN)]
    if reply.over.ending.value in PUT_OFF and _may_put_off(order):
        return [ended(ReviewOutcome(reply.over.ending), reply.failure)]
    if reply.failure:
        return [ended(ReviewOutcome.FAILED, reply.failure)]
    try:
        review = msgspec.convert(reply.printed, _Review)
    except (msgspec.ValidationError, UnicodeError):
        return [ended(ReviewOutcome.FAILED, "The reviewer's reply is malformed.")]
    remarks = storable(review.remarks or "")[:_REMARKS_CHARS].strip()
    if is_blank(remarks):
        remarks = ""
    outcome = ReviewOutcome.PASSED
    if review.verdict == "send-back":
        if not remarks:
            return [
                ended(ReviewOutcome.FAILED, "The reviewer objects, without a reason.")
            ]
        if _may_send_back(order):
            # Its choices may not outlast the mending, so the next review lists them.
            text = f"{_SENT_BACK}\n\n{remarks}"
            told = messages.next_message(order, text, By.AUTO, at)
            unasked = map(_in_words, (review.choices or [])[:MOST_CHOICES])
            sent = ended(ReviewOutcome.SENT_BACK, "\n".join([remarks, *unasked]))
            return [sent, told, SetField("status", Status.IN_PROGRESS)]
        outcome = ReviewOutcome.OBJECTED
    edits: list[Edit] = [ended(outcome, remarks)]
    return edits + _ask(after(order, edits), review.choices or [], at)


def _may_put_off(order: Order) -> bool:
    ended = (each for each in order.events if each.kind == "reviewed")
    return sum(each.value in PUT_OFF for each in ended) < MOST_PUT_OFF


def _may_send_back(order: Order) -> bool:
    kinds = [(each.kind, each.value) for each in order.events]
    return kinds.count(("reviewed", ReviewOutcome.SENT_BACK)) < MOST_SEND_BACKS


def _ask(order: Order, choices: Sequence[_Choice], at: Situation) -> list[Edit]:
    """A choice that makes no question is a warning, so that it is still seen."""
    assumed = [each.assumed for each in order.questions if each.assumed]
    room = MOST_CHOICES - sum(each.by == Adviser.REVIEWER for each in assumed)
    known = {_words(each.asked.text) for each in order.questions}
    drafts: list[tuple[Asked, str]] = []
    garbled = []
    for choice in choices:
        if len(drafts) >= room or _words(choice.question) in known:
            continue
        known.add(_words(choice.question))
        if draft := _draft(choice):
            drafts.append(draft)
        else:
            garbled.append(_in_words(choice))
    warned = results.warn(order, garbled[:MOST_CHOICES], at)
    return [*warned, *assumptions.ask_as_taken(order, drafts, at)]


def _draft(choice: _Choice) -> tuple[Asked, str] | None:
    """The question, and the letter that was taken."""
    place = summary(choice.where or "the change", _SHOWN_CHARS)
    detail = f"The reviewer found this choice in {place}."
    given = {"question": choice.question, "options": choice.options, "detail": detail}
    try:
        asked = inputs.question(given, "The choice")
    except BadInput:
        return None
    taken = asked.option(choice.taken.strip(" []").upper())
    taken = taken or next((e for e in asked.options if e.label == choice.taken), None)
    return (asked, taken.letter) if taken else None


def _in_words(choice: _Choice) -> str:
    said = f"{choice.question} ({choice.where})" if choice.where else choice.question
    return f"The worker chose without asking: {summary(storable(said), _SHOWN_CHARS)}"


def _words(question: str) -> tuple[str, ...]:
    return tuple(sources.WORD.findall(question.casefold()))
