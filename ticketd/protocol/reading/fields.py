"""Reads the fields under a question's or a chain's heading, options included."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol import names, vocabulary
from ticketd.protocol.model import Asked, Chain, Item, Kind, Option, Verdict
from ticketd.protocol.reading import quotes
from ticketd.protocol.text import find_time, unescape
from ticketd.protocol.vocabulary import COLON, pattern

_OTHER = pattern("other")
_TAG = r"[(（]\s?(?i:建議|推薦|recommended)\s?[)）]"
_BULLET = re.compile(r"(\s*)(?:[-*+]|\d{1,3}[.)])\s+(.*)")
_LEAD = re.compile(
    r"(?P<bold>\*\*)?"
    r"(?:[\[［【(（](?P<bracketed>[A-Za-z]{1,2})[\]］】)）]"
    r"|(?P<dotted>[A-Za-z])(?=\s?[.:：．、)）])"
    r"|(?P<bare>[A-Z])(?=[\s(（*]))"
    rf"\s?(?P<tag>{_TAG})?(?(bold)[.:：]?(?:\*\*)?)(?:[.:：．、)）])?\s*"
)
_INVITATION = r"請說明|請填寫|自填|自由文字|自由填寫|(?i:(?:please )?specify|free text)"
_SLOT = re.compile(
    rf"[\[［【]{_OTHER}[\]］】].*|(?:\*\*)?{_OTHER}(?:\*\*)?[\s:：。._＿…-]*"
    rf"(?:[(（].*[)）]|{_INVITATION})?[\s。._]{{0,20}}",
    re.S,
)
_BREAK = r"[/／;；,，、|｜]\s{0,3}"
_BRACKETED = r"[\[［【(（]([A-Za-z]{1,2})[\]］】)）]"
# Where an option may start, the likelier way first. Group 2 is its letter.
_BRACKETED_STARTS = (rf"{_BREAK}((?:\*\*)?{_BRACKETED})", r"(\[([A-Za-z]{1,2})\])")
_BARE_STARTS = (
    rf"(?:{_BREAK}|。\s{{0,3}})(([A-Z]{{1,2}}))(?=[\s.:：．、)）(（])",
    r"\s(([A-Za-z]))(?=[.:：)）])",
)
_SLASHED_START = r"[/／] (\[([A-Z])\]) "
_SLOT_START = re.compile(rf"{_BREAK}((?:\[[A-Z]\]\s?|[A-Z][.:：]\s?)?\[?{_OTHER})")
_SEPARATORS = " \t\n\u3000/／;；,，、|｜"


class _Written(Struct):
    letter: str | None
    label: str
    tagged: bool = False
    description: list[str] = []


def read_options(
    value: str, below: list[str]
) -> tuple[tuple[Option, ...], str | None, str | None]:
    """The options, the free-text slot's letter, and the letter tagged recommended."""
    written = _inline(value) + _nested(below)
    other = None
    if written and _SLOT.fullmatch(written[-1].label):
        other = written.pop().letter
    options = tuple(
        Option(
            each.letter or names.letter(index),
            unescape(each.label),
            unescape("\n".join(each.description)) or None,
        )
        for index, each in enumerate(written)
    )
    tagged = [
        option.letter
        for option, each in zip(options, written, strict=True)
        if each.tagged
    ]
    if len(tagged) == 1:
        return options, other, tagged[0]
    return options, other, None


def is_lettered(text: str, index: int) -> bool:
    """Whether text starts as the option at this index would."""
    return _one_option(text, "").letter == names.letter(index)


def _one_option(text: str, expected: str) -> _Written:
    lead = _LEAD.match(text)
    # A bare capital may be the first word of an option: "A single table", "I mean".
    if not lead or (lead["bare"] and lead["bare"] != expected):
        return _Written(None, text.strip())
    label = text[lead.end() :].strip()
    tagged = bool(lead["tag"] or re.search(_TAG + "$", label))
    letter = lead["bracketed"] or lead["dotted"] or lead["bare"]
    return _Written(letter.upper(), label, tagged)


