"""Checks what a worker sends: questions, and the items of a split chain."""

import json
import re
from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Any, TypeVar

from ticketd.errors import bad_input
from ticketd.protocol import limits, names
from ticketd.protocol.model import Asked, Chain, Item, Kind, Option, Verdict
from ticketd.protocol.reading.placeholders import is_placeholder
from ticketd.protocol.text import escape, trim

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
_ITEM_KEYS = ("key", "label", "detail", "recommended", "why", "needs", "conflicts")
_EXAMPLE = 'For example: {"question": "Round half up?", "options": ["Yes", "No"]}'


def load_json(text: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            raise ValueError("an object has the same key twice")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise bad_input(f"The input is not valid JSON: {error}.", _EXAMPLE) from None


def clean(value: object, what: str, limit: int) -> str:
    """Text that may be written as lines, so its first line keeps its indentation."""
    if not isinstance(value, str):
        raise bad_input(f"{what} must be text.")
    text = trim(value)
    limits.check(what, len(text), limit)
    return valid_unicode(text, what)


def valid_unicode(text: str, what: str) -> str:
    """JSON can hold half of a surrogate pair, which no file can."""
    if re.search("[\ud800-\udfff]", text):
        raise bad_input(f"{what} is not valid Unicode.", "Send it as UTF-8.")
    return text


def optional(value: object, what: str, limit: int = limits.TEXT_CHARS) -> str | None:
    """Text that is written within a line, or None if there is none."""
    if value is None:
        return None
    return clean(value, what, limit).strip() or None


def required(value: object, what: str, limit: int) -> str:
    text = optional(value, what, limit)
    if text is None:
        raise bad_input(f"{what} is missing or empty.")
    return text


def member(kind: type[E], value: object, what: str) -> E:
    wanted = None
    if isinstance(value, str):
        wanted = value.strip().lower()
    for each in kind:
        if each == wanted:
            return each
    raise bad_input(f"{what} must be one of: {', '.join(kind)}.")


def key(value: object, what: str = "The key") -> str:
    if not isinstance(value, str) or not KEY.fullmatch(value):
        raise bad_input(f"{what} must be 1 to {limits.KEY_CHARS} of a-z, 0-9 and -.")
    return value


def _object(value: object, what: str, known: Collection[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        hint = _EXAMPLE if "question" in known else ""
        raise bad_input(f"{what} must be a JSON object.", hint)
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


def flag(given: Mapping[str, Any], name: str, owner: str, default: bool) -> bool:
    value = given.get(name, default)
    if not isinstance(value, bool):
        raise bad_input(f'{owner}\'s "{name}" must be true or false.')
    return value


def questions(value: object) -> list[Asked]:
    """One question or an array of them, as drafts, which have no number or time."""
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
    multi = flag(given, "multi", what, False)
    if multi and not options:
        raise bad_input(f'{what} is "multi" but has no options.')
    detail = clean(given.get("detail", ""), f'{what}\'s "detail"', limits.TEXT_CHARS)
    return Asked(
        0,
        text,
        options=options,
        other=names.letter(len(options)) if options else None,
        recommended=_recommended(given.get("recommended"), options, what),
        why=optional(given.get("why"), f'{what}\'s "why"'),
        impact=optional(given.get("impact"), f'{what}\'s "impact"'),
        detail=detail or None,
        blocking=flag(given, "blocking", what, True),
        multi=multi,
        kind=member(Kind, given.get("kind", "technical"), f'{what}\'s "kind"'),
        key=key(given["key"], f'{what}\'s "key"') if "key" in given else None,
    )


def _option(value: object, letter: str, owner: str) -> Option:
    what = f"{owner}'s option {letter}"
    given: dict[str, Any] = {"label": value}
    if isinstance(value, dict):
        given = _object(value, what, ("label", "description"))
    limit = limits.OPTION_CHARS
    label = required(given.get("label"), what, limit)
    description = optional(given.get("description"), f"{what}'s description", limit)
    return Option(letter, label, description)


def _recommended(value: object, options: tuple[Option, ...], what: str) -> str | None:
    """The letter of the option that is named by its letter or its label."""
    given = optional(value, f'{what}\'s "recommended"')
    if given is None:
        return None
    letter = given.strip("[]").upper()
    if any(option.letter == letter for option in options):
        return letter
    labelled = [option.letter for option in options if option.label == given]
    if len(labelled) == 1:
        return labelled[0]
    hint = 'Put it in "why" instead.'
    if options:
        hint = f"Give a letter from A to {options[-1].letter}."
    raise bad_input(
        f"{what} recommends something that is not one of its options.", hint
    )


def chain(value: object) -> Chain:
    """A chain with no number yet."""
    given = _object(value, "The split", ("topic", "question", "items"))
    listed = _array(given.get("items", []), '"items"')
    limits.check("The split", len(listed), limits.CHAIN_ITEMS, "items")
    items = tuple(_item(each, position) for position, each in enumerate(listed, 1))
    _check_links(items)
    text = required(given.get("question"), '"question"', limits.QUESTION_CHARS)
    topic = required(given.get("topic"), '"topic"', TOPIC_CHARS)
    return Chain(0, text, topic, items)


def _check_links(items: tuple[Item, ...]) -> None:
    by_key = {item.key: item for item in items}
    for item in items:
        if by_key[item.key] is not item:
            message = f"Two items have the key {item.key}."
            raise bad_input(message, "Give each item its own key.")
        for other in (*item.needs, *item.conflicts):
            if other not in by_key or other == item.key:
                raise bad_input(
                    f"{item.key} depends on or conflicts with {other},"
                    " which is not another item."
                )
        for other in item.needs:
            if other in item.conflicts or item.key in by_key[other].conflicts:
                raise bad_input(f"{item.key} both needs {other} and conflicts with it.")


def _item(value: object, position: int) -> Item:
    what = f"Item {position}"
    given = _object(value, what, _ITEM_KEYS)

    def linked(name: str) -> tuple[str, ...]:
        listed = _array(given.get(name, []), f'{what}\'s "{name}"')
        return tuple(dict.fromkeys(_item_key(each, position) for each in listed))

    verdict = None
    if "recommended" in given:
        verdict = member(Verdict, given["recommended"], f'{what}\'s "recommended"')
    return Item(
        key=_item_key(given.get("key", f"E{position}"), position),
        label=required(given.get("label"), f'{what}\'s "label"', limits.OPTION_CHARS),
        detail=optional(given.get("detail"), f'{what}\'s "detail"'),
        recommended=verdict,
        why=optional(given.get("why"), f'{what}\'s "why"'),
        needs=linked("needs"),
        conflicts=linked("conflicts"),
    )


def _item_key(value: object, position: int) -> str:
    text = required(value, f"A key in item {position}", limits.KEY_CHARS)
    if not re.fullmatch(r"[\w.-]+", text):
        raise bad_input(
            f"The item key {text!r} must be one word: letters, digits,"
            " '.', '_' and '-'."
        )
    return text
