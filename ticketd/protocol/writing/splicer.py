"""Puts lines into an order's text, and leaves every other byte as it is."""

import re

from ticketd.protocol import text
from ticketd.protocol.model import Order, SetField
from ticketd.protocol.reading import header, metadata
from ticketd.protocol.reading.document import Document, Section
from ticketd.protocol.vocabulary import ZH
from ticketd.protocol.writing import linecheck
from ticketd.protocol.writing.render import Renderer

_INDENTS = ("  ", "\t", " \t")


class Splicer:
    """`order` is what `document` says at the start."""

    def __init__(self, document: Document, order: Order) -> None:
        self.order = order
        self.writer = Renderer(order.language)
        self.header_values = dict(document.header.values)
        self.warnings: list[str] = []
        self._bom = document.bom
        self._lines = text.split_lines(document.text)
        self._document: Document | None = document

    @property
    def data(self) -> bytes:
        return (self._bom + "".join(self._lines)).encode()

    @property
    def document(self) -> Document:
        if self._document is None:
            self._document = Document(self.data)
        return self._document

    # Lines

    def splice(self, at: int, lines: list[str]) -> None:
        own = self._lines
        if own and at == len(own) and not own[-1].endswith(("\n", "\r")):
            own[-1] += text.line_end(own[-2:])
        # With mixed line ends, an LF after a lone CR would make one line end of two.
        eol = text.line_end(own[max(at - 1, 0) : at + 1])
        own[at:at] = [line + eol for line in lines]
        self._document = None

    def insert(
        self, document: Document, at: int, lines: list[str], joins: bool = False
    ) -> None:
        """Splices with the blank lines needed. With `joins`, the list above goes on.

        `document` may be an earlier state, as long as nothing above `at` has changed.
        """
        is_heading = lines[0].startswith("#")
        checked = self.order.language == ZH  # Control Tower's own check reads it.
        if checked and is_heading and linecheck.fenced(document.written, at):
            lines = [*linecheck.BALANCE, "", *lines]
        if at > 0 and document.lines[at - 1].strip() and not joins:
            lines = ["", *lines]
        self.splice(at, lines + _padding_below(document, at))

    def remove_quoted_item(self, start: int) -> None:
        """Takes out its line and its quote, but no text that was typed below them."""
        end = start + 1
        for number in range(start + 1, len(self._lines)):
            if re.match(r"[ \t]+>", self._lines[number]):
                end = number + 1
            elif self._lines[number].strip():
                break
        if not self._lines[start - 1].strip():
            start -= 1
        del self._lines[start:end]
        self._document = None

    # Sections

    def append(self, kind: str, number: int, lines: list[str]) -> None:
        """Adds lines at the end of a section, which is made if it is missing."""
        if kind == "history":
            self._append_history(lines)
            return
        self._close_open_block()
        sections = self.document.sections_of(kind)
        found = [section for section in sections if section.number == number]
        if found:
            self._extend(found[-1], lines)
            return
        at, headings = self._place(kind)
        headings.append(self.writer.heading(kind, number))
        self.insert(self.document, at, [*headings, "", *lines])

    def add_report_section(self) -> None:
        if not self.document.sections_of("report"):
            self._close_open_block()
            heading = self.writer.heading("report")
            self.insert(self.document, len(self._lines), [heading])

    def _append_history(self, lines: list[str]) -> None:
        found = self.document.sections_of("history")
        if found:
            self._extend(found[-1], lines)
            return
        # Text that is appended to the file later must not land in this section.
        self.add_report_section()
        at = _above(self.document, self.document.sections_of("report")[-1])
        heading = f"## {self.writer.word('history')}"
        self.insert(self.document, at, [heading, "", *lines])

    def _extend(self, section: Section, lines: list[str]) -> None:
        at = _end(section)
        blocks = [block for block in section.blocks if block.end <= at]
        follows_an_item = bool(blocks) and blocks[-1].kind == "item"
        self.insert(self.document, at, lines, follows_an_item and lines[0][0] == "-")

    def _place(self, kind: str) -> tuple[int, list[str]]:
        """Where a missing section belongs, and any heading that must go above it."""
        document = self.document
        end = len(document.lines)
        reports = document.sections_of("report")
        if kind == "report":
            return end, []
        if kind == "renew":
            if earlier := document.sections_of("renew"):
                return _end(_last_subsection(document, earlier[-1])), []
            if reports:
                return _above(document, reports[-1]), []
            return end, []
        if kind == "log" and (questions := document.sections_of("questions")):
            return _end(questions[-1]), []
        if reports:
            return _end(reports[-1]), []
        return end, [self.writer.heading("report"), ""]

    def _close_open_block(self) -> None:
        if block := self.document.unclosed:
            what = "code fence" if block.kind == "code" else "HTML block"
            self.warnings.append(
                f"{self.order.id} ended inside the {what} of line {block.start + 1}; it"
                " was closed."
            )
            self.splice(len(self._lines), [block.closer])

    # The frontmatter

    def set_field(self, field: SetField) -> None:
        mirrored = {
            "status": self.order.written_status,
            "renew_count": str(self.order.renew_count),
        }
        old = mirrored.get(field.key)
        if old and field.value:
            self._mirror(field.key, old, field.value)
        if not self.document.header.end:
            self._add_frontmatter()
        eol = text.line_end(self._lines)
        self._lines = header.with_field(self._lines, field.key, field.value, eol)
        self._document = None

    def _add_frontmatter(self) -> None:
        self.header_values = {"id": self.order.id}
        if self.order.written_status:
            self.header_values["status"] = self.order.written_status
        pairs = [f"{key}: {value}" for key, value in self.header_values.items()]
        self.splice(0, ["---", *pairs, "---", ""])

    def _mirror(self, key: str, old: str, new: str) -> None:
        """Keeps the body's copy of a value true, unless it had drifted already."""
        found = metadata.find(self.document, key, before_report=True)
        if not found or metadata.normal_status(found.value) != old:
            return
        line = self._lines[found.line]
        label, rest = line[: found.start], line[found.end :]
        # With more words after it, it may be prose: `Status: PENDING rows are skipped`.
        if "**" in label or re.match(r"\s*(?:$|[|｜(（])", rest):
            self._lines[found.line] = label + new + rest
            self._document = None


def _padding_below(document: Document, at: int) -> list[str]:
    padding = []
    following = document.lines[at] if at < len(document.lines) else ""
    if following.strip() and not following.startswith("- "):
        padding = [""]
    rest = (document.lines[line] for line in range(at, len(document.lines)))
    text_below = next((line for line in rest if line.strip(" \t")), "")
    if text_below.startswith(_INDENTS):  # It would become part of the new list item.
        return ["", "<!-- -->", *padding]
    return padding


def _end(section: Section) -> int:
    """The line after a section's text. A rule at its end leads to the next section."""
    for block in reversed(section.blocks):
        if block.kind != "rule":
            return block.end
    return section.heading.end


def _above(document: Document, section: Section) -> int:
    """The line after the text that comes before a section."""
    start = section.heading.start
    for block in reversed(document.blocks):
        if block.start < start and block.kind != "rule":
            return block.end
    return start


def _last_subsection(document: Document, section: Section) -> Section:
    """The section itself, if it has none."""
    last = section
    for each in document.sections[document.sections.index(section) + 1 :]:
        if each.heading.level <= 2:
            break
        last = each
    return last
