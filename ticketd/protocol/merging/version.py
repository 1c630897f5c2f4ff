"""One text of an order, and which of its blocks hold each of its records."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct

from ticketd.errors import Unreadable
from ticketd.protocol import text
from ticketd.protocol.model import Order, OrderRecord, Record, Renewal
from ticketd.protocol.reading import answers, read
from ticketd.protocol.reading.blocks import Block
from ticketd.protocol.reading.document import Document, Section

_REASON = r"\[\d\d:\d\d\] BLOCKED[:：]"


class Reason(OrderRecord, frozen=True):
    """The log's line on why the order was BLOCKED. Only people read it."""

    text: str


class Addendum(OrderRecord, frozen=True):
    """What a Tower wrote into a Renew section by hand. It stays the Tower's to edit."""


class Passage(Struct, frozen=True):
    """A record where it stands. A question's blocks are its heading and its fields."""

    record: Record
    section: Section
    blocks: list[Block]
    prose: list[Block]  # Under a question's heading, but no part of the record.

    @property
    def is_entry(self) -> bool:
        return self.blocks[0].level == 4


class Version(Struct, frozen=True, dict=True):
    data: bytes
    name: str
    language: str  # For an order that shows none of its own.

    @cached_property
    def document(self) -> Document:
        try:
            return Document(self.data)
        except Unreadable as error:
            raise error.within(self.name) from None

    @cached_property
    def order(self) -> Order:
        document = self.document
        try:
            return read.order_of(document, self.name, self.language)
        except Unreadable as error:
            raise error.within(self.name) from None

    @cached_property
    def passages(self) -> list[Passage]:
        if not self.order.records and not self.order.renews:
            return []
        starts = {record.line - 1: record for record in self.order.records}
        found: list[Passage] = []
        for section in self.document.sections:
            if section.kind:
                found += self._passages(section, starts)
        return found

    def lines(self, block: Block) -> tuple[str, ...]:
        return tuple(self.document.written[block.start : block.end])

    def lines_with_ends(self, block: Block) -> list[str]:
        return self._with_ends[block.start : block.end]

    @cached_property
    def _with_ends(self) -> list[str]:
        return text.split_lines(self.document.text)

    def lines_of(self, blocks: Sequence[Block]) -> list[str]:
        """The blocks' lines, with a blank line wherever something stood between."""
        lines: list[str] = []
        end = blocks[0].start
        for block in blocks:
            if block.start > end:
                lines.append("")
            lines += self.lines(block)
            end = block.end
        return lines

    def with_data(self, data: bytes) -> "Version":
        return of(data, self.name, self.language)

    def with_blocks(self, changes: Mapping[Block, Sequence[str]]) -> "Version":
        """With other lines in place of these blocks. One without an end gets one."""
        if not changes:
            return self
        lines = list(self._with_ends)
        eol = text.line_end(lines)
        for block in sorted(changes, key=lambda block: block.start, reverse=True):
            lines[block.start : block.end] = [
                _ended(line, eol) for line in changes[block]
            ]
        return self.with_data((self.document.bom + "".join(lines)).encode())

    def _passages(
        self, section: Section, starts: dict[int, Record]
    ) -> Iterator[Passage]:
        entry: Passage | None = None
        taken = 0
        loose = []
        for position, block in enumerate(section.blocks):
            record = starts.get(block.start) or self._reason(section, block)
            if position < taken:
                continue
            if block.level == 4:
                entry = None
            if record:
                # An instruction is two more blocks: its label and its quote.
                instructs = isinstance(record, Renewal) and record.instruction
                taken = position + (3 if instructs else 1)
                passage = Passage(record, section, section.blocks[position:taken], [])
                if passage.is_entry:
                    entry = passage
                yield passage
            elif entry and self._is_field(block):
                entry.blocks.append(block)
            elif block.kind == "rule":
                continue
            elif entry:
                entry.prose.append(block)
            else:
                loose.append(block)
        if section.kind == "renew" and loose:
            yield Passage(Addendum(section.number), section, loose, [])

    def _is_field(self, block: Block) -> bool:
        lines = self.document.bullet(block)
        return lines is not None and not answers.RECORD.match(lines[0])

    def _reason(self, section: Section, block: Block) -> Reason | None:
        lines = self.document.bullet(block) if section.kind == "log" else None
        if lines and re.match(_REASON, lines[0]):
            return Reason(0, lines[0], line=block.start + 1)
        return None


def _ended(line: str, eol: str) -> str:
    return line if line.endswith(("\n", "\r")) else line + eol


@lru_cache(maxsize=32)
def of(data: bytes, name: str, language: str) -> Version:
    """A read looks at the same few texts several times, and parses each only once."""
    return Version(data, name, language)
