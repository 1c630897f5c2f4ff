"""Reads the fields under a question's or a chain's heading."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ticketd.protocol import options, vocabulary
from ticketd.protocol.model import Asked, Chain, Item, Kind, Verdict
from ticketd.protocol.patterns import lazy
from ticketd.protocol.text import find_time, unescape
from ticketd.protocol.vocabulary import COLON, pattern

PLAIN = ("impact", "key", "step", "round", "branch", "name", "header", "placeholder")
_NAMES = vocabulary.index(
    *PLAIN,
    *(
        "asked_at",
        "deadline",
        "options",
        "multi",
        "recommended",
        "why",
        "blocking",
        "detail",
        "kind",
    ),
    *("about", "max_length", "channel", "topic", "needs", "conflicts"),
)
_LABEL = lazy(
    rf"(?:\*\*([^*:：]{{1,80}})(?:\*\*\s?{COLON}|{COLON}\*\*)|([^*:：]{{1,40}}){COLON})\s*"
)
_PICK = lazy(
    r"(?:選項?|採用?|(?i:option))?\s?(?:\*\*)?"
    r"(?:[\[［【(（]([A-Za-z]{1,2})[\]］】)）]|([A-Z]{1,2}|[a-z](?![\w\s]))(?![A-Za-z0-9'’/-]))(?:\*\*)?"
)
_BECAUSE = lazy(rf"[\s,，。.:：;；—–]*(?:{pattern('because')} ?|(?:理由|原因){COLON})?")


@dataclass(frozen=True)
class Field:
    name: str | None  # None for a label that the protocol does not know.
    label: str
    value: str
    below: list[str]
    written: str = ""  # The whole first line.

    @property
    def text(self) -> str:
        if (
            not self.value
            and self.below
            and all(line.startswith(">") for line in self.below)
        ):
            return unescape("\n".join(re.sub("^> ?", "", line) for line in self.below))
        return unescape("\n".join([self.value, *self.below]).strip())


def read_field(lines: list[str]) -> Field:
    found = _LABEL.match(lines[0])
    if not found:
        return Field(None, "", lines[0].strip(), lines[1:], lines[0])
    label = (found[1] or found[2]).strip()
    return Field(
        _NAMES.get(vocabulary.fold(label)),
        label,
        lines[0][found.end() :].strip(),
        lines[1:],
        lines[0],
    )


def is_marker(field: Field) -> bool:
    return field.name == "channel" and bool(
        re.fullmatch(rf"{pattern('file')}[。.]?", field.value)
    )


def _with_options_nested(fields: list[Field]) -> list[Field]:
    """Options that were not indented are items of their own after an empty `Options:`."""
    at = next((n for n, field in enumerate(fields) if field.name == "options"), None)
    if at is None or fields[at].value or fields[at].below:
        return fields
    end = at + 1
    while end < len(fields) and options.is_lettered(fields[end].written, end - at - 1):
        end += 1
    below = [
        line
        for field in fields[at + 1 : end]
        for line in (f"- {field.written}", *(f"  {each}" for each in field.below))
    ]
    return [*fields[:at], replace(fields[at], below=below), *fields[end:]]


def read_question(number: int, text: str, fields: list[Field], line: int) -> Asked:
    fields = _with_options_nested(fields)
    known = {field.name: field for field in reversed(fields) if field.name}
    texts = {name: field.text for name, field in known.items() if field.text}
    listed = known.get("options")
    choices, other, tagged = (
        options.read(listed.value, listed.below) if listed else ((), None, None)
    )
    recommended, why = _recommendation(
        known.get("recommended"), {option.letter for option in choices}
    )
    # Background under labels of the worker's own is part of the question: whoever answers must see it.
    detail = [
        (
            f"{field.label}: {field.text}"
            if field.label and field.name is None
            else field.text
        )
        for field in fields
        if field.name in (None, "detail") and field.text
    ]
    kind = texts.get("kind", "").lower()
    plain: dict[str, Any] = {name: texts.get(name) for name in PLAIN}
    return Asked(
        number,
        unescape(text),
        options=choices,
        other=other,
        recommended=recommended or tagged,
        why=texts.get("why") or why,
        detail="\n\n".join(detail) or None,
        blocking=_yes_or_no(texts.get("blocking", "")),
        multi=bool(_yes_or_no(texts.get("multi", ""))),
        kind=next((each for each in Kind if kind.startswith(each)), None),
        asked_at=find_time(texts.get("asked_at", "")),
        deadline=find_time(texts.get("deadline", "")),
        about=keys(texts.get("about", "")),
        max_length=(
            int(texts["max_length"])
            if re.fullmatch(r"\d{1,9}", texts.get("max_length", ""))
            else None
        ),
        line=line,
        **plain,
    )


def _recommendation(
    field: Field | None, letters: set[str]
) -> tuple[str | None, str | None]:
    if field is None:
        return None, None
    found = _PICK.match(field.value)
    letter = (found[1] or found[2]).upper() if found else None
    article = (
        found
        and found[2]
        and re.match(r" (?!because|since|as |is )[a-z]", field.value[found.end() :])
    )
    if not found or article or letter not in letters:
        return None, field.text or None
    rest = "\n".join([field.value[found.end() :], *field.below])
    return letter, unescape(_BECAUSE.sub("", rest, count=1).strip()) or None


def _yes_or_no(value: str) -> bool | None:
    found = re.match(
        rf"\**(?:({pattern('yes')})|{pattern('no')}|不阻[塞擋])(?![A-Za-z否]|[)）\s]*[/／])",
        value,
    )
    return bool(found[1]) if found else None


def keys(text: str) -> tuple[str, ...]:
    return tuple(key for key in re.split(r"[\s,，、]+", text) if key)


def read_chain(number: int, text: str, fields: list[Field], line: int) -> Chain:
    topic = next((field.text for field in fields if field.name == "topic"), "")
    items = []
    for field in fields:
        if found := re.fullmatch(rf"{pattern('item')}\s+(\S+)", field.label):
            parts = (
                read_field([each.lstrip()[2:]])
                for each in field.below
                if each.lstrip().startswith("- ")
            )
            texts = {part.name: part.text for part in parts}
            verdict = texts.get("recommended", "").lower()
            items.append(
                Item(
                    found[1],
                    unescape(field.value),
                    texts.get("detail"),
                    next((each for each in Verdict if each == verdict), None),
                    texts.get("why"),
                    keys(texts.get("needs", "")),
                    keys(texts.get("conflicts", "")),
                )
            )
    return Chain(number, unescape(text), topic, tuple(items), line=line)
