"""A request's `params`, checked."""

from typing import Any, TypeVar

from ticketd.errors import bad_input
from ticketd.protocol import names

Params = dict[str, Any]
T = TypeVar("T")


def given(params: Params, name: str, kind: type[T]) -> T:
    value = params.get(name)
    if not isinstance(value, kind):
        raise bad_input(f"`{name}` is missing, or is not of type {kind.__name__}.")
    return value


def optional(params: Params, name: str, kind: type[T]) -> T | None:
    if params.get(name) is None:
        return None
    return given(params, name, kind)


def order_id(params: Params) -> str:
    value = params.get("order")
    if not isinstance(value, str):
        raise bad_input("`order` is an order's ID.")
    return names.parse_id(value[:64])


def numbers(params: Params) -> list[int]:
    found = params.get("questions", [])
    if not isinstance(found, list) or not all(map(_is_number, found)):
        raise bad_input("`questions` is an array of question numbers.")
    return found


def keys(params: Params) -> list[str]:
    found = params.get("keys", [])
    if not isinstance(found, list) or not all(isinstance(each, str) for each in found):
        raise bad_input("`keys` is an array of strings.")
    return found


def _is_number(value: object) -> bool:
    return type(value) is int and 0 <= value < 10**9
