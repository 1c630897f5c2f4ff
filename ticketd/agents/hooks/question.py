"""Turns a call of the host's own question tool into an `ask`, and answers the call."""

import re
import time
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ticketd.agents.hooks import delivery, kinds, waking, wording
from ticketd.errors import TicketdError
from ticketd.ops import handover
from ticketd.ops.asking import ask, wait
from ticketd.ops.asking.result import AskResult, Outcome
from ticketd.ops.home import Home, locate
from ticketd.ops.sessions.hook_agent import HookAgent
from ticketd.protocol import identity, inputs, limits, messages, views
from ticketd.protocol.model import Asked, Question
from ticketd.protocol.views import Json
from ticketd.supervisor import workers

# A hook that runs out of time lets the dialog open. By default the hosts allow 600 s
# and 60 s.
_DEFAULT_SECONDS = {"PreToolUse": 540, "BeforeTool": 45}
_RECOMMENDED = re.compile(r"[(（](?:recommended|建議|推薦)[)）]$", re.I)
_QUESTION_MARK = re.compile(r"\?(?!\w)|？")
# The agent can mend these, or wait them out. After any other failure, the host's
# dialog is the only way left to ask.
_FOR_THE_AGENT = ("too-large", "order-blocked", "order-finished", "git-busy")


def intercept(
    home: Home, agent: HookAgent, order_id: str, name: str, seconds: float | None
) -> Json:
    if seconds is None:
        seconds = _DEFAULT_SECONDS[name]
    if workers.under_work(home):
        seconds = 0
    until = time.monotonic() + seconds
    tool, given = agent.event["tool_name"], agent.event["tool_input"]
    if tool == kinds.CODEX_MESSAGE_TOOL and not _QUESTION_MARK.search(given["message"]):
        return wording.deny(name, wording.NOBODY_READS)
    try:
        drafts = _drafts(tool, given)
        asked = ask.ask(home, order_id, drafts, reuse_answered=True)
    except TicketdError as error:
        if error.code not in _FOR_THE_AGENT:
            raise
        cause = "Nobody watches this session, and ticketd could not put the question"
        return wording.deny(name, f"{cause}: {error}")
    try:
        left = max(0.0, until - time.monotonic())
        result = wait.after_asking(home, asked, left, agent.gone)
    except TicketdError as error:
        cause = f"ticketd put the question into {asked.order.id}, but the wait ended"
        return wording.deny(name, f"{cause}: {error}")
    return _reply(home, agent, name, drafts, result)


def _reply(
    home: Home, agent: HookAgent, name: str, drafts: Sequence[Asked], result: AskResult
) -> Json:
    order, given = result.order, agent.event["tool_input"]
    heading = _heading(home, agent, result)
    text = wording.lines(heading, _answers_and_messages(result))
    if not delivery.arrives_whole(agent, text):
        return wording.deny(name, wording.lines(heading, wording.to_be_fetched(order)))
    if not agent.gone():
        agent.shown.append(handover.of_all(locate(home, order.id), order))
    if agent.event["tool_name"] == "AskUserQuestion":
        answers = _claudes_answers(result, drafts, given["questions"])
        if answers:
            return wording.answered(given, answers, text)
    return wording.deny(name, text)


def _drafts(tool: str, given: Json) -> list[Asked]:
    if tool == kinds.CODEX_MESSAGE_TOOL:
        return [_draft({"question": given["message"]}, 1)]
    if not given["questions"]:
        raise ValueError("the call holds no question")
    numbered = enumerate(given["questions"], 1)
    if tool == kinds.CODEX_QUESTION_TOOL:
        return [_codex_draft(each, position) for position, each in numbered]
    return [_draft(each, position) for position, each in numbered]


def _codex_draft(given: Json, position: int) -> Asked:
    """Codex tells its model to put the option that it recommends first."""
    draft = _draft(given | {"question": given["title"]}, position)
    if draft.options and not draft.recommended:
        return replace(draft, recommended=draft.options[0].letter)
    return draft


def _draft(given: Json, position: int) -> Asked:
    options = given.get("options") or []
    if not options and given.get("type") == "yesno":
        options = ["Yes", "No"]
    fields = {
        "question": given["question"],
        "options": [_option(each) for each in options],
        "multi": bool(options and given.get("multiSelect")),
    }
    draft = inputs.question(fields, f"Question {position}")
    marked = [each.letter for each in draft.options if _RECOMMENDED.search(each.label)]
    recommended = marked[0] if len(marked) == 1 else None
    header = inputs.optional(given.get("header"), "The header", limits.TITLE_CHARS)
    return replace(draft, recommended=recommended, header=header)


def _option(given: Any) -> object:
    if not isinstance(given, dict):
        return given
    parts = [given.get("description"), given.get("preview")]
    description = "\n\n".join(part for part in parts if part)
    return {"label": given.get("label"), "description": description}


def _heading(home: Home, agent: HookAgent, result: AskResult) -> str:
    order = result.order
    heading = f"No dialog was opened: the questions went to ticketd order {order.id}."
    if result.status == Outcome.BLOCKED:
        return wording.lines(heading, wording.blocked(order))
    waiting = [each for each in result.questions if not (each.settled or each.assumed)]
    if not waiting:
        return heading
    may_end_turn = waking.goes_on_later(home, agent)
    return wording.lines(heading, wording.pending(order, waiting, may_end_turn))


def _answers_and_messages(result: AskResult) -> str:
    """For the call's own questions, and whatever else the worker has yet to get."""
    order = result.order
    numbers = {each.number for each in result.questions}
    listed = [
        each for each in order.questions if each.number in numbers or each.undelivered
    ]
    said = messages.undelivered(order)
    return wording.lines(
        wording.questions(order, listed), wording.messages(order, said)
    )


def _claudes_answers(
    result: AskResult, drafts: Sequence[Asked], given: Sequence[Json]
) -> dict[str, str] | None:
    """A map from each question's text to its answer. None if it could be misread."""
    answers = {}
    for draft, original in zip(drafts, given, strict=True):
        question = next(
            each
            for each in result.questions
            if identity.same_question(draft, each.asked)
        )
        answers[original["question"]] = _claudes_answer(question)
    texts_differ = len(answers) == len(drafts)
    if result.status == Outcome.ANSWERED and texts_differ and all(answers.values()):
        return answers
    return None


def _claudes_answer(question: Question) -> str:
    """The chosen labels, joined by commas. Empty if that would be ambiguous."""
    asked, answer = question.asked, question.answer
    if answer is None:
        return ""
    chosen = [option for option in asked.options if option.letter in answer.choices]
    if not chosen:
        return answer.text
    labels = [option.label for option in asked.options]
    has_commas = asked.multi and any("," in label for label in labels)
    has_twins = len(set(labels)) < len(labels)
    has_free_text = len(chosen) < len(answer.choices)
    if has_commas or has_twins or has_free_text:
        return ""
    return views.labels(chosen)
