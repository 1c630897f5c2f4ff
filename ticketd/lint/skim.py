"""An order whose Markdown is parsed only from the section where its records may begin.

Most of an order is the task. No rule reads that, and parsing it would be most of what
lint costs.
"""

import re
from functools import cached_property

from ticketd.protocol.reading import blocks
from ticketd.protocol.reading.blocks import Block
from ticketd.protocol.reading.document import Document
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


class Skimmed(Document):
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
