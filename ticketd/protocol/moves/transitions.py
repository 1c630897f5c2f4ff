"""The moves of the protocol: (order, command, situation) gives edits, or a refusal.

A question is open, perhaps escalated, and then answered or withdrawn. Nothing is ever
taken out: a change of mind is a revision, and a receipt marks what the worker has seen.
A move that has been made already gives no edits, so repeating a command is safe.
`decisions` and `deadlines` have what the moves check, and `chain_moves` the moves of
split chains.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from msgspec.structs import replace

from ticketd.errors import Refused, bad_input
from ticketd.protocol import chain, identity, inputs, limits, messages, views
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    FINISHED,
    SUCCEEDED,
    USER_KINDS,
    Answered,
    Asked,
    By,
    Edit,
    Escalation,
    Extension,
    Fallback,
    Kind,
    Marker,
    Note,
    Order,
    Question,
    Receipt,
    Renewal,
    SetField,
    Source,
    State,
    Status,
    Withdrawal,
)
from ticketd.protocol.moves import deadlines, decisions, policy
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.names import refs
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import is_blank

FLAG = "tower_question"


# The order's status


def start(order: Order, at: Situation) -> list[Edit]:
    edits = resume_status(order)
    if not edits or order.supervised:
        return edits
    # A question that outlived its worker gets its whole time again.
    again = at.now + at.timeout(order)
    return edits + [
        Extension(each.number, again)
        for each in order.unsettled
        if each.deadline or each.asked.step
    ]


def resume_status(order: Order) -> list[Edit]:
    if order.status == Status.IN_PROGRESS:
        return []
    if order.status == Status.BLOCKED:
        _require_settled(order, "start")
    edits: list[Edit] = [SetField("status", Status.IN_PROGRESS)]
    if max(order.renews, default=0) == order.renew_count + 1:
        edits.append(SetField("renew_count", str(order.renew_count + 1)))
    return edits


def finish(order: Order, status: Status) -> list[Edit]:
    if status in SUCCEEDED:
        if waiting := [question.number for question in order.unsettled]:
            hint = f"Run: ticketd wait {order.id}, or withdraw what you no longer need."
            raise Refused(
                "open-questions", f"{order.id} still has {refs(waiting)} open.", hint
            )
        if held := [
            each.chain.ref
            for each in chain.progress(order)
            if each.state != chain.Stage.DONE
        ]:
            hint = f"Run: ticketd resume {order.id} {held[0]}"
            raise Refused(
                "open-questions",
                f"Chain {held[0]} of {order.id} is not finished.",
                hint,
            )
    unseen = [question.number for question in order.questions if question.revised]
    if status in FINISHED and unseen:
        message = f"The answer to {order.id} {refs(unseen)} has changed."
        raise Refused(
            "unseen-revision", message, f"Run: ticketd wait {order.id} --for 0"
        )
    if status in FINISHED and (unread := messages.unseen(order)):
        message = f"{order.id} has a message that you have not read: {unread[0].ref}."
        raise Refused(
            "unseen-message", message, f"Run: ticketd wait {order.id} --for 0"
        )
    return [] if order.status == status else [SetField("status", status)]


def renew(order: Order, by: By, instruction: str, at: Situation) -> list[Edit]:
    if order.status == Status.PENDING and order.renew_count in order.renews:
        if instruction.strip():
            message = (
                f"{order.id} has been renewed already, so this instruction was not"
                " added."
            )
            raise Refused(
                "not-blocked",
                message,
                "If it is not in the order, write it into the Renew section.",
            )
        return []
    if order.status not in (Status.BLOCKED, Status.FAILED):
        raise Refused(
            "not-blocked",
            f"{order.id} is {order.status}; only a BLOCKED or FAILED order is renewed.",
        )
    _require_settled(order, "renew", by)
    return _hand_out_again(order, "renew", by, instruction, at)


def reopen(order: Order, by: By, reason: str, at: Situation) -> list[Edit]:
    """Sends a finished order back. The reason is the next worker's instruction."""
    reason = inputs.clean(reason, "The reason", limits.TEXT_CHARS)
    if is_blank(reason):
        hint = "Send it on stdin, or with --file."
        raise bad_input("Say what is still to be done.", hint)
    if order.finished:
        return _hand_out_again(order, "reopen", by, reason, at)
    given = [each.instruction for each in only(Renewal, order.records)]
    if order.status == Status.PENDING and given[-1:] == [reason]:
        return []
    verb = "renew" if order.status == Status.BLOCKED else "tell"
    raise Refused(
        "not-finished",
        f"{order.id} is {order.status}; only a finished order is reopened.",
        f"To send its worker this text, run: ticketd {verb} {order.id} --by {by}",
    )


