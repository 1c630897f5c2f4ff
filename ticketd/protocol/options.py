"""A question's options, in every shape that real orders give them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from ticketd.protocol import names
from ticketd.protocol.model import Option
from ticketd.protocol.patterns import lazy
from ticketd.protocol.text import unescape
from ticketd.protocol.vocabulary import pattern

_OTHER = pattern("other")
_TAG = r"[(（]\s?(?i:建議|推薦|recommended)\s?[)）]"
_BULLET = lazy(r"(\s*)(?:[-*+]|\d{1,3}[.)])\s+(.*)")
_LEAD = lazy(
    r"(?P<bold>\*\*)?(?:[\[［【(（](?P<a>[A-Za-z]{1,2})[\]］】)）]|(?P<b>[A-Za-z])(?=\s?[.:：．、"
    r")）])|(?P<c>[A-Z])(?=[\s(（*]))"
    rf"\s?(?P<tag>{_TAG})?(?(bold)[.:：]?(?:\*\*)?)(?:[.:：．、)）])?\s*"
)
_SLOT = lazy(
    rf"[\[［【]{_OTHER}[\]］】].*|(?:\*\*)?{_OTHER}(?:\*\*)?[\s:：。._＿…-]*"
    r"(?:[(（].*[)）]|請說明|請填寫|自填|自由文字|自由填寫|(?i:(?:please )?specify|free"
    r" text))?[\s。._]{0,20}",
    re.S,
)
_BREAK = r"[/／;；,，、|｜]\s{0,3}"
_BRACKETED = r"[\[［【(（]([A-Za-z]{1,2})[\]］】)）]"
# Where an option may start, the likelier way first. Group 1 is the start, group 2 the letter.
_BRACKETED_STARTS = (rf"{_BREAK}((?:\*\*)?{_BRACKETED})", r"(\[([A-Za-z]{1,2})\])")
_BARE_STARTS = (
    rf"(?:{_BREAK}|。\s{{0,3}})(([A-Z]{{1,2}}))(?=[\s.:：．、)）(（])",
    r"\s(([A-Za-z]))(?=[.:：)）])",
)
_SLASHED_START = r"[/／] (\[([A-Z])\]) "
_SEPARATORS = " \t\n\u3000/／;；,，、|｜"


@dataclass
class _Written:
    letter: str | None
    label: str
    tagged: bool = False
    description: list[str] = field(default_factory=list)


def read(
    value: str, below: list[str]
) -> tuple[tuple[Option, ...], str | None, str | None]:
    """The options, the letter of the free-text slot, and the letter of an option tagged as recommended."""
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
    return options, other, tagged[0] if len(tagged) == 1 else None


def is_lettered(text: str, index: int) -> bool:
    """Whether text starts as the option at this index would."""
    return _one(text, "").letter == names.letter(index)


def _one(text: str, expected: str) -> _Written:
    lead = _LEAD.match(text)
    # A bare capital may be the first word of an option without a letter: "A single table", "I mean".
    if not lead or (lead["c"] and lead["c"] != expected):
        return _Written(None, text.strip())
    label = text[lead.end() :].strip()
    tagged = bool(lead["tag"] or re.search(_TAG + "$", label))
    return _Written((lead["a"] or lead["b"] or lead["c"]).upper(), label, tagged)


def _nested(lines: list[str]) -> list[_Written]:
    written: list[_Written] = []
    indent = None
    for line in filter(str.strip, lines):
        bullet = _BULLET.match(line.expandtabs(4) if line.startswith("\t") else line)
        if bullet and (indent is None or len(bullet[1]) <= indent):
            indent = len(bullet[1])
            written.append(_one(bullet[2], names.letter(len(written))))
        elif not bullet and indent is None:
            written += _inline(line.strip(), len(written))
        elif written:
            written[-1].description.append((bullet[2] if bullet else line).strip())
    return written


def _places(form: str, text: str) -> dict[str, list[int]]:
    places = defaultdict(list)
    for found in re.finditer(form, text):
        places[found[2].upper()].append(found.start(1))
    return places


def _inline(value: str, first: int = 0) -> list[_Written]:
    """Splits only where the next letter stands, as an option's own text may hold any separator."""
    if not value:
        return []
    masked = re.sub(r"`[^`]*`", lambda code: "`" * len(code[0]), value)
    expected = names.letter(first)
    bracketed = next(
        (
            each
            for each in re.finditer(_BRACKETED, masked)
            if each[1].upper() == expected
        ),
        None,
    )
    if not bracketed and _one(value, expected).letter is None:
        return [
            _Written(None, part.strip())
            for part in re.split(r"\s/\s|[／；;｜]", value)
            if part.strip()
        ]
    places = [
        _places(form, masked)
        for form in (_BRACKETED_STARTS if bracketed else _BARE_STARTS)
    ]
    starts, index = [bracketed.start() if bracketed else 0], first + 1
    slashed = _places(_SLASHED_START, masked)
    while True:
        # A letter may be skipped, but only where nothing else could be meant.
        tried = [
            *((index, each) for each in places),
            (index + 1, slashed),
            (index + 2, slashed),
        ]
        found = next(
            (
                (n, at)
                for n, each in tried
                for at in each[names.letter(n)]
                if at > starts[-1]
            ),
            None,
        )
        if found is None:
            break
        index = found[0] + 1
        starts.append(found[1])
    slots = list(
        re.compile(rf"{_BREAK}((?:\[[A-Z]\]\s?|[A-Z][.:：]\s?)?\[?{_OTHER})").finditer(
            masked, starts[-1] + 1
        )
    )
    if slots and _SLOT.fullmatch(_one(value[slots[-1].start(1) :], "").label):
        starts.append(slots[-1].start(1))
    parts = (
        value[start:end]
        for start, end in zip(starts, [*starts[1:], len(value)], strict=True)
    )
    return [
        _one(part.rstrip(_SEPARATORS), names.letter(first + index))
        for index, part in enumerate(parts)
    ]
