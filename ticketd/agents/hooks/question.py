"""Turns a call of the host's own question tool into an `ask`, and the answers into the tool's result."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ticketd.agents.hooks import replies, wording
from ticketd.errors import TicketdError
from ticketd.ops.home import Home
from ticketd.ops.worker import ask, wait
from ticketd.ops.worker.result import Outcome, Result
from ticketd.protocol import inputs, limits, transitions, views
from ticketd.protocol.model import Asked, Question
from ticketd.protocol.views import Json

# A hook that runs out of time lets the dialog open. Unless told otherwise, the hosts allow 600 s and 60 s.
_SECONDS = {"PreToolUse": 540, "BeforeTool": 45}
_RECOMMENDED = re.compile(r"[(（](?:recommended|建議|推薦)[)）]$", re.I)
# What the agent can mend or wait out. After any other failure, the host's dialog is the only way left to ask.
_FOR_THE_AGENT = ("too-large", "order-blocked", "order-finished", "git-busy")


def intercept(
    home: Home, order_id: str, name: str, event: Json, seconds: float | None
) -> Json:
    until = time.monotonic() + (_SECONDS[name] if seconds is None else seconds)
    host, given = os.getppid(), event["tool_input"]
    try:
        drafts = [
            _draft(each, position)
            for position, each in enumerate(given["questions"], 1)
        ]
        if not drafts:
            raise ValueError("the call holds no question")
        result = ask.ask(home, order_id, drafts, reuse_answered=True)
    except TicketdError as error:
        if error.code not in _FOR_THE_AGENT:
            raise
        return replies.deny(
            name,
            "Nobody watches this session, and ticketd could not put the question:"
            f" {error}",
        )
    try:
        left = max(0.0, until - time.monotonic())
        result = wait.after_asking(
            home, result, left, cancelled=lambda: os.getppid() != host
        )
    except TicketdError as error:
        return replies.deny(
            name,
            f"ticketd put the question into {result.order.id}, but the wait ended:"
            f" {error}",
        )
    text = _account(result)
    if event["tool_name"] == "AskUserQuestion" and (
        answers := _answers(result, drafts, given["questions"])
    ):
        return replies.answered(given, answers, text)
    return replies.deny(name, text)


def _draft(given: Json, position: int) -> Asked:
    listed = given.get("options") or (
        ["Yes", "No"] if given.get("type") == "yesno" else []
    )
    fields = {
        "question": given["question"],
        "options": [_option(each) for each in listed],
        "multi": bool(listed and given.get("multiSelect")),
    }
    draft = inputs.question(fields, f"Question {position}")
    marked = [each.letter for each in draft.options if _RECOMMENDED.search(each.label)]
    header = inputs.optional(given.get("header"), "The header", limits.TITLE_CHARS)
    return replace(
        draft, recommended=marked[0] if len(marked) == 1 else None, header=header
    )


def _option(given: Any) -> object:
    if not isinstance(given, dict):
        return given
    said = "\n\n".join(filter(None, [given.get("description"), given.get("preview")]))
    return {"label": given.get("label"), "description": said}


def _account(result: Result) -> str:
    order = result.order
    listed = [
        *result.questions,
        *(each for each in result.revisions if each not in result.questions),
    ]
    lines = [
        f"No dialog was opened: the questions went to ticketd order {order.id}.",
        wording.questions(order, listed),
    ]
    if result.status == Outcome.BLOCKED:
        lines.insert(1, wording.blocked(order))
    elif waiting := [each for each in result.questions if not each.settled]:
        lines.insert(1, wording.pending(order, waiting))
    return "\n".join(lines)


def _answers(
    result: Result, drafts: Sequence[Asked], given: Sequence[Json]
) -> dict[str, str] | None:
    """Claude Code's map from a question's text to its answer. None if that could not say it exactly."""
    answers = {}
    for draft, original in zip(drafts, given, strict=True):
        question = next(
            each
            for each in result.questions
            if transitions.same_question(draft, each.asked)
        )
        answers[original["question"]] = _value(question)
    exact = (
        result.status == Outcome.ANSWERED
        and len(answers) == len(drafts)
        and all(answers.values())
    )
    return answers if exact else None


def _value(question: Question) -> str:
    asked, answer = question.asked, question.answer
    if answer is None:
        return ""
    labels = [option.label for option in asked.options]
    chosen = [option for option in asked.options if option.letter in answer.choices]
    if not chosen:
        return answer.text
    joins = asked.multi and any("," in label for label in labels)
    return (
        ""
        if joins or len(set(labels)) < len(labels) or len(chosen) < len(answer.choices)
        else views.labels(chosen)
    )
