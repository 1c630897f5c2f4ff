"""A request's `params`, for each method. Unknown fields are ignored."""

from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct, ValidationError, convert

from ticketd.errors import bad_input
from ticketd.protocol import names, vocabulary

Params = dict[str, Any]
T = TypeVar("T")


class OfOrder(Struct, kw_only=True):
    order: Annotated[str, Meta(max_length=64)]
    checkout: str | None = None
    wake: bool | None = True

    def __post_init__(self) -> None:
        self.order = names.parse_id(self.order)


class OfQuestions(OfOrder):
    questions: list[Annotated[int, Meta(ge=0, lt=10**9)]] = []


class OfLine(OfOrder):
    event: str
    keys: list[str] = []
    language: str = vocabulary.EN


def checked(params: Params, kind: type[T]) -> T:
    try:
        return convert(params, kind)
    except ValidationError as error:
        raise bad_input(f"`params` do not fit the method. {error}.") from None