def _hand_out_again(
    order: Order, verb: str, by: By, instruction: str, at: Situation
) -> list[Edit]:
    if by == By.TOWER and 0 < at.config.max_retries <= order.renew_count:
        message = (
            f"{order.id} has been renewed {order.renew_count} times; yolo_max_retries"
            f" is {at.config.max_retries}."
        )
        raise Refused(
            "retry-limit",
            message,
            f"Ask the user, who can run: ticketd {verb} {order.id} --by user",
        )
    number = _next_renew(order)
    text = inputs.clean(instruction, "The instruction", limits.TEXT_CHARS)
    return [
        Renewal(number, by, text, at.now),
        SetField("renew_count", str(number)),
        SetField("status", Status.PENDING),
    ]


def committed_open(order: Order, in_head: Order | None) -> list[Question]:
    """A question counts once it is committed. An answer takes it out at once."""
    if order.finished or in_head is None:
        return []
    return [each for each in order.unsettled if in_head.find(each.number)]


def holding_up(order: Order) -> list[Question]:
    """The questions that keep a BLOCKED order from a new worker: not chain steps."""
    return [question for question in order.unsettled if not question.asked.step]


def _require_settled(order: Order, verb: str, by: By | None = None) -> None:
    waiting = holding_up(order)
    if not waiting:
        return
    listed = refs([question.number for question in waiting])
    message = f"{order.id} is {order.status} with {listed} open, so it cannot {verb}."
    hint = "The Tower or the user has to answer first."
    if by:
        hint = f"First: {decisions.command_to('answer', order, waiting[0], by)}"
    raise Refused("open-questions", message, hint)


def _next_renew(order: Order) -> int:
    return max([order.renew_count + 1, *order.renews])


def fall_back(
    order: Order, numbers: Sequence[int], cause: str, at: Situation
) -> list[Edit]:
    """Blocks the order, unless an answer came first."""
    waiting = tuple(
        question.number for question in order.unsettled if question.number in numbers
    )
    if order.status != Status.IN_PROGRESS or order.supervised or not waiting:
        return []
    return [Fallback(cause, waiting, at.now), SetField("status", Status.BLOCKED)]


def flag(order: Order) -> list[Edit]:
    """`tower_question` stands from the first question until the last receipt."""
    if order.unsettled:
        return [] if order.flagged else [SetField(FLAG, "open")]
    awaited = not order.finished and any(
        question.undelivered for question in order.questions
    )
    return [SetField(FLAG, None)] if order.flagged and not awaited else []


# Asking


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
        return start(order, at)
    return []


def ask(
    order: Order,
    drafts: Sequence[Asked],
    at: Situation,
    preferences: Mapping[str, str],
    timeout: timedelta | None = None,
    reuse_answered: bool = False,
) -> list[Edit]:
    """`reuse_answered` is for a call that may be repeated after its answer came."""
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
        or decisions.just_decided(order, question, preferences)
    ]
    number = None
    opened = 0
    for draft in drafts:
        if any(identity.same_question(draft, each) for each in standing):
            continue
        number = at.next_number(order) if number is None else number + 1
        asked = replace(draft, number=number, asked_at=at.now, deadline=None)
        if policy.rule(draft.key, preferences, draft).auto:
            edits += [asked, decisions.by_preference(order, asked, preferences, at)]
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
            each.number, replace(each.answer, at=None, source=Source.LOG, relayed=False)
        )
        for each in order.questions
        if each.answer
        and not each.delivered
        and (each.number in numbers or each.revised)
    ]


# Deciding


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
    if order.finished and order.status != Status.FAILED:
        raise Refused(
            "order-finished",
            f"{order.id} is {order.status}: no worker would read an answer.",
        )
    decisions.require_decider(order, question, decision)
    worker_stopped = order.status in (Status.BLOCKED, Status.FAILED)
    never_waits = not question.deadline and not at.timeout(order)
    if worker_stopped or (never_waits and not order.supervised):
        return [
            Answered(number, replace(given, source=Source.RENEW), _next_renew(order))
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
