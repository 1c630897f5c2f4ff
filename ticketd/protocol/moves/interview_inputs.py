"""Checks the questions that an agent sends for a round of an interview."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from ticketd.errors import bad_input
from ticketd.protocol import inputs, limits, names
from ticketd.protocol.model import Asked, Kind

NOTES = "grill_additional_notes"
_ID = re.compile(r"grill_[a-z0-9]+(?:_[a-z0-9]+)*")
_KEYS = (
    *("id", "header", "question", "options", "recommended", "multiSelect", "maxLength"),
    *("explanation", "placeholder", "required"),
)


def drafts(branch: object, questions: object, most: int) -> list[Asked]:
    """A round as questions with no number, time or round ID. One fault rejects all."""
    name = inputs.required(branch, '"branch"', limits.TITLE_CHARS)
    if not isinstance(questions, list) or not questions:
        raise bad_input(f'"questions" must be an array of 1 to {most} questions.')
    limits.check("The round", len(questions), most, "questions (ticketd.maxQuestions)")
    found: list[Asked] = []
    for position, each in enumerate(questions, 1):
        draft = _draft(each, f"Question {position}", [one.name for one in found])
        found.append(replace(draft, branch=name))
    return found


def _draft(value: object, what: str, taken: Sequence[str | None]) -> Asked:
    given = _fields(value, what, _KEYS)
    name = _id(given, what, taken)
    header = inputs.required(
        given.get("header"), f'{name}\'s "header"', limits.TEXT_CHARS
    )
    text = inputs.required(
        given.get("question"), f'{name}\'s "question"', limits.QUESTION_CHARS
    )
    options = _options(given, name)
    asked = inputs.question(
        {"question": text, "options": options, "kind": Kind.PREFERENCE}, name
    )
    recommended = _recommended(given, name, len(options))
    multi = _truth(given, "multiSelect", name, False)
    if multi and not options:
        raise bad_input(f'{name} is "multiSelect" but has no options.')
    longest = _whole(given, "maxLength", name, 1)
    return replace(
        asked,
        name=name,
        header=header,
        recommended=recommended,
        multi=multi,
        max_length=longest and min(longest, limits.TEXT_CHARS),
        why=inputs.optional(given.get("explanation"), f'{name}\'s "explanation"'),
        placeholder=inputs.optional(
            given.get("placeholder"), f'{name}\'s "placeholder"'
        ),
        blocking=_truth(given, "required", name, True),
    )


def _id(given: Mapping[str, Any], what: str, taken: Sequence[str | None]) -> str:
    name = given.get("id")
    if (
        not isinstance(name, str)
        or len(name) > limits.OPTION_CHARS
        or not _ID.fullmatch(name)
    ):
        hint = (
            "After grill_ come lower-case words or numbers,"
            " joined by single underscores: grill_auth_method."
        )
        raise bad_input(f'{what} has no valid "id".', hint)
    if name == NOTES:
        raise bad_input(
            f'{what}\'s "id" is {NOTES}, which is kept for the notes of every round.',
            "Choose another.",
        )
    if name in taken:
        raise bad_input(f"Two questions have the id {name}.", "Give each its own.")
    return name


def _options(given: Mapping[str, Any], name: str) -> list[dict[str, Any]]:
    options = given.get("options", [])
    if "options" in given and (not isinstance(options, list) or len(options) < 2):
        raise bad_input(
            f'{name}\'s "options" must be an array of two or more.',
            "For free text, leave it out.",
        )
    return [
        _fields(each, f"An option of {name}", ("label", "description"))
        for each in options
    ]


def _recommended(given: Mapping[str, Any], name: str, options: int) -> str | None:
    """The letter of the option that is recommended by its index."""
    index = _whole(given, "recommended", name, 0)
    if index is None:
        return None
    if index >= options:
        hint = "A free-text question has none."
        if options:
            hint = f"It is an index from 0 to {options - 1}."
        raise bad_input(f'{name}\'s "recommended" is not one of its options.', hint)
    return names.letter(index)


def _fields(value: object, what: str, known: Sequence[str]) -> dict[str, Any]:
    expected = f"{what} must be an object whose keys are among {', '.join(known)}"
    if not isinstance(value, dict):
        raise bad_input(f"{expected}.")
    if stray := set(value) - set(known):
        raise bad_input(f"{expected}, not {min(stray)[:80]!r}.")
    return {key: each for key, each in value.items() if each is not None}


def _whole(given: Mapping[str, Any], key: str, owner: str, least: int) -> int | None:
    if key not in given:
        return None
    if type(given[key]) not in (int, float) or given[key] % 1 or given[key] < least:
        raise bad_input(f'{owner}\'s "{key}" must be a whole number from {least} up.')
    return int(given[key])


def _truth(given: Mapping[str, Any], key: str, owner: str, default: bool) -> bool:
    value = given.get(key, default)
    if not isinstance(value, bool):
        raise bad_input(f'{owner}\'s "{key}" must be true or false.')
    return value
