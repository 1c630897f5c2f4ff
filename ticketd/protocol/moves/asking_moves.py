"""A worker's moves on its questions: ask, withdraw, and receive the answers.

Nothing is ever taken out: a receipt marks what the worker has seen.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from msgspec.structs import replace

from ticketd.errors import Refused
from ticketd.protocol import identity, inputs, limits
from ticketd.protocol.model import (
    Asked,
    By,
    Edit,
    Marker,
    Order,
    Question,
    Receipt,
    Source,
    State,
    Status,
    Withdrawal,
)
from ticketd.protocol.moves import deadlines, decisions, policy, transitions
from ticketd.protocol.situation import Situation


def require_running(order: Order) -> None:
    if order.finished:
        hint = f"If there is more to do, run: ticketd start {order.id}"
        raise Refused("order-finished", f"{order.id} is {order.status}.", hint)
    if order.status == Status.BLOCKED:
        hint = "Stop working on it, until the Tower or the user renews it."
        raise Refused("order-blocked", f"{order.id} is BLOCKED.", hint)


def begin(order: Order, at: Situation) -> list[Edit]:
    """What asking does to the status: it starts an order that nobody has started."""
    require_running(order)
    if order.status in (None, Status.PENDING, Status.URGENT):
        return transitions.start(order, at)
    return []


def ask(
    order: Order,
    drafts: Sequence[Asked],
    at: Situation,
    preferences: Mapping[str, str],
    timeout: timedelta | None = None,
    reuse_answered: bool = False,
    answered: Mapping[str, Question] = {},
) -> list[Edit]:
    """`reuse_answered` is for a call that may be repeated after its answer came.

    `answered` has, by key, the question that the user has answered last.
    """

    def judge(asked: Asked) -> policy.Judgement:
        return policy.rule(asked.key, preferences, asked, answered)

    edits = begin(order, at)
    research = order.research and not drafts[0].round
    most = at.config.research_questions
    if research:
        limits.check("A round of a research order", len(drafts), most, "questions")
    if timeout is None:
        timeout = at.timeout(order)
    if order.supervised:
        timeout = timedelta(0)
    standing = [
        question.asked
        for question in order.questions
        if not question.settled
        or (reuse_answered and question.undelivered)
        or decisions.just_decided(order, question, judge(question.asked))
    ]
    number = None
    opened = 0
    for draft in drafts:
        if any(identity.same_question(draft, each) for each in standing):
            continue
        number = at.next_number(order) if number is None else number + 1
        asked = replace(draft, number=number, asked_at=at.now, deadline=None)
        judged = judge(draft)
        if judged.auto:
            preference = preferences[draft.key or ""]
            taken = decisions.by_preference(
                order, asked, preference, judged.choices, at
            )
            edits += [asked, taken]
        else:
            if timeout:
                asked = replace(asked, deadline=at.now + timeout)
            edits.append(asked)
            opened += 1
        standing.append(asked)
    if research and opened and not timeout:
        size = len(deadlines.untimed_round(order)) + opened
        what = "With those that are still open, the round"
        limits.check(what, size, most, "questions")
    return edits


def mark(order: Order) -> list[Edit]:
    unmarked = [each.number for each in order.unsettled if not each.file_channel]
    return [Marker(number) for number in dict.fromkeys(unmarked)]


def withdraw(
    order: Order, number: int, reason: str, at: Situation, by: By | None = None
) -> list[Edit]:
    """Without `by`, it is the worker who takes its question back."""
    question = order.question(number)
    if question.state == State.WITHDRAWN:
        return []
    if question.answer:
        raise decisions.already_answered(
            order,
            question,
            f"To receive it, run: ticketd wait {order.id} {question.ref}",
        )
    if question.asked.step:
        message = (
            f"{order.id} {question.ref} is step {question.asked.step} of a chain:"
            " withdrawing it would drop an option."
        )
        raise Refused(
            "user-only", message, "The user can answer Hold to stop the chain."
        )
    if question.assumed and by != By.USER:
        raise Refused(
            "user-only",
            f"Work on {order.id} rests on what was assumed for {question.ref}, so only"
            " the user can answer or withdraw it.",
            "A worker may finish with it open. The user withdraws it with --by user.",
        )
    if by == By.TOWER and question.user_only:
        raise Refused(
            "user-only",
            f"{order.id} {question.ref} is the user's to decide, so the Tower cannot"
            " withdraw it.",
            "Ask the user, then relay what they say with --by user.",
        )
    reason = inputs.clean(reason, "The reason", limits.TEXT_CHARS)
    return [Withdrawal(number, reason, at.now, by)]


def receive(order: Order, numbers: Sequence[int]) -> list[Edit]:
    """Receipts for these answers, and for every revision."""
    return [
        Receipt(
            each.number,
            replace(each.answer, at=None, source=Source.LOG, relayed=False, bulk=False),
        )
        for each in order.questions
        if each.answer
        and not each.delivered
        and (each.number in numbers or each.revised)
    ]
