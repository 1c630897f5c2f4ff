"""Finds the blocks of plainly written Markdown, as far as there is no doubt about them.

Nearly every order is plain, and this takes a tenth of a full parser's time. It stops
at anything else, such as HTML, indented code or a lazy line, and leaves that to
markdown-it. A test holds the two to the same result.
"""

import re
from collections.abc import Iterator, Sequence

# A line's first character decides what it can start. No block's mark is among these.
_TEXT = r"[^\s#>`~<*+_=0-9-]|(?:\*\*|`)[^\s*`]"
_START = re.compile(
    rf"(?P<paragraph>{_TEXT})"
    r"|(?P<item>(?:[-*+]|[0-9]{1,9}[.)]) )(?![-*\s]*$)\S"
    r"|(?P<heading>#{1,6}) [^\0]*[^\s#\0]$"  # Markdown replaces a NUL.
    r"|(?P<code>`{3,}+(?!.*`)|~{3,})"
    r"|(?P<quote>>)"
    r"|(?P<rule>-{3,}$)"
)
_ENDS_A_PARAGRAPH = re.compile(r"[-*+#>`~]|1[.)]")


def read(lines: Sequence[str], first: int) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each block, up to the first that is in doubt."""
    start = first
    while start < len(lines):
        if not lines[start]:
            start += 1
            continue
        found = _START.match(lines[start])
        if not found or not found.lastgroup:
            return
        kind = found.lastgroup
        end = _end(kind, found[kind], lines, start)
        if end is None:
            return
        yield kind, start, end
        start = end


def _end(kind: str, mark: str, lines: Sequence[str], start: int) -> int | None:
    if kind in ("heading", "rule"):
        return start + 1
    if kind == "code":
        return _end_of_fence(mark, lines, start)
    if kind == "item":
        end = _end_of_item(" " * len(mark), lines, start)
    else:
        end = start + 1
        while _kind_at(lines, end) == kind:
            end += 1
    if end == len(lines) or not lines[end]:
        return end
    if not _interrupts(kind, lines, end):
        return None
    return end


def _kind_at(lines: Sequence[str], number: int) -> str | None:
    found = None
    if number < len(lines):
        found = _START.match(lines[number])
    return found.lastgroup if found else None


def _interrupts(kind: str, lines: Sequence[str], number: int) -> bool:
    """Whether this line surely starts a block, though no blank line is above it."""
    following = _kind_at(lines, number)
    if kind == following == "item":
        return True
    if following in (None, "paragraph", "rule"):
        return False
    return _ENDS_A_PARAGRAPH.match(lines[number]) is not None


def _end_of_fence(fence: str, lines: Sequence[str], start: int) -> int | None:
    for number in range(start + 1, len(lines)):
        if fence in lines[number]:
            if lines[number] != fence:
                return None
            return number + 1
    return None


def _end_of_item(indent: str, lines: Sequence[str], start: int) -> int:
    """An odd indent ends it at that line, which then interrupts nothing."""
    end = start + 1
    for number in range(start + 1, len(lines)):
        line = lines[number]
        if not line:
            continue
        if not line[0].isspace():
            break
        if not line.startswith(indent) or line.isspace():
            return number
        end = number + 1
    return end
