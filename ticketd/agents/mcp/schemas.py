"""Pieces of JSON Schema.

Hosts pass these on to model APIs, some of which take no `$ref`, `anyOf` or null.
"""

from collections.abc import Iterable, Sequence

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
