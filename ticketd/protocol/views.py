"""The JSON of orders, questions and answers. Programs rely on it: never rename."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from ticketd.errors import bad_input
from ticketd.protocol import chain, messages, names
from ticketd.protocol.model import Answer, Asked, Option, Order, Question

Json = dict[str, Any]


def time(value: datetime | None) -> str | None:
    if not value:
        return None
    return value.isoformat(timespec="seconds")


def labels(options: Iterable[Option]) -> str:
    return ", ".join(option.label for option in options)


def chosen(asked: Asked, letters: Collection[str]) -> str:
    return labels(option for option in asked.options if option.letter in letters)


def assumption(each: Question) -> str:
    """What was assumed, as in `[A] Keep it`. Empty if nothing was."""
    if each.assumed is None:
        return ""
    letters = [f"[{letter}]" for letter in each.assumed.choices]
    return " ".join([*letters, chosen(each.asked, each.assumed.choices)])


def reason(given: Answer, asked: Asked) -> str | None:
    """What an answer says beyond the labels of its choices."""
    if picked := chosen(asked, given.choices):
        if given.text == picked:
            return None
        for dash in (" — ", "——"):
            if given.text.startswith(picked + dash):
                return given.text.removeprefix(picked + dash)
    return given.text or None


def sentence(given: Answer) -> str:
    parts = [f"[{letter}]" for letter in given.choices]
    parts.append(given.text)
    if given.relayed:
        parts.append(f"({given.by}, relayed)")
    elif given.by:
        parts.append(f"({given.by})")
    return " ".join(filter(None, parts))


def answer(given: Answer, asked: Asked) -> Json:
    return {
        "choices": list(given.choices),
        "text": given.text,
        "reason": reason(given, asked),
        "by": given.by,
        "relayed": given.relayed,
        "at": time(given.at),
        "source": given.source,
        "revision": given.revision,
    } | ({"bulk": True} if given.bulk else {})


def option(each: Option) -> Json:
    view = {"letter": each.letter, "label": each.label}
    if each.description:
        view["description"] = each.description
    return view


def question(each: Question) -> Json:
    asked, escalation, assumed = each.asked, each.escalation, each.assumed
    rare = {
        "step": asked.step,
        "items": list(asked.about),
        "round": asked.round,
        "round_name": asked.branch,
        "answer_id": asked.name,
        "header": asked.header,
        "placeholder": asked.placeholder,
        "max_length": asked.max_length,
        "note": each.note,
        "advised": list(each.advised),
        "cited": each.cited and {"path": each.cited.path, "quote": each.cited.quote},
    }
    return {
        "ref": each.ref,
        "question": asked.text,
        "asked_at": time(asked.asked_at),
        "deadline": time(each.deadline),
        "options": [option(one) for one in asked.options],
        "recommended": asked.recommended,
        "why": asked.why,
        "impact": asked.impact,
        "detail": asked.detail,
        "blocking": asked.blocking,
        "multi": asked.multi,
        "kind": asked.kind,
        "key": asked.key,
        "file_channel": each.file_channel,
        "state": each.state,
        "delivered": each.delivered,
        "escalation": (
            escalation
            and {
                "kind": escalation.kind,
                "reason": escalation.text or None,
                "at": time(escalation.at),
            }
        ),
        "assumed": (
            assumed
            and {
                "choices": list(assumed.choices),
                "by": assumed.by,
                "at": time(assumed.at),
            }
        ),
        "answer": each.answer and answer(each.answer, asked),
    } | {name: value for name, value in rare.items() if value}


def pages(asked: Asked, cap: int) -> list[Json]:
    """The options, `cap` at a time. The way to the next page takes one place."""
    if cap < 2:
        raise bad_input(
            "The cap must be 2 or more: one option, and the way to the rest."
        )
    rest = [option(each) for each in asked.options]
    found = []
    while len(rest) > cap:
        found.append({"options": rest[: cap - 1], "more": True})
        rest = rest[cap - 1 :]
    return [*found, {"options": rest, "more": False}]


def chains(of: Order) -> list[Json]:
    return [
        {
            "ref": state.chain.ref,
            "topic": state.chain.topic,
            "question": state.chain.text,
            "state": state.state,
            "narrowing": state.narrowing,
            "items": [
                {
                    "key": item.key,
                    "label": item.label,
                    "decision": state.decisions.get(item.key),
                }
                for item in state.chain.items
            ],
        }
        for state in chain.progress(of)
    ]


def message(each: messages.Incoming) -> Json:
    return {
        "ref": each.ref,
        "kind": each.kind,
        "text": each.text,
        "by": each.by,
        "at": time(each.at),
        "delivered": each.delivered,
    }


def order_name(order_id: str, key: str = "order") -> Json:
    """The ID under `key` never has a suffix. One that has is given as `stated_id`."""
    plain = names.without_suffix(order_id)
    if plain == order_id:
        return {key: order_id}
    return {key: plain, "stated_id": order_id}


def heading(of: Order, path: str, timeout_minutes: int) -> Json:
    """An order without its questions."""
    return {
        **order_name(of.id, "id"),
        "title": of.title,
        "status": of.written_status,
        "path": path,
        "language": of.language,
        "flagged": of.flagged,
        "renew_count": of.renew_count,
        "timeout_minutes": timeout_minutes,
        "open_questions": len(of.unsettled),
        "depends_on": list(of.depends_on),
        "proposed_by": of.proposed_by,
    }


def order(of: Order, path: str, timeout_minutes: int) -> Json:
    questions = [question(each) for each in of.questions]
    return heading(of, path, timeout_minutes) | {
        "questions": questions,
        "chains": chains(of),
        "messages": [
            message(each) for each in messages.for_worker(of) if each.kind == "message"
        ],
    }
