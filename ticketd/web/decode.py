"""Decodes what the page sends."""

from typing import Any, TypeVar

from starlette.requests import Request

from ticketd.errors import BadInput, bad_input
from ticketd.ops.answering.forms import Entry
from ticketd.protocol import inputs, limits, text
from ticketd.protocol.model import By
from ticketd.protocol.moves.decisions import Decision
from ticketd.web.views.scene import Wish

T = TypeVar("T")


async def read(request: Request) -> Any:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > limits.REQUEST_BYTES:
            most = limits.REQUEST_BYTES >> 20
            raise BadInput("too-large", f"The page sends at most {most} MiB at a time.")
    return inputs.load_json(text.decode(bytes(data)))


def field(form: object, name: str, kind: type[T], default: T | None = None) -> T:
    value = None
    if isinstance(form, dict):
        value = form.get(name, default)
    if type(value) is not kind:
        raise bad_input(
            f"The request needs `{name}`, of type {kind.__name__}.", "Reload the page."
        )
    return value


def texts(form: object, name: str) -> list[str]:
    values = field(form, name, list, [])
    if not all(isinstance(each, str) for each in values):
        raise bad_input(f"`{name}` is an array of strings.", "Reload the page.")
    return values


def entry(form: object) -> tuple[int, Entry]:
    decision = Decision(
        tuple(texts(form, "letters")), field(form, "text", str, ""), By.USER
    )
    return field(form, "number", int), Entry(decision, field(form, "stamp", str))


def wish(form: object, language: str) -> Wish:
    return Wish(
        view=field(form, "view", str),
        order=field(form, "order", str, ""),
        search=field(form, "search", str, ""),
        pages=max(1, field(form, "pages", int, 1)),
        shown=tuple(texts(form, "shown")),
        drafts=tuple(texts(form, "drafts")),
        language=language,
    )
