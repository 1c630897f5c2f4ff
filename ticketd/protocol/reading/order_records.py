"""The lines of the records that are about the order, and not about one question.

Events, messages and deliveries stand in a section of their own above the report, so
that text which someone appends to the file still lands where it always did. Free text
is always quoted: no heading, fence or answer line in it can become a record.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from ticketd.protocol import vocabulary
from ticketd.protocol.model import (
    By,
    Delivery,
    Event,
    Message,
    OrderRecord,
    Renewal,
    Report,
)
from ticketd.protocol.reading import quotes
from ticketd.protocol.reading.document import Document, Section
from ticketd.protocol.text import find_time, format_time
from ticketd.protocol.vocabulary import COLON, pattern, spellings, word

_KIND_OF = vocabulary.index("event", "message", "delivery", "own-report")
_LABELS = "|".join(map(pattern, ("event", "message", "delivery", "own-report")))
_RECORD = rf"(?:\*\*|__)({_LABELS})\s?(?:[#＃]|([MRN])-)(\d{{1,9}})(\.\d{{1,9}})?"
_LINE = rf"{_RECORD}(?:\*\*|__)\s?{COLON}?([^(（]*)(?:[(（]([^)）]*))?"


def lines_of(record: Event | Message | Delivery | Report, language: str) -> list[str]:
    aside = [format_time(record.at, language)] if record.at else []
    said = ""
    match record:
        case Event():
            label = f"{word('event', language)} #{record.number}"
            facts = [f"{name}={value}" for name, value in record.facts]
            said = ", ".join([f"{record.kind} {record.value}".strip(), *facts])
        case Message():
            label = f"{word('message', language)} {record.ref}"
            if record.by:
                aside.append(spellings(record.by, language)[-1])
        case Delivery():
            label = f"{word('delivery', language)} {record.ref}"
        case Report():
            label = f"{word('own-report', language)} #{record.number}"
    line = f"- **{label}**"
    if said:
        line += word(":", language) + said
    if aside:
        inside = word(";", language).join(aside)
        line += word("(", language) + inside + word(")", language)
    if isinstance(record, Delivery) or not record.text:
        return [line]
    return [line, *quotes.write_below(record.text)]


def read(document: Document) -> Iterator[OrderRecord]:
    for section in document.sections:
        if section.kind == "renew":
            yield from _renewal(document, section)
        elif section.kind in ("report", "history"):
            yield from _items(document, section)


def _items(document: Document, section: Section) -> Iterator[OrderRecord]:
    for block in section.blocks:
        lines = document.bullet(block)
        record = _record(lines) if lines else None
        # Each kind has one place, so an example elsewhere is only text.
        if record and isinstance(record, Report) == (section.kind == "report"):
            yield replace(record, line=block.start + 1)


def _record(lines: list[str]) -> OrderRecord | None:
    found = re.match(_LINE, lines[0])
    if not found:
        return None
    label, letter, digits, suffix, said, aside = found.groups("")
    number = int(digits)
    at = find_time(aside)
    text = quotes.read_below(lines) or ""
    match _KIND_OF[vocabulary.fold(label)], letter:
        case "event", "":
            return _event(number, said, text, aside)
        case "message", "M":
            return Message(number, text, _sender(aside), at)
        case "delivery", "M" | "R" | "N":
            return Delivery(number, f"{letter}-{number}{suffix}", at)
        case "own-report", "":
            return Report(number, text, at)
    return None


def _event(number: int, said: str, text: str, aside: str) -> Event:
    # No value holds a backslash, so any is a formatter's escape.
    first, *rest = said.replace("\\", "").strip().split(",")
    kind, _, value = first.partition(" ")
    pairs = (each.strip().partition("=") for each in rest)
    facts = tuple((name, fact) for name, _, fact in pairs)
    return Event(number, kind.lower(), value.strip(), facts, text, find_time(aside))


def _sender(aside: str) -> By | None:
    return next((by for by in By if re.search(pattern(by), aside)), None)


def _unquoted(lines: list[str]) -> str:
    stripped = (line.lstrip() for line in lines)
    return quotes.read([line for line in stripped if line.startswith(">")])


def _renewal(document: Document, section: Section) -> Iterator[Renewal]:
    """Only in the form that ticketd writes. A Tower's own prose stays its to edit."""
    heading = rf"(?:\*\*|__){pattern('renewed')}(?:\*\*|__)\s?{COLON}(.*[(（](.*)[)）])"
    label = rf"(?:\*\*|__){pattern('instruction')}(?:\*\*|__)\s?{COLON}\s*"
    blocks = section.blocks
    for position, block in enumerate(blocks):
        found = re.fullmatch(heading, document.lines[block.start].strip())
        if not found:
            continue
        by, at = _sender(found[2]), find_time(found[1])
        if not by or not at:
            continue
        instruction = ""
        match blocks[position + 1 : position + 3]:
            case [above, quote] if quote.kind == "quote":
                if re.fullmatch(label, document.lines[above.start]):
                    instruction = _unquoted(document.lines[quote.start : quote.end])
        yield Renewal(section.number, by, instruction, at, line=block.start + 1)
        return


def without_log(markdown: str) -> str:
    """Without the events, messages and deliveries. What a person typed there stays."""
    document = Document(markdown.encode())
    dropped: set[int] = set()
    for section in document.sections:
        if section.kind != "history":
            continue
        starts = {record.line - 1 for record in _items(document, section)}
        own = [block for block in section.blocks if block.start in starts]
        if own and own == section.blocks:
            dropped.update(range(section.heading.start, own[-1].end + 1))
        dropped.update(line for each in own for line in range(each.start, each.end))
    if not dropped:
        return markdown
    lines = enumerate(document.written)
    return "\n".join(line for number, line in lines if number not in dropped)
