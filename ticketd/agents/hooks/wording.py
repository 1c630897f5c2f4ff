"""What the hooks tell an agent. It is worded as fact, as hosts distrust a hook's text that gives orders."""

from collections.abc import Iterable, Sequence

from ticketd.protocol import names, views
from ticketd.protocol.model import Order, Question, State

# Hosts swap a text of over 10,000 characters for a preview.
_ROOM = 8_000
_STATES = {
    State.OPEN: "No answer yet.",
    State.ESCALATED: "No answer yet: it waits for the user.",
    State.WITHDRAWN: "Withdrawn, with no answer.",
    State.CONFLICT: "No answer yet: its answer lines contradict each other.",
}


def questions(order: Order, listed: Iterable[Question]) -> str:
    return "\n".join(
        f"{order.id} {each.ref}: {each.asked.text}\n  {_outcome(each)}"
        for each in listed
    )


def _outcome(question: Question) -> str:
    if question.answer is None:
        return _STATES[question.state]
    label = (
        "Revised answer, which replaces the earlier one"
        if question.answer.revision > 1
        else "Answer"
    )
    return f"{label}: {views.sentence(question.answer)}"


def fits(text: str) -> bool:
    return len(text.encode("utf-16-le", "replace")) // 2 <= _ROOM


def too_long(order: Order) -> str:
    return (
        f"{order.id} has answers that are too long to show here. This prints them:"
        f" ticketd wait {order.id} --for 0"
    )


def pending(order: Order, waiting: Sequence[Question]) -> str:
    numbers = [each.number for each in waiting]
    command = (
        f"ticketd wait {order.id} {' '.join(each.ref for each in waiting)} --for 100"
    )
    return (
        f"{order.id} {names.refs(numbers)} is committed and has no answer yet, so there"
        " is no need to ask again. The wait continues with ticketd's `wait` tool, or"
        f" with `{command}` (exit code 4 means: call it again)."
    )


def blocked(order: Order) -> str:
    return (
        f"{order.id} is BLOCKED, so work on it stops here. Its questions are kept, and"
        " a new worker takes it over."
    )


def worker(order: Order, path: str) -> str:
    return (
        f"This session is the worker of ticketd order {order.id} ({order.status}),"
        f" which is in {path}. Its questions go through ticketd's `ask` tool; the"
        " ticketd-worker skill says what is worth asking. The work ends with the"
        f" `finish` tool, or with `ticketd finish {order.id}`."
    )


def tower(waiting: Sequence[str]) -> str:
    shown = ", ".join(waiting[:20]) + f" and {len(waiting) - 20} more" * (
        len(waiting) > 20
    )
    return (
        "This session is ticketd's Tower; the ticketd-tower skill says what it may"
        " decide and how it is woken. "
        + (
            f"Waiting for an answer: {shown}. `ticketd inbox` shows them."
            if waiting
            else "No question is waiting."
        )
    )


NO_ORDER = (
    "Nobody watches this session (CT_MODE=yolo), so no dialog was opened, and"
    " TICKETD_ORDER does not name its order. The same questions can be put with"
    " ticketd's `ask` tool and the order's ID, or with `ticketd ask ID --wait`."
    ' `ticketd list` shows the orders, and `ticketd new "TITLE"` makes one.'
)
SUBAGENT = (
    "grill_user is for the main agent: a subagent has no user. Its questions belong in"
    " its report."
)
