"""The orders that an order depends on, in each spelling that real orders use."""

import re
import unicodedata
from collections.abc import Iterator

from ticketd.protocol import names
from ticketd.protocol.reading.document import Document

_ENGLISH = (
    r"depends?[ _-]?on|depends|dependenc(?:y|ies)|deps|blocked[ _-]?by"
    r"|pre-?requisites?|requires"
)
_CHINESE = r"(?:前置|相依|依[賴赖])(?:工[單单]|依[賴赖]|任[務务]|[條条]件|[於于])?"
_NAME = rf"(?i:{_ENGLISH})|{_CHINESE}"
_KEY = re.compile(rf"{_NAME}|after")
# In a table the label is bold or its value is an ID, so a column's head gives nothing.
_LABEL = re.compile(
    rf"(?:^ {{0,3}}(?:[-*+>]\s+)?|\|\s*)(?:\*\*|__)?(?:{_NAME})(?:\*\*|__)?\s*"
    r"[:|](?:\*\*|__)?(?P<value>[^|]*)"
)
# Under 前置條件, Control Tower lists what to read first.
_HEADING = re.compile(rf"(?!前置[條条]件)(?:{_NAME}):?")
_ITEM = re.compile(r"(\s*)(?:[-*+]|\d+[.)])\s+(?:\[.\]\s+)?(.*)")
# Under a heading, items also say what may run beside the order, or waits for it.
_NEEDED = re.compile(
    rf"\W*(?:(?:{_NAME}|必[須须]先完成|(?i:after|needs))\W*)?"
    rf"(?=(?i:{names.ORDER_ID.pattern}))(?P<value>.*)"
)
_BESIDE = re.compile(r"[並并平]行|[無无]依[賴赖]|PARALLEL|INDEPENDENT")
_NONE = re.compile(r"\W*(?:[無无]|沒有|没有|(?:NONE|NO|NOTHING|N/A)\b)")
_WORD = re.compile(r"[A-Z0-9]+(?:[-.][A-Z0-9]+)*")
_RANGE = re.compile(r"T(\d{1,9})\s?(?:[-~–〜至到]|\.\.+)\s?T(\d{1,9})")
_OTHER_TOOLS = re.compile(r"(?:TASK-)?\d+|TASK-[\d.]+")
_LONGEST_RANGE = 100
_METADATA_LINES = 60
_LINE_CHARS = 2000


def read(document: Document, own_id: str) -> tuple[str, ...]:
    """`depends_on` holds nothing else, so any word with a digit counts there.

    Elsewhere only IDs do: such a line also names bugs, commits and packages.
    """
    found = []
    for key, value in document.header.values.items():
        if key == "depends_on":
            found += [each for each in _words(value) if re.search(r"\d", each)]
        elif _KEY.fullmatch(key):
            found += [
                each
                for each in _words(value)
                if _is_id(each) or _OTHER_TOOLS.fullmatch(each)
            ]
    for text in (*_labelled(document), *_under_headings(document)):
        found += [each for each in _words(text) if _is_id(each) and each != own_id]
    return tuple(dict.fromkeys(found))


def _is_id(word: str) -> bool:
    return names.ORDER_ID.fullmatch(names.without_suffix(word)) is not None


def _words(value: object) -> Iterator[str]:
    """Real orders add remarks: `T0012 (done)`, or `none, may run beside T0013`."""
    for entry in value if isinstance(value, list) else [value]:
        if not isinstance(entry, str):
            continue
        written = unicodedata.normalize("NFKC", entry).upper()
        written = re.sub(r"\([^()]*\)", " ", written)
        if _NONE.match(written):
            continue
        for clause in re.split(r"[,;。]", written):
            if not _BESIDE.search(clause):
                yield from _WORD.findall(_RANGE.sub(_spelled_out, clause))


def _spelled_out(found: re.Match[str]) -> str:
    first, last = int(found[1]), int(found[2])
    if not 0 < last - first <= _LONGEST_RANGE:
        return f"T{found[1]} T{found[2]}"
    width = len(found[1])
    return " ".join(f"T{number:0{width}}" for number in range(first, last + 1))


def _line(document: Document, number: int) -> str:
    return unicodedata.normalize("NFKC", document.lines[number][:_LINE_CHARS])


def _end_of_brief(document: Document) -> int:
    """In a question or a report, such a line is its author's text."""
    starts = (each.heading.start for each in document.outline if each.kind)
    return min(starts, default=len(document.lines))


def _labelled(document: Document) -> Iterator[str]:
    start = document.header.end
    end = min(start + _METADATA_LINES, _end_of_brief(document))
    for number in range(start, end):
        line = _line(document, number)
        found = (":" in line or "|" in line) and _LABEL.search(line)  # It is slow.
        if not found or not document.shows(number):
            continue
        if found["value"].strip():
            yield found["value"]
        else:
            is_item = _ITEM.match(document.lines[number]) is not None
            yield from _items(document, number + 1, nested=is_item)


def _under_headings(document: Document) -> Iterator[str]:
    for section in document.outline:
        heading = section.heading
        if not _HEADING.fullmatch(heading.text) or not document.shows(heading.start):
            continue
        if heading.start < _end_of_brief(document):
            items = _items(document, heading.end, nested=False)
            yield from (each["value"] for each in map(_NEEDED.match, items) if each)


def _items(document: Document, start: int, nested: bool) -> Iterator[str]:
    """A list's items or, if there is no list, one line."""
    listed = False
    for number in range(start, min(start + _LONGEST_RANGE, len(document.lines))):
        line = _line(document, number)
        if not line.strip():
            continue
        item = _ITEM.match(line)
        if item and (item[1] or not nested):
            listed = True
            yield item[2]
            continue
        if not (listed or nested or line.startswith("#")):
            yield line
        return
