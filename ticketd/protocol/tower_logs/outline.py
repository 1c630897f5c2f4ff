"""The headings and lines of one of the Tower's logs, for splicing.

These files are long, and parsing one as Markdown would slow every answer.
"""

import re
from collections.abc import Iterable, Sequence

from ticketd.protocol import text

_OPENER = re.compile(r" {0,3}(?:(`{3,})[^`]*$|(~{3,})|<!--(?!.*-->))")
_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
RULE = re.compile(r"-{3,}$")


class Outline:
    """Lines are counted as they were read, whatever has been inserted since."""

    def __init__(self, data: bytes, eol: str) -> None:
        """`eol` is for a file that has no line yet."""
        whole = text.decode(data)
        self._bom = text.BOM if whole.startswith(text.BOM) else ""
        self._raw = text.split_lines(whole.removeprefix(text.BOM))
        self.eol = text.line_end(self._raw) if self._raw else eol
        self._added: dict[int, list[str]] = {}
        self.lines = [line.rstrip() for line in self._raw]
        self.body = _body_start(self.lines)
        # The frontmatter, fenced code and comments are blank here.
        self.visible = [""] * self.body + _without_code(self.lines[self.body :])
        self._headings: dict[int, tuple[int, str]] = {}
        for n, line in enumerate(self.visible):
            if heading := _HEADING.match(line):
                self._headings[n] = len(heading[1]), heading[2]

    @property
    def whole(self) -> range:
        return range(len(self.lines))

    def headings(
        self, level: int, pattern: str, within: range | None = None
    ) -> list[int]:
        """Those whose text starts with the pattern, after any emoji."""
        wanted = re.compile(rf"\W*(?:{pattern})", re.I)
        return [
            n
            for n, (depth, title) in self._headings.items()
            if depth == level
            and (within is None or n in within)
            and wanted.match(title)
        ]

    def section(self, heading: int) -> range:
        level = self._headings[heading][0]
        later = (
            n
            for n, (depth, _) in self._headings.items()
            if n > heading and depth <= level
        )
        return range(heading, next(later, len(self.lines)))

    def end_of(self, section: range) -> int:
        """The place after a section's last text, above any blank lines and rules."""
        texts = (
            n
            for n in reversed(section)
            if self.lines[n] and (n < self.body or not RULE.match(self.lines[n]))
        )
        return next(texts, section.start - 1) + 1

    def text_of(self, lines: Iterable[int]) -> str:
        """Those lines as they are written, each with its end."""
        written = (self._raw[line] for line in lines)
        return "".join(line.rstrip("\r\n") + self.eol for line in written)

    def insert(self, place: int, lines: Sequence[str]) -> None:
        self._added.setdefault(place, []).extend(lines)

    def insert_block(self, place: int, lines: Sequence[str]) -> None:
        """With a blank line on each side that needs one."""
        block = list(lines)
        if place > 0 and self.lines[place - 1]:
            block.insert(0, "")
        if place < len(self.lines) and self.lines[place]:
            block.append("")
        self.insert(place, block)

    def overwrite(self, line: int, span: tuple[int, int], new: str) -> None:
        self._raw[line] = self._raw[line][: span[0]] + new + self._raw[line][span[1] :]

    def remove(self, line: int) -> None:
        self._raw[line] = ""

    def data(self) -> bytes:
        parts = list(self._raw)
        last = parts[-1] if parts else ""
        if len(parts) in self._added and last and not last.endswith(("\r", "\n")):
            parts[-1] += self.eol
        for place in sorted(self._added, reverse=True):
            parts[place:place] = [line + self.eol for line in self._added[place]]
        return (self._bom + "".join(parts)).encode()


def _body_start(lines: list[str]) -> int:
    if lines[:1] == ["---"] and "---" in lines[1:]:
        return lines.index("---", 1) + 1
    return 0


def _without_code(lines: list[str]) -> list[str]:
    """A fence or comment that is never closed is a slip, and hides nothing."""
    visible = list(lines)
    start = 0
    closer = None
    for n, line in enumerate(lines):
        if closer:
            if closer.search(line):
                visible[start : n + 1] = [""] * (n + 1 - start)
                closer = None
        elif opened := _OPENER.match(line):
            start = n
            closer = _closer(opened[1] or opened[2])
    return visible


def _closer(fence: str | None) -> re.Pattern[str]:
    if fence is None:
        return re.compile("-->")
    return re.compile(rf"^ {{0,3}}{fence[0]}{{{len(fence)},}}$")
