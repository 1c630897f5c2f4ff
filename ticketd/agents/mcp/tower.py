"""The Tower's tools."""

from ticketd.agents.mcp import schemas
from ticketd.agents.mcp.call import Call, Tool
from ticketd.agents.mcp.schemas import (
    BY,
    ORDER,
    REF,
    WAIT_SECONDS,
    array,
    of,
    one_of,
    record,
    seconds,
    shape,
    text,
)
from ticketd.ops import orders, roles
from ticketd.ops.answering import decide, messages
from ticketd.ops.reading import inbox, listing
from ticketd.ops.reading.watch import wait_for_inbox
from ticketd.ops.sessions import going_on
from ticketd.protocol.model import STATUS_WORDS, USER_KINDS, Kind
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.views import Json

_DECISION = {
    "order": ORDER,
    "ref": REF,
    "choices": array(
        text(),
        'The letters of the chosen options, such as ["A"]. Omit it to decide something'
        " else.",
    ),
    "text": text(
        "With choices, the reason, which the Tower must give."
        " Without, the decision and its reason."
    ),
    "by": BY,
}


def _inbox(call: Call) -> Json:
    home, to, patience = call.home, call.get("to"), call.seconds(0)
    with_events = call.get("events", False)
    if patience or with_events:
        found = wait_for_inbox(home, to, patience, call.cancelled, with_events)
    else:
        found = inbox.inbox(home, to)
    status = "pending" if patience else "empty"
    if found.pending or found.events:
        status = "waiting"
    reply = {
        "status": status,
        "questions": [each.to_json() for each in found.pending],
        "warnings": found.warnings,
    }
    if with_events:
        reply["events"] = [each.to_json() for each in found.events]
    return reply


def _decision(call: Call, action: str) -> Decision:
    letters = [each.strip("[] ") for each in call.get("choices", [])]
    return decide.decision(
        call.home,
        letters,
        call.get("text", ""),
        roles.decider(call.home, action, call.get("by")),
    )


def _report(done: decide.Decided) -> Json:
    reply = done.to_json()
    if done.renewable:
        reply["hint"] = f"Nothing holds {done.order.id} up now. Call renew."
    return reply


def _answer(call: Call) -> Json:
    return _report(
        decide.answer(call.home, call.order, {call.number: _decision(call, "answer")})
    )


def _revise(call: Call) -> Json:
    new = _decision(call, "revise an answer")
    return _report(
        decide.revise(
            call.home, call.order, call.number, new, call.get("from_revision")
        )
    )


def _escalate(call: Call) -> Json:
    return _report(
        decide.escalate(
            call.home,
            call.order,
            call.number,
            Kind(call.get("kind")),
            call.get("text", ""),
        )
    )


def _renew(call: Call) -> Json:
    by = roles.decider(call.home, "renew an order", call.get("by"))
    return orders.renew(call.home, call.order, by, call.get("text", "")).to_json()


def _tell(call: Call) -> Json:
    by = roles.decider(call.home, "send a message", call.get("by"))
    return messages.tell(call.home, call.order, call.get("text"), by).to_json()


def _reopen(call: Call) -> Json:
    by = roles.decider(call.home, "reopen an order", call.get("by"))
    done = messages.reopen(call.home, call.order, call.get("text"), by)
    advice = going_on.advice(call.home, done.file, done.order)
    return done.to_json() | {"next": advice}


def _new(call: Call) -> Json:
    return orders.new(
        call.home, call.get("title"), call.get("text", ""), call.get("timeout")
    ).to_json()


def _list(call: Call) -> Json:
    found, warnings = listing.list_orders(call.home, call.get("status"))
    return {"orders": found, "warnings": warnings}


TOOLS = (
    Tool(
        "inbox",
        "The questions that wait for an answer, in every order."
        " One with `assumed` is the user's, and the orders in `resting` depend on it."
        " With seconds, it waits for one to come, and returns status pending"
        f" if none has within {WAIT_SECONDS} s: call it again.",
        record(
            {
                "to": one_of(
                    ("tower", "user"),
                    "Only those that are the Tower's, or the user's, to decide.",
                ),
                "seconds": seconds(0),
                "events": of(
                    "boolean", "Also the orders that have finished or need help."
                ),
            }
        ),
        shape(
            status=one_of(("waiting", "empty", "pending")),
            questions=array(schemas.QUESTION_OUT),
            events=array(shape(order=text(), event=text())),
            warnings=schemas.WARNINGS,
        ),
        _inbox,
        read_only=True,
    ),
    Tool(
        "answer",
        "Answer a question; the first answer wins."
        " Decide technical choices within the order's scope yourself. Scope,"
        " anything irreversible, publishing and taste are the user's: escalate those.",
        record(_DECISION, ["ref"]),
        schemas.QUESTION_OUT,
        _answer,
    ),
    Tool(
        "escalate",
        "Pass a question to the user, who is notified. If they tell you their decision,"
        " call answer with by user.",
        record(
            {
                "order": ORDER,
                "ref": REF,
                "kind": one_of(USER_KINDS, "Why it is the user's."),
                "text": text("Why."),
            },
            ["ref", "kind"],
        ),
        schemas.QUESTION_OUT,
        _escalate,
    ),
    Tool(
        "revise",
        "Change an answer. The worker is sure to hear of it."
        " Only the user revises the user's answer.",
        record(
            _DECISION
            | {
                "from_revision": of(
                    "integer",
                    "Refuse unless this is still the latest revision.",
                    minimum=1,
                )
            },
            ["ref"],
        ),
        schemas.QUESTION_OUT,
        _revise,
    ),
    Tool(
        "renew",
        "Make a BLOCKED or FAILED order PENDING again, for a new worker."
        " Answer its questions first.",
        record(
            {
                "order": ORDER,
                "text": text("An instruction for the next worker."),
                "by": BY,
            }
        ),
        schemas.ORDER_OUT,
        _renew,
    ),
    Tool(
        "tell",
        "Send a message to an order's worker. It arrives once, wakes an idle worker,"
        " and the worker cannot finish before it has read it.",
        record({"order": ORDER, "text": text("The message."), "by": BY}, ["text"]),
        schemas.MESSAGE_OUT,
        _tell,
    ),
    Tool(
        "reopen",
        "Send a finished order back."
        " It becomes PENDING, and its worker gets the text as an instruction.",
        record(
            {"order": ORDER, "text": text("What is still to be done."), "by": BY},
            ["text"],
        ),
        schemas.ORDER_OUT,
        _reopen,
    ),
    Tool(
        "new",
        "Create and commit a PENDING order.",
        record(
            {
                "title": text(),
                "text": text("The task, in Markdown."),
                "timeout": of(
                    "integer",
                    "Minutes that its worker waits for an answer, from 0 to 120.",
                    minimum=0,
                ),
            },
            ["title"],
        ),
        schemas.ORDER_OUT,
        _new,
    ),
    Tool(
        "list",
        "The active orders, without their questions.",
        record({"status": one_of(STATUS_WORDS)}),
        shape(orders=array(shape(id=text(), path=text())), warnings=schemas.WARNINGS),
        _list,
        read_only=True,
    ),
)
