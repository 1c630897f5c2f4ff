"""Rulings: the user's standing decisions, which every agent is given."""

import textwrap
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import BadInput, bad_input
from ticketd.protocol import inputs, views
from ticketd.protocol.text import is_blank

MOST_CHARS = 2_000
MOST_CHARS_IN_ALL = 30_000  # Every brief has them all.


class Ruling(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One that is removed keeps its number, since an answer may have cited it."""

    number: int
    text: str
    name: str | None = None  # The user's, as git knows it.
    at: datetime | None = None
    order: str | None = None
    ref: str | None = None
    question: str | None = None
    removed: datetime | None = None

    @property
    def origin(self) -> str:
        """The question whose answer it is, if any."""
        return " ".join(filter(None, [self.order, self.ref]))

    def to_json(self) -> views.Json:
        return {
            "number": self.number,
            "text": self.text,
            "by": "user",
            "name": self.name,
            "at": views.time(self.at),
            "order": self.order,
            "ref": self.ref,
            "question": self.question,
        }

    def spelled_out(self) -> str:
        heading = f"Ruling {self.number}"
        if self.question:
            heading += f', in answer to "{" ".join(self.question.split())}"'
        return f"{heading}:\n{textwrap.indent(self.text, '    ')}"


def standing(ever: Sequence[Ruling]) -> list[Ruling]:
    return [each for each in ever if not each.removed]


def add(ever: Sequence[Ruling], draft: Ruling) -> tuple[list[Ruling], Ruling]:
    """All rulings, and this one among them. It replaces one from the same question."""
    text = "\n".join(inputs.clean(draft.text, "The ruling", MOST_CHARS).splitlines())
    if is_blank(text):
        raise bad_input("The ruling is empty.", "Send it on stdin, or with --file.")
    alike = [each for each in standing(ever) if each.origin == draft.origin]
    if repeated := next((each for each in alike if each.text == text), None):
        return list(ever), repeated
    number = 1 + max((each.number for each in ever), default=0)
    new = replace(draft, number=number, text=text)
    outdated = alike if draft.origin else []
    kept = [replace(e, removed=draft.at) if e in outdated else e for e in ever]
    size = sum(len(each.spelled_out()) for each in standing([*kept, new]))
    if size > MOST_CHARS_IN_ALL:
        raise BadInput(
            "too-large",
            f"The rulings would have {size:,} characters;"
            f" the limit is {MOST_CHARS_IN_ALL:,}.",
            "Move some into the project's files, and run: ticketd rule remove N",
        )
    return [*kept, new], new


def remove(
    ever: Sequence[Ruling], number: int, now: datetime
) -> tuple[list[Ruling], Ruling]:
    old = next((each for each in ever if each.number == number), None)
    if old is None:
        raise bad_input(f"There is no ruling {number}.", "Run: ticketd rule list")
    gone = replace(old, removed=old.removed or now)
    return [gone if each is old else each for each in ever], gone


def for_a_brief(rulings: Sequence[Ruling]) -> list[str]:
    if not rulings:
        return []
    lead = (
        "These are the user's standing decisions. Follow each wherever it applies, and"
        " do not ask about it again. Ask only if this order contradicts one."
    )
    return ["# Rulings", lead, *(each.spelled_out() for each in rulings)]


def news(ruling: Ruling) -> str:
    """For a worker that had its brief before the change."""
    if ruling.removed:
        lead = "The user has removed this ruling. It no longer binds you."
    else:
        lead = "The user has made a new ruling. Follow it, in the work so far too."
    return f"{lead}\n\n{ruling.spelled_out()}"