def _nested(lines: list[str]) -> list[_Written]:
    written: list[_Written] = []
    indent = None
    for line in filter(str.strip, lines):
        if line.startswith("\t"):
            spaced = line.expandtabs(4)
        else:
            spaced = line
        bullet = _BULLET.match(spaced)
        if bullet and (indent is None or len(bullet[1]) <= indent):
            indent = len(bullet[1])
            written.append(_one_option(bullet[2], names.letter(len(written))))
        elif not bullet and indent is None:
            written += _inline(line.strip(), len(written))
        elif written:
            text = bullet[2] if bullet else line
            written[-1].description.append(text.strip())
    return written


def _places(form: str, text: str) -> dict[str, list[int]]:
    places = defaultdict(list)
    for found in re.finditer(form, text):
        places[found[2].upper()].append(found.start(1))
    return places


def _inline(value: str, first: int = 0) -> list[_Written]:
    """Splits only where the next letter stands: a label may hold any separator."""
    if not value:
        return []
    masked = re.sub(r"`[^`]*`", lambda code: "`" * len(code[0]), value)
    expected = names.letter(first)
    if bracketed := _places(f"({_BRACKETED})", masked)[expected]:
        starts = _starts(masked, _BRACKETED_STARTS, bracketed[0], first)
    elif _one_option(value, expected).letter:
        starts = _starts(masked, _BARE_STARTS, 0, first)
    else:
        parts = map(str.strip, re.split(r"\s/\s|[／；;｜]", value))
        return [_Written(None, part) for part in parts if part]

    slots = [each.start(1) for each in _SLOT_START.finditer(masked, starts[-1] + 1)]
    if slots and _SLOT.fullmatch(_one_option(value[slots[-1] :], "").label):
        starts.append(slots[-1])
    written = []
    for index, (start, end) in enumerate(pairwise([*starts, len(value)]), first):
        written.append(
            _one_option(value[start:end].rstrip(_SEPARATORS), names.letter(index))
        )
    return written


def _starts(text: str, forms: Sequence[str], start: int, index: int) -> list[int]:
    """Where each option starts, given that the one with this index does at `start`."""
    places = [_places(form, text) for form in forms]
    slashed = _places(_SLASHED_START, text)
    starts = [start]
    while True:
        tried = [(index + 1, each) for each in places]
        # Up to two letters may be skipped, but only where nothing else could be meant.
        tried += [(index + 2, slashed), (index + 3, slashed)]
        for candidate, by_letter in tried:
            later = [at for at in by_letter[names.letter(candidate)] if at > starts[-1]]
            if later:
                index = candidate
                starts.append(later[0])
                break
        else:
            return starts


PLAIN = ("impact", "key", "step", "round", "branch", "name", "header", "placeholder")
_NAMES = vocabulary.index(
    *PLAIN,
    *("asked_at", "deadline", "options", "multi", "recommended", "why", "blocking"),
    *("detail", "kind", "about", "max_length", "channel"),
    *("topic", "needs", "conflicts"),
)
_BOLD_LABEL = rf"\*\*([^*:：]{{1,80}})(?:\*\*\s?{COLON}|{COLON}\*\*)"
_LABEL = re.compile(rf"(?:{_BOLD_LABEL}|([^*:：]{{1,40}}){COLON})\s*")
_PICK = re.compile(
    r"(?:選項?|採用?|(?i:option))?\s?(?:\*\*)?"
    r"(?:[\[［【(（](?P<bracketed>[A-Za-z]{1,2})[\]］】)）]"
    r"|(?P<bare>[A-Z]{1,2}|[a-z](?![\w\s]))(?![A-Za-z0-9'’/-]))(?:\*\*)?"
)
# After a bare A, such a word shows it to be an article: `A smaller batch`.
_NOUN = re.compile(r"\s(?!because|since|as\s|is\s)[a-z]")
_BECAUSE = re.compile(
    rf"[\s,，。.:：;；—–]*(?:{pattern('because')} ?|(?:理由|原因){COLON})?"
)
# Not `是否`, and not the template's `yes / no`.
_YES_OR_NO = re.compile(
    rf"\**(?:({pattern('yes')})|{pattern('no')}|不阻[塞擋])"
    r"(?![A-Za-z否]|[)）\s]*[/／])"
)


