"""Pieces of JSON Schema, and the check of a call's arguments against them.

Hosts pass these on to model APIs, some of which take no `$ref`, `anyOf` or null. What
is inside a question or an item is for the protocol to check.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from ticketd.errors import bad_input
from ticketd.protocol.model import By, State
from ticketd.protocol.views import Json

# Under every host's limit for a tool call, the shortest of which is 60 s.
WAIT_SECONDS = 45
# After 30 s Codex lets its model go on, which may then never read the result.
CODEX_WAIT_SECONDS = 25


def of(kind: str, description: str = "", **more: object) -> Json:
    if description:
        return {"type": kind, "description": description, **more}
    return {"type": kind, **more}


def text(description: str = "") -> Json:
    return of("string", description)


def one_of(values: Iterable[str], description: str = "") -> Json:
    return of("string", description, enum=[str(each) for each in values])


def array(items: Json, description: str = "") -> Json:
    return of("array", description, items=items)


def record(properties: Json, required: Sequence[str] = ()) -> Json:
    schema = of("object", properties=properties, additionalProperties=False)
    if required:
        schema["required"] = list(required)
    return schema


def shape(**properties: Json) -> Json:
    """Of a result. It may gain keys, and an error has none of them."""
    return of("object", properties=properties)


def seconds(default: int) -> Json:
    return of(
        "number",
        f"How long to wait, from 0 to {WAIT_SECONDS} seconds. Default: {default}.",
        minimum=0,
    )


ORDER = text(
    "The order's ID, such as T0007. Default: the order that this agent was started for."
)
REF = text("The question, such as Q-1.")
BY = one_of(
    (By.TOWER, By.USER),
    "Who decided. Say user only to pass on what the user has told you.",
)
OPTION = record(
    {"label": text(), "description": text("What choosing it means.")}, ["label"]
)

QUESTION_OUT = shape(
    ref=text(),
    question=text(),
    state=one_of(State),
    options=array(shape(letter=text(), label=text())),
    answer={
        "description": (
            "Null, or the effective answer: choices, text, by, at, source and revision."
        )
    },
)
ORDER_OUT = shape(id=text(), path=text(), questions=array(QUESTION_OUT))
MESSAGE_OUT = shape(ref=text(), text=text())
NEXT = text("What to do now.")
WARNINGS = array(text())


# Gemini CLI adds this to every tool's schema, and passes it on to the server.
_ADDED_BY_HOSTS = ("wait_for_previous",)
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "text"),
    "number": ((int, float), "a number"),
    "integer": ((int,), "a whole number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list,), "an array"),
}


def checked(tool: str, schema: Json, arguments: Json) -> Json:
    """The arguments as the schema means them, without nulls."""
    known = schema["properties"]
    given = {
        key: value
        for key, value in arguments.items()
        if value is not None and key not in _ADDED_BY_HOSTS
    }
    for key in given:
        if key not in known:
            hint = f"Its arguments are: {', '.join(known)}."
            raise bad_input(f"{tool} has no argument {key[:80]!r}.", hint)
    for key in schema.get("required", ()):
        if key not in given:
            raise bad_input(f'{tool} needs "{key}".', known[key].get("description", ""))
    return {key: _value(f'"{key}"', known[key], value) for key, value in given.items()}


def _value(what: str, schema: Json, value: Any) -> Any:
    kind = schema["type"]
    if kind != "string":
        value = _decoded(value, kind)
    if kind == "object":
        return value
    if kind == "array" and _is_one_item(value, schema["items"]):
        value = [value]  # Models often send one where an array of one is meant.
    types, wording = _TYPES[kind]
    if type(value) not in types:
        raise bad_input(f"{what} must be {wording}.", schema.get("description", ""))
    if "minimum" in schema and not value >= schema["minimum"]:
        raise bad_input(f"{what} must be {schema['minimum']} or more.")
    if "enum" in schema:
        return _member(what, schema["enum"], value)
    if kind == "array":
        return [_value(f"Each of {what}", schema["items"], each) for each in value]
    return value


def _decoded(value: Any, kind: str) -> Any:
    """Some hosts send an array, an object or a number as a string of JSON."""
    if not isinstance(value, str):
        return value
    if kind == "array" and not value.lstrip().startswith(("[", "{")):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    return value


def _is_one_item(value: Any, items: Json) -> bool:
    if items["type"] == "object":
        return isinstance(value, dict)
    return isinstance(value, str)


def _member(what: str, members: list[str], value: str) -> str:
    for member in members:
        if member.lower() == value.strip().lower():
            return member
    raise bad_input(f"{what} must be one of: {', '.join(members)}.")
