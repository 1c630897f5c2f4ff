"""One version of one order, as the rules see it.

Most of an order is the task. No rule reads that, and parsing it would be most of what
lint costs. So `Skimmed` parses only from the section where records may begin.
"""

import re
from collections.abc import Callable
from datetime import datetime
from functools import cached_property

from ticketd.errors import Unreadable
from ticketd.protocol import limits, text
from ticketd.protocol.config import Config
from ticketd.protocol.model import Order
from ticketd.protocol.reading import blocks, metadata, read
from ticketd.protocol.reading.blocks import Block
from ticketd.protocol.reading.document import Document
from ticketd.protocol.runs.dependencies import Graph
from ticketd.protocol.vocabulary import REF

# Each starts with a fixed character, so they are found faster apart than together.
_SIGNS = (
    re.compile(REF),
    re.compile(r"#[^#\r\n]*?(?:(?i:renew)|D\d)"),
    re.compile(r"## ticketd"),
    re.compile(r"\*\*(?:Report|回報) ?#"),
    re.compile("<<<<<<<"),
    re.compile(">>>>>>>"),
)
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")


class SkimmedSubject(Document):
    @cached_property
    def first_sign(self) -> int | None:
        """The first line that may be part of a record, or is a conflict marker."""
        matches = (sign.search(self.text) for sign in _SIGNS)
        found = [match.start() for match in matches if match]
        if not found:
            return None
        above = self.text[: min(found)]
        return above.count("\n") + above.count("\r") - above.count("\r\n")

    @cached_property
    def start(self) -> int:
        """The last heading up to that line that is surely at the top level."""
        start = self.header.end
        end = (self.first_sign or 0) + 1
        fence = ""
        for number, line in enumerate(self.lines[start:end], start):
            words = line.lstrip(" ")
            if len(line) - len(words) > 3 or words[:1] not in "#`~<":
                continue
            if fence:
                if words.startswith(fence) and not words.rstrip(" \t").strip(fence[0]):
                    fence = ""
            elif line.startswith(("# ", "## ", "### ")):
                start = number
            elif opening := _FENCE.match(line):
                fence = opening[0]
            elif words.startswith(("```", "~~~", "<")):
                break  # Only the parser knows where an indented fence or HTML ends.
        return start

    @cached_property
    def blocks(self) -> list[Block]:
        if blocks.may_nest_too_deep(self.text):
            return blocks.parse(self.lines, self.header.end)
        return blocks.parse(self.lines, self.start)

    def shows(self, line: int) -> bool:
        if self.first_sign is None or line >= self.start:
            return super().shows(line)
        return self._whole.shows(line)

    @cached_property
    def _whole(self) -> Document:
        return Document(self.text.encode())


class LintSubject:
    """`data` is the file's bytes, or why there are none.

    `twins` are the other active files that state the same ID. `graph_of` gives what
    an order depends on, where the other orders are at hand.
    """

    def __init__(
        self,
        path: str,
        data: bytes | Unreadable,
        config: Config,
        now: datetime,
        twins: tuple[str, ...] = (),
        graph_of: Callable[[Order], Graph] | None = None,
    ) -> None:
        self.path = path
        self.name = path.rpartition("/")[2]
        self.data = b"" if isinstance(data, Unreadable) else data
        self.config = config
        self.now = now
        self.twins = twins
        self.graph_of = graph_of
        self.failure = data if isinstance(data, Unreadable) else None
        self.has_records = False
        try:
            self.document = SkimmedSubject(self.data)
            # Most orders have no record, and need no parsing.
            self.has_records = self.document.first_sign is not None and bool(
                self.document.blocks
            )
        except Unreadable as failure:
            self.document, self.failure = SkimmedSubject(b""), failure

    @cached_property
    def order(self) -> Order:
        return read.order_of(self.document, self.name, self.config.language)

    @cached_property
    def stated_id(self) -> str:
        return metadata.order_id(self.document, self.name)

    @cached_property
    def lines(self) -> list[str]:
        """Also of a file that cannot be read as an order, unless it is too large."""
        if self.failure is None or len(self.data) > limits.ORDER_BYTES:
            return self.document.lines
        whole = self.data.decode("utf-8-sig", errors="replace")
        return [line.rstrip("\r\n") for line in text.split_lines(whole)]

    def source(self, line: int) -> str:
        if 0 < line <= len(self.lines):
            return self.lines[line - 1]
        return ""

    def line_of(self, key: str) -> int:
        """The line of a frontmatter key. The first, if it is missing."""
        entry = self.document.header.entry(key)
        return entry.start + 1 if entry else 1
