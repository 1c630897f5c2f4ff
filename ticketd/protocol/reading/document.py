"""An order's text, divided into frontmatter, blocks and the protocol's sections."""

import re
from functools import cached_property

from msgspec import Struct, field

from ticketd.errors import Unreadable
from ticketd.protocol import limits, text
from ticketd.protocol.reading import blocks, header
from ticketd.protocol.reading.blocks import Block
from ticketd.protocol.vocabulary import EN, ZH, pattern

_DECORATION = r"[^\w<\[(（]{0,4}"  # An emoji before the words.
_REPORT_EN = rf"{pattern('report', EN)}\s?(?:$|[(（:：—-])"
REPORT = re.compile(rf"{_DECORATION}(?:{pattern('report', ZH)}|{_REPORT_EN})")
_RENEW = re.compile(
    rf"{pattern('renew')}\s*[(（]\s*(?i:renew)\s*+[#＃]?\s*(\d{{1,9}})\s*[)）]"
)
_SECTIONS = (
    ("report", 2, REPORT),
    ("renew", 2, _RENEW),
    ("history", 2, re.compile(rf"(?:{pattern('history')})\Z")),
    ("questions", 3, re.compile(pattern("questions"))),
    ("log", 3, re.compile(_DECORATION + pattern("log"))),
)
_HEADING = re.compile(r" {0,3}(#{1,3})(?:[ \t]|$)")
_BULLET = re.compile(r"-(?: {1,4}|\t)\S")
_ITEM_INDENT = re.compile(r"^(?:\t| {1,2})")
_HIDING = re.compile(r" {0,3}(?:```|~~~|<)")
# No-break, full-width and typographic spaces. Markdown takes them for text.
_ODD_SPACES = "\xa0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_ODD_GAP = re.compile(rf"( {{0,3}}#{{1,6}}|-)( *[{_ODD_SPACES}][ {_ODD_SPACES}]*)")


class Section(Struct):
    """From a `#`, `##` or `###` heading to the next.

    `kind` is report, renew, history, questions or log. It is empty for a section that
    holds no records.
    """

    kind: str
    heading: Block
    number: int = 0  # A Renew's.
    blocks: list[Block] = field(default_factory=list)

    @property
    def sanctioned(self) -> bool:
        return self.kind in ("questions", "renew")


class Document:
    """The Markdown is parsed on first use: most orders have no question to find.

    `written` has the file's lines without their ends. `lines` has the same, column for
    column, with ordinary spaces after a heading's or a list item's mark.
    """

    def __init__(self, data: bytes) -> None:
        whole = _decode(data)
        self.bom = text.BOM if whole.startswith(text.BOM) else ""
        self.text = whole[len(self.bom) :]
        self.written = _lines(self.text)
        self.header = header.parse(self.written)
        self.lines = self.written
        if any(space in self.text for space in _ODD_SPACES):
            self.lines = [_with_plain_gap(line) for line in self.written]
        if blocks.may_nest_too_deep(self.text):
            blocks.parse_fully(self.lines, self.header.end)  # It raises if so.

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
        """Every line that looks like a section's heading, even in code. No parsing."""
        found = []
        for number in range(self.header.end, len(self.lines)):
            line = self.lines[number]
            marks = "#" in line and _HEADING.match(line)
            if marks:
                words = _without_closing_marks(line[marks.end() :].strip())
                heading = Block("heading", number, number + 1, len(marks[1]), words)
                found.append(_section(heading))
        return found

    def shows(self, line: int) -> bool:
        """Whether a line is text at the top level."""
        # Only a fence or HTML above it can hide a line that starts at column 0.
        if line < self._first_doubt and self.lines[line][:1] not in " \t>":
            return True
        return line in self._shown

    @cached_property
    def _first_doubt(self) -> int:
        for number in range(self.header.end, len(self.lines)):
            if _HIDING.match(self.lines[number]):
                return number
        return len(self.lines)

    @cached_property
    def _shown(self) -> set[int]:
        shown: set[int] = set()
        for block in self.blocks:
            if block.kind == "paragraph":
                shown.update(range(block.start, block.end))
            elif block.kind in ("heading", "item"):
                shown.add(block.start)
        return shown

    def sections_of(self, kind: str) -> list[Section]:
        return [section for section in self.sections if section.kind == kind]

    @property
    def unclosed(self) -> Block | None:
        """The fence or comment that hides the rest of the file."""
        return self.blocks[-1] if self.blocks and self.blocks[-1].closer else None

    def bullet(self, block: Block) -> list[str] | None:
        """The lines of a `- ` item at column 0, without its bullet and indent."""
        first = self.lines[block.start]
        if block.kind != "item" or not _BULLET.match(first):
            return None
        below = self.lines[block.start + 1 : block.end]
        rest = (_ITEM_INDENT.sub("", line) for line in below)
        return [first[1:].lstrip(), *rest]


def _decode(data: bytes) -> str:
    if len(data) > limits.ORDER_BYTES:
        message = f"The order is larger than {limits.ORDER_BYTES >> 20} MiB, the limit."
        raise Unreadable("limit", 1, message)
    whole = text.decode(data)
    if "\0" in whole[:4]:  # UTF-16 without a BOM is valid UTF-8.
        raise Unreadable("encoding", 1, "The text is not UTF-8.", "Save it as UTF-8.")
    return whole


def _lines(whole: str) -> list[str]:
    lines = whole.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if not lines[-1]:
        lines.pop()
    if len(lines) > limits.ORDER_LINES:
        message = f"The order has more than {limits.ORDER_LINES:,} lines, the limit."
        raise Unreadable("limit", 1, message)
    return lines


def _with_plain_gap(line: str) -> str:
    found = _ODD_GAP.match(line)
    if not found:
        return line
    return found[1] + " " * len(found[2]) + line[found.end() :]


def _without_closing_marks(words: str) -> str:
    """Markdown drops a run of # that ends a heading after a space."""
    before = words.rstrip("#")
    return before.strip() if before[-1:] in ("", " ", "\t") else words


def _section(heading: Block) -> Section:
    for kind, level, title in _SECTIONS:
        if heading.level == level and (found := title.match(heading.text)):
            return Section(kind, heading, int(found[1]) if kind == "renew" else 0)
    return Section("", heading)
