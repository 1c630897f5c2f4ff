"""Checks what a worker sends: questions, and the items of a split chain."""

import json
import re
from collections.abc import Collection
from enum import StrEnum
from typing import Any, TypeVar

from ticketd.errors import bad_input
from ticketd.protocol import limits, names
from ticketd.protocol.model import Asked, Chain, Item, Kind, Option, Verdict
from ticketd.protocol.placeholders import is_placeholder
from ticketd.protocol.text import escape

E = TypeVar("E", bound=StrEnum)

KEY = re.compile(rf"[a-z0-9-]{{1,{limits.KEY_CHARS}}}")
TOPIC_CHARS = 40
_QUESTION_KEYS = (
    "question",
    "options",
    "recommended",
    "why",
    "impact",
    "detail",
    "blocking",
    "multi",
    "kind",
    "key",
)
_EXAMPLE = 'For example: {"question": "Round half up?", "options": ["Yes", "No"]}'


def load_json(text: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("an object has the same key twice")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise bad_input(f"The input is not valid JSON: {error}.", _EXAMPLE) from None


def clean(value: object, what: str, limit: int) -> str:
    if not isinstance(value, str):
        raise bad_input(f"{what} must be text.")
    limits.check(what, len(value.strip()), limit)
    if re.search("[\ud800-\udfff]", value):
        raise bad_input(f"{what} is not valid Unicode.", "Send it as UTF-8.")
    return value.strip()


def required(value: object, what: str, limit: int) -> str:
    if value is None or not (text := clean(value, what, limit)):
        raise bad_input(f"{what} is missing or empty.")
    return text


def optional(value: object, what: str, limit: int = limits.TEXT_CHARS) -> str | None:
    return None if value is None else clean(value, what, limit) or None


def member(kind: type[E], value: object, what: str) -> E:
    found = next(
        (
            each
            for each in kind
            if isinstance(value, str) and each == value.strip().lower()
        ),
        None,
    )
    if found is None:
        raise bad_input(f"{what} must be one of: {', '.join(kind)}.")
    return found


def key(value: object, what: str = "The key") -> str:
    if not isinstance(value, str) or not KEY.fullmatch(value):
        raise bad_input(f"{what} must be 1 to {limits.KEY_CHARS} of a-z, 0-9 and -.")
    return value


def _object(value: object, what: str, known: Collection[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise bad_input(
            f"{what} must be a JSON object.", _EXAMPLE if "question" in known else ""
        )
    if unknown := [name for name in value if name not in known]:
        raise bad_input(
            f"{what} has the unknown key {unknown[0][:80]!r}.",
            f"The keys are: {', '.join(known)}.",
        )
    return {name: each for name, each in value.items() if each is not None}


def _array(value: object, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise bad_input(f"{what} must be an array.")
    return value


def _flag(value: object, what: str) -> bool:
    if not isinstance(value, bool):
        raise bad_input(f"{what} must be true or false.")
    return value


def questions(value: object) -> list[Asked]:
    """One question or an array of them, as drafts: questions with no number or time yet."""
    if not isinstance(value, list):
        return [question(value, "The question")]
    if not value:
        raise bad_input("The array holds no question.", _EXAMPLE)
    limits.check("The batch", len(value), limits.MOST_QUESTIONS, "questions")
    return [
        question(each, f"Question {position}") for position, each in enumerate(value, 1)
    ]


def question(value: object, what: str) -> Asked:
    given = _object(value, what, _QUESTION_KEYS)
    text = required(
        given.get("question"), f'{what}\'s "question"', limits.QUESTION_CHARS
    )
    if is_placeholder(escape(text)):
        raise bad_input(f"{what} is only a placeholder.", "Write the question out.")
    listed = _array(given.get("options", []), f'{what}\'s "options"')
    limits.check(what, len(listed), limits.OPTIONS, "options")
    options = tuple(
        _option(each, names.letter(index), what) for index, each in enumerate(listed)
    )
    multi = _flag(given.get("multi", False), f'{what}\'s "multi"')
    if multi and not options:
        raise bad_input(f'{what} is "multi" but has no options.')
    return Asked(
        0,
        text,
        options=options,
        other=names.letter(len(options)) if options else None,
        recommended=_recommended(given.get("recommended"), options, what),
        why=optional(given.get("why"), f'{what}\'s "why"'),
        impact=optional(given.get("impact"), f'{what}\'s "impact"'),
        detail=optional(given.get("detail"), f'{what}\'s "detail"'),
        blocking=_flag(given.get("blocking", True), f'{what}\'s "blocking"'),
        multi=multi,
        kind=member(Kind, given.get("kind", "technical"), f'{what}\'s "kind"'),
        key=key(given["key"], f'{what}\'s "key"') if "key" in given else None,
    )


def _option(value: object, letter: str, owner: str) -> Option:
    what = f"{owner}'s option {letter}"
    given = (
        _object(value, what, ("label", "description"))
        if isinstance(value, dict)
        else {"label": value}
    )
    label = required(given.get("label"), what, limits.OPTION_CHARS)
    return Option(
        letter,
        label,
        optional(
            given.get("description"), f"{what}'s description", limits.OPTION_CHARS
        ),
    )


def _recommended(value: object, options: tuple[Option, ...], what: str) -> str | None:
    given = optional(value, f'{what}\'s "recommended"')
    if given is None:
        return None
    by_letter = [
        each.letter for each in options if each.letter == given.strip("[]").upper()
    ]
    found = by_letter or [each.letter for each in options if each.label == given]
    if len(found) != 1:
        hint = (
            f"Give a letter from A to {options[-1].letter}."
            if options
            else 'Put it in "why" instead.'
        )
        raise bad_input(
            f"{what} recommends something that is not one of its options.", hint
        )
    return found[0]


def chain(value: object) -> Chain:
    """A chain with no number yet."""
    given = _object(value, "The split", ("topic", "question", "items"))
    listed = _array(given.get("items", []), '"items"')
    limits.check("The split", len(listed), limits.CHAIN_ITEMS, "items")
    items = tuple(_item(each, position) for position, each in enumerate(listed, 1))
    keys = [item.key for item in items]
    for item in items:
        if keys.count(item.key) > 1:
            raise bad_input(
                f"Two items have the key {item.key}.", "Give each item its own key."
            )
        for other in (*item.needs, *item.conflicts):
            if other not in keys or other == item.key:
                raise bad_input(
                    f"{item.key} depends on or conflicts with {other}, which is not"
                    " another item."
                )
            if other in item.needs and (
                other in item.conflicts
                or item.key in items[keys.index(other)].conflicts
            ):
                raise bad_input(f"{item.key} both needs {other} and conflicts with it.")
    text = required(given.get("question"), '"question"', limits.QUESTION_CHARS)
    return Chain(0, text, required(given.get("topic"), '"topic"', TOPIC_CHARS), items)


def _item(value: object, position: int) -> Item:
    what = f"Item {position}"
    given = _object(
        value,
        what,
        ("key", "label", "detail", "recommended", "why", "needs", "conflicts"),
    )

    def item_key(each: object) -> str:
        text = required(each, f"A key in item {position}", limits.KEY_CHARS)
        if not re.fullmatch(r"[\w.-]+", text):
            raise bad_input(
                f"The item key {text!r} must be one word: letters, digits, '.', '_' and"
                " '-'."
            )
        return text

    def item_keys(name: str) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(
                map(item_key, _array(given.get(name, []), f'{what}\'s "{name}"'))
            )
        )

    return Item(
        item_key(given.get("key", f"E{position}")),
        required(given.get("label"), f'{what}\'s "label"', limits.OPTION_CHARS),
        optional(given.get("detail"), f'{what}\'s "detail"'),
        (
            member(Verdict, given["recommended"], f'{what}\'s "recommended"')
            if "recommended" in given
            else None
        ),
        optional(given.get("why"), f'{what}\'s "why"'),
        item_keys("needs"),
        item_keys("conflicts"),
    )
