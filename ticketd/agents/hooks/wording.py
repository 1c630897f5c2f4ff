"""What the hooks tell an agent, and the JSON in which its host takes it.

It is worded as fact, because hosts distrust a hook's text that gives orders. Codex
reads Claude Code's JSON. Gemini CLI names its events and its decisions differently.
"""

import textwrap
from collections.abc import Iterable, Sequence

from ticketd.protocol import names, views
from ticketd.protocol.messages import Incoming
from ticketd.protocol.model import Order, Question, State
from ticketd.protocol.text import first_few
from ticketd.protocol.views import Json

_WAITING_SHOWN = 20
_STATES = {
    State.OPEN: "No answer yet.",
    State.ESCALATED: "No answer yet: it waits for the user.",
    State.WITHDRAWN: "Withdrawn, with no answer.",
    State.CONFLICT: "No answer yet: its answer lines contradict each other.",
}

NO_ORDER = (
    "Nobody watches this session (CT_MODE=yolo), so no dialog was opened,"
    " and TICKETD_ORDER does not name its order. The same questions can be put"
    " with ticketd's `ask` tool and the order's ID, or with `ticketd ask ID --wait`."
    ' `ticketd list` shows the orders, and `ticketd new "TITLE"` makes one.'
)
SUBAGENT = (
    "grill_user is for the main agent: a subagent has no user."
    " Its questions belong in its report."
)
NOBODY_READS = (
    "Nobody watches this session, so the message was not sent."
    " A question reaches someone through ticketd's `ask` tool,"
    " and a finding through its `report` tool."
)
MAY_END_TURN = (
    "With a question open and nothing else to do, this session may end its turn:"
    " ticketd continues it when the answer comes."
)


def questions(order: Order, listed: Iterable[Question]) -> str:
    return "\n".join(
        f"{order.id} {each.ref}: {each.asked.text}\n  {_outcome(each)}"
        for each in listed
    )


def _outcome(question: Question) -> str:
    answer = question.answer
    if answer is None and question.assumed and not question.settled:
        assumed = views.assumption(question)
        return f"No answer yet. The work goes on as if it were: {assumed}"
    if answer is None:
        return _STATES[question.state]
    if answer.revision > 1:
        label = "Revised answer, which replaces the earlier one"
        return f"{label}: {views.sentence(answer)}"
    if question.assumed and not question.confirmed:
        return f"Answer, which replaces the assumption: {views.sentence(answer)}"
    return f"Answer: {views.sentence(answer)}"


def messages(order: Order, said: Iterable[Incoming]) -> str:
    return "\n".join(
        f"{order.id} {each.ref}, {each.kind} from {each.sender}:\n"
        + textwrap.indent(each.text, "  ")
        for each in said
    )


def lines(*parts: str) -> str:
    return "\n".join(part for part in parts if part)


def news(order: Order, answers: Iterable[Question], said: Iterable[Incoming]) -> str:
    heading = f"New in ticketd order {order.id}:"
    return lines(heading, questions(order, answers), messages(order, said))


def to_be_fetched(order: Order) -> str:
    return (
        f"{order.id} has answers or messages that cannot be shown here in full."
        " ticketd's `wait` tool gives them, and so does:"
        f" ticketd wait {order.id} --for 0"
    )


def earlier_elsewhere(order: Order) -> str:
    return f"This prints its earlier answers and messages: ticketd brief {order.id}"


def pending(order: Order, waiting: Sequence[Question], may_end_turn: bool) -> str:
    refs = names.refs([each.number for each in waiting])
    asked = (
        f"{order.id} {refs} is committed and has no answer yet,"
        " so there is no need to ask again."
    )
    if may_end_turn:
        return f"{asked} {MAY_END_TURN}"
    arguments = " ".join(each.ref for each in waiting)
    return (
        f"{asked} The wait continues with ticketd's `wait` tool,"
        f" or with `ticketd wait {order.id} {arguments} --for 100`"
        " (exit code 4 means: call it again)."
    )


def still_open(order: Order) -> str:
    return lines(
        pending(order, order.awaited, may_end_turn=False),
        "A question that is no longer needed is taken back with:"
        f" ticketd withdraw {order.id} {order.awaited[0].ref}",
    )


def unfinished(order: Order) -> str:
    return (
        f"ticketd order {order.id} is unfinished and has no open question,"
        " and nobody reads this terminal."
        " A question reaches someone only through ticketd's `ask` tool."
        " Work that is over ends with its `report` and `finish` tools,"
        " with the status PARTIAL or FAILED if that is the truth."
    )


def blocked(order: Order) -> str:
    return (
        f"{order.id} is BLOCKED, so work on it stops here."
        " Its questions are kept, and the work goes on once the order is renewed."
    )


def worker(order: Order) -> str:
    return (
        f"This session is the worker of ticketd order {order.id} ({order.status})."
        f" ticketd's `brief` tool gives the order, as does `ticketd brief {order.id}`."
        " Questions go through the `ask` tool;"
        " the ticketd-worker skill says what is worth asking."
        " The work ends with the `report` and `finish` tools."
    )


def tower(waiting: Sequence[str], is_woken: bool) -> str:
    role = "This session is ticketd's Tower; the ticketd-tower skill says what it does."
    waking = (
        "Nothing is set up to wake it, so it waits with: ticketd inbox --to tower"
        " --wait --events --for 100"
    )
    if is_woken:
        waking = "It may end its turn: ticketd wakes it when there is news."
    return f"{role} {waking} {_inbox(waiting)}"


def _inbox(waiting: Sequence[str]) -> str:
    if not waiting:
        return "No question is waiting."
    shown = first_few(waiting, _WAITING_SHOWN)
    return f"Waiting for an answer: {shown}. `ticketd inbox` shows them."


def _specific(event: str, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def context(event: str, text: str) -> Json:
    return _specific(event, additionalContext=text)


def deny(event: str, reason: str) -> Json:
    """Keeps a tool from running, or a turn from ending. The agent reads the reason."""
    if event == "PreToolUse":
        return _specific(
            event, permissionDecision="deny", permissionDecisionReason=reason
        )
    if event == "Stop":
        return {"decision": "block", "reason": reason}
    return {"decision": "deny", "reason": reason}


def answered(tool_input: Json, answers: dict[str, str], text: str) -> Json:
    """Claude Code's question tool runs with these answers, and opens no dialog."""
    return _specific(
        "PreToolUse",
        permissionDecision="allow",
        updatedInput=tool_input | {"answers": answers},
        additionalContext=text,
    )
