"""The moves that change an order's status.

Every move maps (order, command, situation) to edits, or to a refusal. A move that has
been made already gives no edits, so repeating a command is safe. The moves on questions
are in `asking_moves` and `answer_moves`, and those of chains in `chain_moves`.
"""

from collections.abc import Sequence

from ticketd.errors import Refused, bad_input
from ticketd.protocol import chain, inputs, limits, messages
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    FINISHED,
    SUCCEEDED,
    By,
    Edit,
    Extension,
    Fallback,
    Order,
    Question,
    Renewal,
    SetField,
    Status,
)
from ticketd.protocol.moves import decisions
from ticketd.protocol.names import refs
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import is_blank

FLAG = "tower_question"


def start(order: Order, at: Situation) -> list[Edit]:
    edits = resume_status(order)
    if not edits or order.supervised:
        return edits
    # A question that outlived its worker gets its whole time again.
    again = at.now + at.timeout(order)
    return edits + [
        Extension(each.number, again)
        for each in order.awaited
        if each.deadline or each.asked.step
    ]


def resume_status(order: Order) -> list[Edit]:
    if order.under_way:
        return []
    if order.status == Status.BLOCKED:
        _require_settled(order, "start")
    edits: list[Edit] = [SetField("status", Status.IN_PROGRESS)]
    if max(order.renews, default=0) == order.renew_count + 1:
        edits.append(SetField("renew_count", str(order.renew_count + 1)))
    return edits


def finish(order: Order, status: Status) -> list[Edit]:
    if status in SUCCEEDED:
        if waiting := [question.number for question in order.awaited]:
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
    if order.is_renewed:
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
    if order.status in FINISHED:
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
    number = next_renew(order)
    text = inputs.clean(instruction, "The instruction", limits.TEXT_CHARS)
    return [
        Renewal(number, by, text, at.now),
        SetField("renew_count", str(number)),
        SetField("status", Status.PENDING),
    ]


def holding_up(order: Order) -> list[Question]:
    """The questions that keep a BLOCKED order from a new worker: not chain steps."""
    return [question for question in order.awaited if not question.asked.step]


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


def next_renew(order: Order) -> int:
    return max([order.renew_count + 1, *order.renews])


def fall_back(
    order: Order, numbers: Sequence[int], cause: str, at: Situation
) -> list[Edit]:
    """Blocks the order, unless an answer came first."""
    waiting = tuple(
        question.number for question in order.awaited if question.number in numbers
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
