"""A question's options, in every shape that real orders give them."""

import re
from dataclasses import dataclass, field

from ticketd.protocol import names
from ticketd.protocol.model import Option
from ticketd.protocol.text import unescape
from ticketd.protocol.vocabulary import pattern

_OTHER = pattern("other")
_TAG = r"[(（]\s?(?i:建議|推薦|recommended)\s?[)）]"
_BULLET = re.compile(r"(\s*)(?:[-*+]|\d{1,3}[.)])\s+(.*)")
_LEAD = re.compile(
    r"(?P<bold>\*\*)?(?:[\[［【(（](?P<a>[A-Za-z]{1,2})[\]］】)）]|(?P<b>[A-Za-z])(?=\s?[.:：．、)）])|(?P<c>[A-Z])(?=[\s(（*]))"
    rf"\s?(?P<tag>{_TAG})?(?(bold)[.:：]?(?:\*\*)?)(?:[.:：．、)）])?\s*"
)
_SLOT = re.compile(
    rf"[\[［【]{_OTHER}[\]］】].*|(?:\*\*)?{_OTHER}(?:\*\*)?[\s:：。._＿…-]*"
    r"(?:[(（].*[)）]|請說明|請填寫|自填|自由文字|自由填寫|(?i:(?:please )?specify|free text))?[\s。._]{0,20}",
    re.S,
)
_SEPARATORS = " \t\n\u3000/／;；,，、|｜"


@dataclass
class _Written:
    letter: str | None
    label: str
    tagged: bool = False
    description: list[str] = field(default_factory=list)


def read(value: str, below: list[str]) -> tuple[tuple[Option, ...], str | None, str | None]:
    """The options, the letter of the free-text slot, and the letter of an option tagged as recommended."""
    written = _inline(value) + _nested(below)
    other = None
    if written and _SLOT.fullmatch(written[-1].label):
        other = written.pop().letter
    options = tuple(
        Option(each.letter or names.letter(index), unescape(each.label), unescape("\n".join(each.description)) or None)
        for index, each in enumerate(written)
    )
    tagged = [option.letter for option, each in zip(options, written, strict=True) if each.tagged]
    return options, other, tagged[0] if len(tagged) == 1 else None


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


def _inline(value: str, first: int = 0) -> list[_Written]:
    """Splits only where the next letter stands, as an option's own text may hold any separator."""
    if not value:
        return []
    masked = re.sub(r"`[^`]*`", lambda code: "`" * len(code[0]), value)
    bracketed = re.search(rf"(?i)[\[［【(（]{names.letter(first)}[\]］】)）]", masked)
    starts = [bracketed.start() if bracketed else 0]
    if not bracketed and _one(value, names.letter(first)).letter is None:
        return [_Written(None, part.strip()) for part in re.split(r"\s/\s|[／；;｜]", value) if part.strip()]
    while True:
        letter = names.letter(first + len(starts))
        if bracketed:
            forms = [
                rf"[/／;；,，、|｜]\s{{0,3}}((?:\*\*)?[\[［【(（](?i:{letter})[\]］】)）])",
                rf"(\[(?i:{letter})\])",
            ]
        else:
            forms = [rf"[/／;；,，、|｜。]\s{{0,3}}({letter}[\s.:：．、)）(（])", rf"\s((?i:{letter})[.:：)）])"]
        found = next(filter(None, (re.compile(form).search(masked, starts[-1] + 1) for form in forms)), None)
        if not found or len(starts) > 26:
            break
        starts.append(found.start(1))
    slots = list(
        re.compile(rf"[/／;；,，、|｜]\s{{0,3}}((?:\[[A-Z]\]\s?)?\[?{_OTHER})").finditer(masked, starts[-1] + 1)
    )
    if slots and _SLOT.fullmatch(_one(value[slots[-1].start(1) :], "").label):
        starts.append(slots[-1].start(1))
    parts = (value[start:end] for start, end in zip(starts, [*starts[1:], len(value)], strict=True))
    return [_one(part.rstrip(_SEPARATORS), names.letter(first + index)) for index, part in enumerate(parts)]
