"""From an order's bytes to the order."""

import re
from collections.abc import Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.errors import Unreadable
from ticketd.protocol import effective
from ticketd.protocol.model import (
    SYNONYMS,
    Answered,
    Asked,
    Marker,
    Order,
    Record,
    standard_status,
)
from ticketd.protocol.reading import (
    answers,
    fields,
    metadata,
    order_records,
    prerequisites,
    quotes,
)
from ticketd.protocol.reading.blocks import Block
from ticketd.protocol.reading.document import Document, Section
from ticketd.protocol.reading.placeholders import is_placeholder
from ticketd.protocol.vocabulary import EN, REF, pattern

QUESTION = re.compile(
    rf"(?:\*\*)?{REF}(?:\*\*)?\s*(?:[:：]|[.—–-]+(?!\S)|(?=[(（])|(?<=\s)|$)\s*"
)
_ANY_HEADING = rf"####\s+(?:\*\*|__)?{REF}"
_CHAIN = re.compile(rf"{pattern('chain')}\s?D(\d{{1,9}})\s*[:：]\s*")
_MAY_HAVE_RECORDS = re.compile(
    r"[QqＱ][-‐‑–－]?\d|(?i:renew)\s*[#＃\d]|D\d+\s*[:：]|[#＃]\d|M-\d"
)
# A line that ends in `(time; decider)` is complete, whatever is typed below it.
_SIGNED = re.compile(r"\d\s?[;；][^;；()（）]{1,30}(?:[;；][^;；()（）]{1,30})?[)）]$")
_NESTED = re.compile(r"\s*(?:$|[-*+]\s|[>#<]|```|~~~)")


class Subsection(Struct):
    """A `####` heading in the questions section and the blocks under it."""

    heading: Block
    blocks: list[Block] = field(default_factory=list)

    @property
    def title(self) -> str:
        """The heading's words after the number."""
        text = self.heading.text
        found = QUESTION.match(text)
        words = text[found.end() :] if found else text
        if found and found[0].count("**") == 1:
            return words.removesuffix("**")
        return words

    @property
    def number(self) -> int | None:
        """The question's number. None for other headings and a template's dummy."""
        found = QUESTION.match(self.heading.text)
        if not found or (self.title and is_placeholder(self.title)):
            return None
        return int(found[1])


def read(data: bytes, name: str, language: str = EN) -> Order:
    """`language` is for an order that shows none. Errors name the file and line."""
    try:
        return order_of(Document(data), name, language)
    except Unreadable as error:
        raise error.within(name) from None


def _worth_parsing(document: Document) -> bool:
    """Records stand only under the protocol's own headings."""
    for section in document.outline:
        if section.kind:
            below = "\n".join(document.lines[section.heading.start :])
            return _MAY_HAVE_RECORDS.search(below) is not None
    return False


def order_of(
    document: Document, name: str, language: str = EN, with_records: bool = True
) -> Order:
    header = document.header
    parsed = with_records and _worth_parsing(document)
    records = _records(document) if parsed else ()
    status = stated_status(document)
    count = _stated(document, "renew_count") or ""
    renews = document.sections_of("renew") if parsed else []
    order_id = metadata.order_id(document, name)
    return Order(
        id=order_id,
        title=header.text("title") or metadata.title(document),
        status=standard_status(status),
        synonym=status if status in SYNONYMS else None,
        language=metadata.language(document) or language,
        flagged=(header.text("tower_question") or "").lower() == "open",
        renew_count=int(count) if re.fullmatch(r"\d{1,9}", count) else 0,
        timeout=header.text("worker_question_timeout"),
        agent=header.text("agent"),
        proposed_by=header.text("proposed_by"),
        closes=header.text("closes"),
        research=(header.text("type") or "").lower() == "research",
        affects_files=_paths(header.values.get("affects_files")),
        questions=effective.questions(records),
        records=records,
        depends_on=prerequisites.read(document, order_id),
        renews=tuple(section.number for section in renews),
    )


def stated_status(document: Document) -> str | None:
    status = _stated(document, "status")
    return status and metadata.normal_status(status)


def _paths(value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        return ()
    return tuple(each for each in value if isinstance(each, str))


def _stated(document: Document, key: str) -> str | None:
    if value := document.header.text(key):
        return value
    mention = metadata.find(document, key)
    return mention.value if mention else None


def entries(document: Document) -> list[Subsection]:
    found: list[Subsection] = []
    for section in document.sections_of("questions"):
        current = None
        for block in section.blocks:
            if block.level == 4:
                current = Subsection(block)
                found.append(current)
            elif current:
                current.blocks.append(block)
    return found


def heading_numbers(data: bytes) -> set[int]:
    """The number of whatever looks like a question's heading. It parses nothing."""
    return set(map(int, re.findall(_ANY_HEADING, data.decode(errors="replace"))))


def hidden_numbers(document: Document) -> list[tuple[int, int]]:
    """(line, number) of each question that an unclosed fence or comment hides."""
    block = document.unclosed
    if block is None:
        return []
    found = []
    for line in range(block.start, block.end):
        if document.lines[line].startswith("#### "):
            words = document.lines[line].removeprefix("#### ").strip()
            number = Subsection(Block("heading", line, line + 1, 4, words)).number
            if number is not None:
                found.append((line + 1, number))
    return found


def _records(document: Document) -> tuple[Record, ...]:
    records = [
        record
        for entry in entries(document)
        for record in _entry_records(document, entry)
    ]
    asked = effective.only(Asked, records)
    questions = {each.number: each for each in reversed(asked)}
    starts = {each.line: each.number for each in asked}
    for section in document.sections:
        if section.kind in ("questions", "renew", "log"):
            records += _line_records(document, section, questions, starts)
    records += order_records.read(document)
    return tuple(sorted(records, key=lambda record: record.line))


def _entry_records(document: Document, entry: Subsection) -> Iterator[Record]:
    number, title, line = entry.number, entry.title, entry.heading.start + 1
    read_fields = []
    for block in entry.blocks:
        lines = document.bullet(block)
        if lines and not answers.RECORD.match(lines[0]):
            read_fields.append(fields.read_field(lines))
            if number is not None and fields.is_marker(read_fields[-1]):
                yield Marker(number, line=block.start + 1)
    if number is not None:
        yield fields.read_question(number, title, read_fields, line)
    elif chain := _CHAIN.match(entry.heading.text):
        yield fields.read_chain(int(chain[1]), title[chain.end() :], read_fields, line)


def _line_records(
    document: Document,
    section: Section,
    questions: dict[int, Asked],
    starts: dict[int, int],
) -> Iterator[Record]:
    above = 0
    for block in section.blocks:
        above = starts.get(block.start + 1, above)
        lines = document.bullet(block)
        if not lines:
            continue
        written = own_text(lines)
        quote = quotes.read_below(lines)
        record: Record | None
        if section.sanctioned:
            # A section that calls itself Renew #0 is still a Renew.
            renew = max(section.number, 1) if section.kind == "renew" else 0
            record = answers.read_record(written, questions, renew, quote)
        else:
            record = answers.read_receipt(written, questions, quote)
        if isinstance(record, Answered):
            record = replace(record, after=above)
        if record:
            yield replace(record, line=block.start + 1)


def own_text(lines: list[str]) -> str:
    """An item's first line and the lines that it wraps onto, without nested blocks."""
    own = [lines[0].strip()]
    if _SIGNED.search(own[0]):
        return own[0]
    for line in lines[1:]:
        if _NESTED.match(line):
            break
        own.append(line.strip())
    return "\n".join(own)
