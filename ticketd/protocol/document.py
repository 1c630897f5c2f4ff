"""An order's text, divided into frontmatter, blocks and the sections that the protocol knows."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from ticketd.errors import Unreadable
from ticketd.protocol import blocks, header, limits, text
from ticketd.protocol.blocks import Block
from ticketd.protocol.patterns import lazy
from ticketd.protocol.vocabulary import EN, ZH, pattern

_DECORATION = r"[^\w<\[(（]{0,4}"  # An emoji before the words.
REPORT = lazy(
    rf"{_DECORATION}(?:{pattern('report', ZH)}|{pattern('report', EN)}\s?(?:$|[(（:：—-]))"
)
_HEADING = lazy(r" {0,3}(#{1,3})(?:[ \t]|$)")
_HIDING = lazy(r" {0,3}(?:```|~~~|<)")
_SECTIONS = (
    ("report", 2, REPORT),
    (
        "renew",
        2,
        lazy(
            rf"{pattern('renew')}\s*[(（]\s*(?i:renew)\s*+[#＃]?\s*(\d{{1,9}})\s*[)）]"
        ),
    ),
    ("questions", 3, lazy(pattern("questions"))),
    ("log", 3, lazy(_DECORATION + pattern("log"))),
)


@dataclass
class Section:
    """From a `#`, `##` or `###` heading to the next. `kind` is report, renew, questions, log or empty."""

    kind: str
    heading: Block
    number: int = 0  # A Renew's.
    blocks: list[Block] = field(default_factory=list)

    @property
    def sanctioned(self) -> bool:
        return self.kind in ("questions", "renew")


class Document:
    """Parses Markdown only when asked for it: most orders have no question, and need none of it."""

    def __init__(self, data: bytes) -> None:
        if len(data) > limits.ORDER_BYTES:
            raise Unreadable(
                "limit",
                1,
                f"The order is larger than {limits.ORDER_BYTES >> 20} MiB, the limit.",
            )
        whole = text.decode(data)
        if "\0" in whole[:4]:
            raise Unreadable(
                "encoding", 1, "The text is not UTF-8.", "Save it as UTF-8."
            )
        self.bom = text.BOM if whole.startswith(text.BOM) else ""
        self.text = whole[len(self.bom) :]
        self.lines = self.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if not self.lines[-1]:
            self.lines.pop()
        if len(self.lines) > limits.ORDER_LINES:
            raise Unreadable(
                "limit",
                1,
                f"The order has more than {limits.ORDER_LINES:,} lines, the limit.",
            )
        self.header = header.parse(self.lines)
        if blocks.may_nest_too_deep(self.text):
            _ = self.blocks

    @cached_property
    def blocks(self) -> list[Block]:
        return blocks.parse(self.lines, self.header.end)

    @cached_property
    def sections(self) -> list[Section]:
        sections: list[Section] = []
        for block in self.blocks:
            if block.kind == "heading" and block.level <= 3:
                sections.append(_section(block))
            elif sections:
                sections[-1].blocks.append(block)
        return sections

    @cached_property
    def outline(self) -> list[Section]:
        """Every line that looks like a section's heading, found without parsing. Some may be in code."""
        found = []
        for number in range(self.header.end, len(self.lines)):
            line = self.lines[number]
            if "#" in line[:4] and (marks := _HEADING.match(line)):
                words = line[marks.end() :].strip()
                unclosed = words.rstrip("#")
                words = words if unclosed[-1:].strip(" \t") else unclosed.strip()
                found.append(
                    _section(Block("heading", number, number + 1, len(marks[1]), words))
                )
        return found

    def shows(self, line: int) -> bool:
        """Whether a line is text at the top level. At column 0, only a fence or HTML above it could hide it."""
        plain = line < self._first_doubt and self.lines[line][:1] not in " \t>"
        return plain or line in self._shown

    @cached_property
    def _first_doubt(self) -> int:
        body = range(self.header.end, len(self.lines))
        return next(
            (number for number in body if _HIDING.match(self.lines[number])),
            len(self.lines),
        )

    @cached_property
    def _shown(self) -> set[int]:
        paragraphs = (
            line
            for each in self.blocks
            if each.kind == "paragraph"
            for line in range(each.start, each.end)
        )
        return {
            *paragraphs,
            *(each.start for each in self.blocks if each.kind in ("heading", "item")),
        }

    def sections_of(self, kind: str) -> list[Section]:
        return [section for section in self.sections if section.kind == kind]

    @property
    def unclosed(self) -> Block | None:
        """The fence or comment that hides the rest of the file."""
        return self.blocks[-1] if self.blocks and self.blocks[-1].closer else None

    def bullet(self, block: Block) -> list[str] | None:
        """The lines of a `- ` item at column 0, without the bullet and its indent. None for other blocks."""
        first = self.lines[block.start]
        if block.kind != "item" or not re.match(r"-(?: {1,4}|\t)\S", first):
            return None
        rest = (
            re.sub(r"^(?:\t| {1,2})", "", line)
            for line in self.lines[block.start + 1 : block.end]
        )
        return [first[1:].lstrip(), *rest]


def _section(heading: Block) -> Section:
    for kind, level, title in _SECTIONS:
        if heading.level == level and (found := title.match(heading.text)):
            return Section(kind, heading, int(found[1]) if kind == "renew" else 0)
    return Section("", heading)
