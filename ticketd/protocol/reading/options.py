"""A question's options, in every shape that real orders give them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct, field

from ticketd.protocol import names
from ticketd.protocol.model import Option
from ticketd.protocol.text import unescape
from ticketd.protocol.vocabulary import pattern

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
    description: list[str] = field(default_factory=list)


def read(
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
    return _one(text, "").letter == names.letter(index)


def _one(text: str, expected: str) -> _Written:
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
            written.append(_one(bullet[2], names.letter(len(written))))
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
    elif _one(value, expected).letter:
        starts = _starts(masked, _BARE_STARTS, 0, first)
    else:
        parts = map(str.strip, re.split(r"\s/\s|[／；;｜]", value))
        return [_Written(None, part) for part in parts if part]

    slots = [each.start(1) for each in _SLOT_START.finditer(masked, starts[-1] + 1)]
    if slots and _SLOT.fullmatch(_one(value[slots[-1] :], "").label):
        starts.append(slots[-1])
    written = []
    for index, (start, end) in enumerate(pairwise([*starts, len(value)]), first):
        written.append(_one(value[start:end].rstrip(_SEPARATORS), names.letter(index)))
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
