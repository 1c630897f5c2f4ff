"""A worker's tools."""

import re

from ticketd.agents.mcp import schemas
from ticketd.agents.mcp.call import Call, Tool
from ticketd.agents.mcp.schemas import (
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
from ticketd.errors import bad_input
from ticketd.ops import orders
from ticketd.ops.answering import decide
from ticketd.ops.asking import ask, brief, wait
from ticketd.ops.asking.result import AskResult, Outcome
from ticketd.ops.reading import inbox
from ticketd.ops.reading.show import text_of_order
from ticketd.ops.sessions import memory
from ticketd.protocol import inputs, messages, names, views
from ticketd.protocol.model import Kind, Status, Verdict
from ticketd.protocol.moves import assumptions
from ticketd.protocol.views import Json

_NEXT = {
    Outcome.PENDING: (
        "No answer yet, and silence is not one. Do the work that does not depend on it,"
        " then call wait."
    ),
    Outcome.ANSWERED: "Go on, as the answers say.",
    Outcome.ASSUMED: assumptions.ADVICE,
    Outcome.BLOCKED: (
        "The order is BLOCKED. Stop working on it: the Tower answers and renews it."
    ),
    Outcome.HELD: (
        "The user has stopped the chain to talk. Call resume when they say so."
    ),
}
_END_YOUR_TURN = (
    "No answer yet, and silence is not one."
    " Do the work that does not depend on it, and commit."
    " Then end your turn: ticketd continues this session when the answer comes."
)
_QUESTION = record(
    {
        "question": text("One sentence."),
        "options": array(
            schemas.OPTION,
            'Every real option. They are lettered A, B, …, and "other" is added. None'
            " means free text.",
        ),
        "recommended": text("The letter of the option that you would choose."),
        "why": text("Why you recommend it."),
        "impact": text("The files or steps that depend on the answer."),
        "detail": text(
            "What someone who has not seen your work needs in order to decide."
        ),
        "blocking": of("boolean", "False if you can work on meanwhile. Default: true."),
        "multi": of("boolean", "Several options may be chosen."),
        "kind": one_of(
            Kind,
            "The Tower decides technical questions, which is the default."
            " The rest are the user's.",
        ),
        "key": text("A stable kebab-case name for a question that recurs."),
    },
    ["question"],
)
_ITEM = record(
    {
        "key": text("One word, such as E1."),
        "label": text(),
        "detail": text("Its scope and cost."),
        "recommended": one_of(Verdict),
        "why": text(),
        "needs": array(text(), "The keys of the items that it depends on."),
        "conflicts": array(text(), "The keys of the items that it excludes."),
    },
    ["label"],
)
_RESULT = shape(
    order=text(),
    status=one_of(Outcome),
    channel=text(),
    questions=array(schemas.QUESTION_OUT),
    revisions=array(
        schemas.QUESTION_OUT,
        "Questions whose answer has changed since you received it.",
    ),
    messages=array(schemas.MESSAGE_OUT, "What the Tower or the user has told you."),
    warnings=schemas.WARNINGS,
    next=schemas.NEXT,
)

_PROPOSAL = record(
    {
        "title": text(),
        "text": text("The task and when it is done, for a worker who knows only this."),
        "after": array(text(), "What comes first: a title in this call, or an ID."),
    },
    ["title", "text"],
)


def _reply(call: Call, result: AskResult) -> Json:
    call.shown.append(result.shown)
    advice = []
    if result.revisions:
        changed = names.refs([each.number for each in result.revisions])
        advice.append(f"The answer to {changed} has changed, and the latest stands.")
    if result.messages:
        advice.append("Take the messages as part of your order.")
    order = result.order
    is_woken = order.supervised or memory.has_hooks(call.home, order.id)
    if result.status == Outcome.PENDING and is_woken:
        advice.append(_END_YOUR_TURN)
    else:
        advice.append(_NEXT[result.status])
    return result.to_json() | {"next": " ".join(advice)}


def _then_wait(call: Call, asked: AskResult) -> Json:
    patience = call.seconds(0)
    if not patience:
        return _reply(call, asked)
    return _reply(call, wait.after_asking(call.home, asked, patience, call.cancelled))


def _ask(call: Call) -> Json:
    drafts = inputs.questions(call.get("questions"))
    return _then_wait(call, ask.ask(call.home, call.order, drafts, reuse_answered=True))


def _wait(call: Call) -> Json:
    numbers = [names.parse_ref(each) for each in call.get("ref", [])]
    patience = call.seconds(WAIT_SECONDS)
    past_hold = call.get("past_hold", False)
    result = wait.wait(
        call.home, call.order, numbers, patience, call.cancelled, past_hold
    )
    return _reply(call, result)


def _withdraw(call: Call) -> Json:
    return decide.withdraw(
        call.home, call.order, call.number, call.get("text", "")
    ).to_json()


def _split(call: Call) -> Json:
    draft = inputs.chain({key: call.get(key) for key in ("topic", "question", "items")})
    return _then_wait(call, ask.split(call.home, call.order, draft))


def _resume(call: Call) -> Json:
    found = re.fullmatch(r"[Dd]([0-9]{1,9})", call.get("chain").strip())
    if not found:
        raise bad_input(
            '"chain" is not the name of a chain.', "A chain is named like D1."
        )
    return _then_wait(
        call, ask.resume(call.home, call.order, int(found[1]), call.get("items", []))
    )


def _start(call: Call) -> Json:
    done = orders.start(call.home, call.order)
    order, reply = done.order, done.to_json()
    has_questions = any(
        not each.settled or each.undelivered for each in order.questions
    )
    if has_questions or messages.undelivered(order):
        reply["next"] = "The order has questions or messages from before. Call wait."
    return reply


def _brief(call: Call) -> Json:
    given = brief.prepare(call.home, call.order)
    call.shown.append(given.shown)
    return given.to_json()


def _report(call: Call) -> Json:
    return orders.report(call.home, call.order, call.get("text")).to_json()


def _setup(call: Call) -> Json:
    from ticketd.supervisor.steps import setting_up  # Slow to load, and seldom called.

    return setting_up.again(call.home, call.order)


def _propose(call: Call) -> Json:
    from ticketd.ops import backlog  # Slow to load, and seldom called.

    parts = []
    for each in call.get("orders"):
        if not isinstance(each, dict):
            raise bad_input('Each of "orders" must be an object.')
        given = schemas.checked("An order", _PROPOSAL, each)
        parts.append(
            backlog.proposal(given["title"], given["text"], given.get("after", []))
        )
    advice = "They run once the user approves them. Do not wait for that, or do them."
    return backlog.propose(call.home, call.order, parts).to_json() | {"next": advice}


def _finish(call: Call) -> Json:
    return orders.finish(
        call.home, call.order, Status(call.get("status", Status.DONE))
    ).to_json()


def _show(call: Call) -> Json:
    file, order, warnings = inbox.read_order(call.home, call.order)
    if call.get("ref"):
        view = {
            **views.order_name(order.id),
            **views.question(order.question(call.number)),
        }
    else:
        view = file.view(order) | {"text": text_of_order(file)}
    # The agent may be in another worktree, whose copy of the order is stale.
    return view | {"file": str(file.path), "warnings": warnings}


TOOLS = (
    Tool(
        "ask",
        "Ask the Tower about a choice that you cannot settle from the order"
        " or the project, and where a wrong guess means rework."
        " Writes the questions into the order, commits it and notifies;"
        " `next` says how to wait. Send all that you have in one call,"
        " and never drop an option. Repeating a call does not ask twice.",
        record(
            {"order": ORDER, "questions": array(_QUESTION), "seconds": seconds(0)},
            ["questions"],
        ),
        _RESULT,
        _ask,
    ),
    Tool(
        "wait",
        "Wait for answers, and log that you have them."
        f" Returns status pending after {WAIT_SECONDS} s at most;"
        " `next` says what to do then. Status blocked means stop working on the order."
        " It also brings messages and revised answers.",
        record(
            {
                "order": ORDER,
                "ref": array(REF, "Only these questions. Default: all."),
                "seconds": seconds(WAIT_SECONDS),
                "past_hold": of("boolean", "Keep waiting while a chain is held."),
            }
        ),
        _RESULT,
        _wait,
    ),
    Tool(
        "withdraw",
        "Take back an open question that no longer needs an answer.",
        record({"order": ORDER, "ref": REF, "text": text("Why.")}, ["ref"]),
        schemas.QUESTION_OUT,
        _withdraw,
    ),
    Tool(
        "split",
        "Ask the user about five or more independent items, one at a time: include,"
        " defer or cut. ticketd runs the whole chain and checks dependencies;"
        " call wait for the outcome. For alternatives, use ask.",
        record(
            {
                "order": ORDER,
                "topic": text("A word or two."),
                "question": text("The decision as a whole."),
                "items": array(_ITEM),
                "seconds": seconds(0),
            },
            ["topic", "question", "items"],
        ),
        _RESULT,
        _split,
    ),
    Tool(
        "resume",
        "Go on with a chain that the user has stopped, once they say so.",
        record(
            {
                "order": ORDER,
                "chain": text("Such as D1."),
                "items": array(
                    text(),
                    "After Hold, the key of the item to go on from."
                    " After Narrow, those to keep.",
                ),
                "seconds": seconds(0),
            },
            ["chain"],
        ),
        _RESULT,
        _resume,
    ),
    Tool(
        "start",
        "Set the order IN_PROGRESS, and commit it.",
        record({"order": ORDER}),
        schemas.ORDER_OUT,
        _start,
    ),
    Tool(
        "finish",
        "Set the order's final status, commit it and notify the Tower."
        " DONE is refused while a question is open.",
        record(
            {"order": ORDER, "status": one_of(orders.FINISH_STATUSES, "Default: DONE.")}
        ),
        schemas.ORDER_OUT,
        _finish,
    ),
    Tool(
        "brief",
        "All that you need to start your order or go on with it: its text, its answers"
        " and messages, and how to ask and finish. Call it first.",
        record({"order": ORDER}),
        shape(order=text(), text=text(), warnings=schemas.WARNINGS),
        _brief,
    ),
    Tool(
        "report",
        "Set the order's report, in place of any earlier one. Call it before finish.",
        record(
            {
                "order": ORDER,
                "text": text("What you did, how you checked it, and what is left."),
            },
            ["text"],
        ),
        schemas.ORDER_OUT,
        _report,
    ),
    Tool(
        "setup",
        "Run the user's set-up again in your workspace, with the network."
        " Call it after you add a dependency to the project's files.",
        record({}),
        shape(order=text(), passed=of("boolean"), output=text("Of a failure.")),
        _setup,
    ),
    Tool(
        "propose",
        "Propose orders for the user to approve: work outside your order, or the parts"
        " of one that is too big. Repeating a call does not propose twice.",
        record({"order": ORDER, "orders": array(_PROPOSAL)}, ["orders"]),
        shape(orders=array(shape(id=text(), title=text())), next=text()),
        _propose,
    ),
    Tool(
        "show",
        "An order's text, status, questions and answers, or one question."
        " It logs no receipt.",
        record({"order": ORDER, "ref": REF}),
        schemas.ORDER_OUT,
        _show,
        read_only=True,
    ),
)
