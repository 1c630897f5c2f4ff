"""The moves of the Tower and the user on a question: answer, revise and escalate.

A change of mind is a revision, and the earlier answer stays. `decisions` has the checks
that these moves share.
"""

from msgspec.structs import replace

from ticketd.errors import Refused, bad_input
from ticketd.protocol import chain, inputs, limits, views
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    USER_KINDS,
    Answered,
    By,
    Edit,
    Escalation,
    Kind,
    Note,
    Order,
    Receipt,
    Source,
    State,
    Status,
)
from ticketd.protocol.moves import decisions, transitions
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.situation import Situation


def answer(order: Order, number: int, decision: Decision, at: Situation) -> list[Edit]:
    decisions.require_as_shown(order, number, decision)
    question = decisions.decidable(order, number)
    given = decisions.answer_of(order, question.asked, decision, at.now)
    revision = decisions.command_to("revise", order, question, decision.by)
    if question.answer:
        if decisions.same_answer(question.answer, given):
            return []
        hint = f"To change it, run: {revision}"
        if question.answer.by == By.USER and decision.by != By.USER:
            hint = "Only the user can change that."
        raise decisions.already_answered(order, question, hint)
    if question.state == State.CONFLICT:
        hint = f"To settle it, run: {revision}"
        raise Refused(
            "conflict",
            f"{order.id} {question.ref} has answers that contradict each other.",
            hint,
        )
    # A FAILED order can be renewed, and that needs its answers.
    if order.finished and order.status != Status.FAILED and question not in order.inbox:
        raise Refused(
            "order-finished",
            f"{order.id} is {order.status}: no worker would read an answer.",
        )
    decisions.require_decider(order, question, decision)
    worker_stopped = order.status in (Status.BLOCKED, Status.FAILED)
    never_waits = not question.deadline and not at.timeout(order)
    if worker_stopped or (never_waits and not (order.supervised or question.assumed)):
        return [
            Answered(
                number,
                replace(given, source=Source.RENEW),
                transitions.next_renew(order),
            )
        ]
    return [Answered(number, given)]


def revise(
    order: Order,
    number: int,
    decision: Decision,
    at: Situation,
    seen: int | None = None,
) -> list[Edit]:
    """`seen` is the revision that the reviser was looking at."""
    decisions.require_as_shown(order, number, decision)
    question = decisions.decidable(order, number)
    if order.finished:
        command = decisions.command_to("revise", order, question, decision.by)
        command = command.replace(" LETTER", " ".join(["", *decision.letters]))
        hint = f"To send it back with this change, run: {command} --reopen"
        raise Refused(
            "order-finished",
            f"{order.id} is {order.status}: no worker would read a revision.",
            hint,
        )
    if not question.answer and question.state != State.CONFLICT:
        hint = f"Run: {decisions.command_to('answer', order, question, decision.by)}"
        raise Refused(
            "not-answered", f"{order.id} {question.ref} has no answer to revise.", hint
        )
    given = decisions.answer_of(order, question.asked, decision, at.now)
    earlier = [
        each.answer
        for each in order.records
        if isinstance(each, Answered | Receipt) and each.number == number
    ]
    latest = max(each.revision for each in earlier)
    repeated = question.answer is not None and decisions.same_answer(
        question.answer, given
    )
    # A retry of the revision that has just gone in still names the one before it.
    up_to_date = seen in (None, latest) or (latest > 1 and seen == latest - 1)
    if repeated and up_to_date and not chain.overridden(order, question):
        return []
    if seen is not None and seen != latest:
        message = f"{order.id} {question.ref} is at revision {latest}, not {seen}."
        current = question.answer and views.answer(question.answer, question.asked)
        raise Refused(
            "stale-revision",
            message,
            f"Read it first: ticketd show {order.id} {question.ref}",
            answer=current,
        )
    decisions.require_decider(order, question, decision)
    deciders = {each.by for each in earlier if each.revision == latest}
    if By.USER in deciders and decision.by != By.USER:
        raise Refused(
            "user-only",
            f"The user answered {order.id} {question.ref}; only the user revises that.",
        )
    # A step's revision goes below the latest question, to show what came before it.
    after = order.questions[-1].number if question.asked.step else 0
    return [Answered(number, replace(given, revision=latest + 1), after=after)]


def escalate(
    order: Order, number: int, kind: Kind, reason: str, at: Situation
) -> list[Edit]:
    question = decisions.decidable(order, number)
    if kind not in USER_KINDS:
        raise bad_input(f"The kind must be one of: {', '.join(USER_KINDS)}.")
    if question.answer:
        command = decisions.command_to("revise", order, question, By.USER)
        hint = f"The user can run: {command}"
        raise decisions.already_answered(order, question, hint)
    if order.finished:
        raise Refused("order-finished", f"{order.id} is {order.status}.")
    if question.escalation:
        return []
    reason = inputs.clean(reason, "The reason", limits.TEXT_CHARS)
    return [Escalation(number, kind, reason, at.now)]


def note(order: Order, number: int, text: str, at: Situation) -> list[Edit]:
    text = inputs.clean(text, "The note", limits.TEXT_CHARS)
    order.question(number)  # Refuses a number that the order lacks.
    earlier = [each.text for each in only(Note, order.records) if each.number == number]
    if not text or text in earlier:
        return []
    return [Note(number, text, at.now)]