class Field(Struct, frozen=True):
    name: str | None  # None for a label that the protocol does not know.
    label: str
    value: str
    below: list[str]
    written: str = ""  # The whole first line.

    @property
    def text(self) -> str:
        if not self.value and all(line.startswith(">") for line in self.below):
            return quotes.read(self.below)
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
    """Options that are not indented are items of their own after `Options:`."""
    at = next((n for n, field in enumerate(fields) if field.name == "options"), None)
    if at is None or fields[at].value or fields[at].below:
        return fields
    end = at + 1
    while end < len(fields) and is_lettered(fields[end].written, end - at - 1):
        end += 1
    below = []
    for field in fields[at + 1 : end]:
        below.append(f"- {field.written}")
        below += [f"  {line}" for line in field.below]
    return [*fields[:at], replace(fields[at], below=below), *fields[end:]]


def read_question(number: int, text: str, fields: list[Field], line: int) -> Asked:
    fields = _with_options_nested(fields)
    known = {field.name: field for field in reversed(fields) if field.name}
    texts = {name: field.text for name, field in known.items() if field.text}
    listed = known.get("options", Field("options", "", "", []))
    choices, other, tagged = read_options(listed.value, listed.below)
    letters = {option.letter for option in choices}
    recommended, why = _recommendation(known.get("recommended"), letters)
    kind = texts.get("kind", "").lower()
    plain: dict[str, Any] = {name: texts.get(name) for name in PLAIN}
    return Asked(
        number,
        unescape(text),
        options=choices,
        other=other,
        recommended=recommended or tagged,
        why=texts.get("why") or why,
        detail=_detail(fields),
        blocking=_yes_or_no(texts.get("blocking", "")),
        multi=bool(_yes_or_no(texts.get("multi", ""))),
        kind=next((each for each in Kind if kind.startswith(each)), None),
        asked_at=find_time(texts.get("asked_at", "")),
        deadline=find_time(texts.get("deadline", "")),
        about=keys(texts.get("about", "")),
        max_length=_number(texts.get("max_length", "")),
        line=line,
        **plain,
    )


def _detail(fields: list[Field]) -> str | None:
    """Text under a label of the worker's own is detail too: the decider must see it."""
    parts = []
    for field in fields:
        if not field.text or field.name not in (None, "detail"):
            continue
        if field.name is None and field.label:
            parts.append(f"{field.label}: {field.text}")
        else:
            parts.append(field.text)
    return "\n\n".join(parts) or None


def _recommendation(
    field: Field | None, letters: set[str]
) -> tuple[str | None, str | None]:
    """The recommended letter, and the reason."""
    if field is None:
        return None, None
    found = _PICK.match(field.value)
    if not found:
        return None, field.text or None
    letter = (found["bracketed"] or found["bare"]).upper()
    rest = field.value[found.end() :]
    if letter not in letters or (found["bare"] and _NOUN.match(rest)):
        return None, field.text or None
    reason = _BECAUSE.sub("", "\n".join([rest, *field.below]), count=1)
    return letter, unescape(reason.strip()) or None


def _yes_or_no(value: str) -> bool | None:
    found = _YES_OR_NO.match(value)
    return bool(found[1]) if found else None


def _number(value: str) -> int | None:
    if not re.fullmatch(r"\d{1,9}", value):
        return None
    return int(value)


def keys(text: str) -> tuple[str, ...]:
    return tuple(key for key in re.split(r"[\s,，、]+", text) if key)


def read_chain(number: int, text: str, fields: list[Field], line: int) -> Chain:
    topic = next((field.text for field in fields if field.name == "topic"), "")
    items = []
    for field in fields:
        if found := re.fullmatch(rf"{pattern('item')}\s+(\S+)", field.label):
            items.append(_item(found[1], field))
    return Chain(number, unescape(text), topic, tuple(items), line=line)


def _item(key: str, field: Field) -> Item:
    texts = {}
    for line in map(str.lstrip, field.below):
        if line.startswith("- "):
            part = read_field([line.removeprefix("- ")])
            texts[part.name] = part.text
    verdict = texts.get("recommended", "").lower()
    return Item(
        key=key,
        label=unescape(field.value),
        detail=texts.get("detail"),
        recommended=next((each for each in Verdict if each == verdict), None),
        why=texts.get("why"),
        needs=keys(texts.get("needs", "")),
        conflicts=keys(texts.get("conflicts", "")),
    )
