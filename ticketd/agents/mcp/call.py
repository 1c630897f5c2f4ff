"""A tool, and one call of it: its arguments, checked against the tool's schema."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ticketd.agents.mcp.schemas import WAIT_SECONDS
from ticketd.errors import TicketdError, bad_input
from ticketd.ops.home import Home
from ticketd.ops.reading import listing
from ticketd.protocol import names
from ticketd.protocol.model import FINISHED
from ticketd.protocol.views import Json

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "text"),
    "number": ((int, float), "a number"),
    "integer": ((int,), "a whole number"),
    "array": ((list,), "an array"),
}
# The operations word their hints for the command line.
_WORDING = {
    r"(?:on|from) stdin,? or with --file": 'in "text"',
    r"--by WHO": 'and say who decided in "by"',
    r"(?:with |Add )?--by tower or --by user": 'Set "by" to tower or user',
    r"--by (tower|user)": r'"by": "\1"',
    r"--for 0": 'with "seconds": 0',
}
_ORDERS_SUGGESTED = 8


@dataclass(frozen=True)
class Call:
    home: Home
    arguments: Json
    cancelled: Callable[[], bool]

    def get(self, name: str, default: Any = None) -> Any:
        return self.arguments.get(name, default)

    @property
    def named_order(self) -> str | None:
        return (
            self.get("order", "").strip()
            or self.home.environ.get("TICKETD_ORDER", "").strip()
            or None
        )

    @property
    def order(self) -> str:
        if self.named_order:
            return self.named_order
        active = [
            each["id"]
            for each in listing.list_orders(self.home)[0]
            if each["status"] not in FINISHED
        ]
        if not active:
            raise bad_input(
                "No order is named, and none is active.", 'Run: ticketd new "TITLE"'
            )
        latest = ", ".join(active[-_ORDERS_SUGGESTED:])
        raise bad_input(
            "No order is named.",
            f'Set "order" to the ID of yours. The latest active ones: {latest}.',
        )

    @property
    def number(self) -> int:
        return names.parse_ref(self.arguments["ref"])

    def seconds(self, default: float) -> float:
        return float(min(self.get("seconds", default), WAIT_SECONDS))


@dataclass(frozen=True)
class Listed:
    name: str
    description: str
    takes: Json
    gives: Json
    read_only: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Tool(Listed):
    """A tool that is one operation, with nothing to ask of the client."""

    run: Callable[[Call], Json]


def checked(name: str, schema: Json, arguments: Json) -> Json:
    """The arguments, without nulls. What is inside a question or an item is for the protocol to check."""
    known = schema["properties"]
    given = {key: value for key, value in arguments.items() if value is not None}
    if unknown := [key for key in given if key not in known]:
        raise bad_input(
            f"{name} has no argument {unknown[0][:80]!r}.",
            f"Its arguments are: {', '.join(known)}.",
        )
    if missing := [key for key in schema.get("required", ()) if key not in given]:
        raise bad_input(
            f'{name} needs "{missing[0]}".', known[missing[0]].get("description", "")
        )
    return {key: _value(f'"{key}"', known[key], value) for key, value in given.items()}


def _value(what: str, schema: Json, value: Any) -> Any:
    if schema["type"] == "object":
        return value
    if schema["type"] == "array" and type(value) is (
        dict if schema["items"]["type"] == "object" else str
    ):
        value = [value]  # Models often send one where an array of one is meant.
    types, wording = _TYPES[schema["type"]]
    if type(value) not in types:
        raise bad_input(f"{what} must be {wording}.", schema.get("description", ""))
    if "minimum" in schema and not value >= schema["minimum"]:
        raise bad_input(f"{what} must be {schema['minimum']} or more.")
    if "enum" in schema:
        value = next(
            (each for each in schema["enum"] if each.lower() == value.strip().lower()),
            None,
        )
        if value is None:
            raise bad_input(f"{what} must be one of: {', '.join(schema['enum'])}.")
    if schema["type"] == "array":
        return [_value(f"Each of {what}", schema["items"], each) for each in value]
    return value


def failure(error: TicketdError, offered: tuple[str, ...]) -> Json:
    """The error, with a hint that names tools and arguments where there is one for the command."""
    if error.code == "read-only":
        return {
            "error": (
                error.to_json()
                | {"hint": "The MCP server itself must run outside the sandbox."}
            )
        }
    hint = error.hint
    commands = re.findall(r"ticketd (\w+)", hint)
    if all(each in offered for each in commands) and "can run" not in hint:
        hint = re.sub(r"([Rr])un: ticketd (\w+)( (?=\S))?", _as_tool, hint)
        for pattern, wording in _WORDING.items():
            hint = re.sub(pattern, wording, hint)
    return {"error": error.to_json() | {"hint": hint}}


def _as_tool(found: re.Match[str]) -> str:
    return (
        f"{'C' if found[1] == 'R' else 'c'}all the {found[2]}"
        f" tool{' for ' if found[3] else '.'}"
    )
