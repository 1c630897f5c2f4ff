"""One version of one order, as the rules see it."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property

from ticketd.errors import Unreadable
from ticketd.lint.skim import Skimmed
from ticketd.protocol import limits, text
from ticketd.protocol.config import Config
from ticketd.protocol.model import Order
from ticketd.protocol.reading import metadata, read
from ticketd.protocol.runs.dependencies import Graph


class Subject:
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
            self.document = Skimmed(self.data)
            # Most orders have no record, and need no parsing.
            self.has_records = self.document.first_sign is not None and bool(
                self.document.blocks
            )
        except Unreadable as failure:
            self.document, self.failure = Skimmed(b""), failure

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
        whole = self.data.decode(errors="replace").removeprefix(text.BOM)
        return [line.rstrip("\r\n") for line in text.split_lines(whole)]

    def source(self, line: int) -> str:
        if 0 < line <= len(self.lines):
            return self.lines[line - 1]
        return ""

    def line_of(self, key: str, otherwise: int = 1) -> int:
        """The line of a frontmatter key."""
        entry = self.document.header.entry(key)
        if entry:
            return entry.start + 1
        return otherwise
