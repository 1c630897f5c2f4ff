"""Text that is written as a block quote, so that its lines stay lines.

A question's field or an instruction is a plain quote. A record's line can also point
to a quote below it, which holds any text that the line itself cannot. There, text
whose layout Markdown would not keep is put in a fence: a forge shows that as it is,
and a formatter leaves it alone.
"""

import re
from collections.abc import Sequence

from ticketd.protocol.text import (
    escape_code,
    escape_first,
    escape_tags,
    plain_spans,
    unescape,
)

_FENCE = re.compile(r"(`{3,}+)[^`\t]*|(~{3,}+)[^\t]*")
_FENCE_MARKS = re.compile("```|~~~")
# So many list and quote marks could pass the limit on nesting.
_DEEP_PREFIX = re.compile(r"[ \t>*+.)0-9-]{24}|.{0,24}\t.{0,24}\t")
_VERBATIM = re.compile(r"(`{3,})verbatim")


def write(text: str) -> list[str]:
    """A plain quote. Tags are escaped, except where Markdown is sure to see code."""
    lines = text.split("\n")
    escaped = []
    certain = all(plain_spans(line) or _FENCE.fullmatch(line) for line in lines)
    fence = ""
    for line in lines:
        opener = _FENCE.fullmatch(line)
        if fence and not line.lstrip().startswith(fence):
            escaped.append(escape_code(line))
        elif certain and fence and line == fence:
            fence = ""
            escaped.append(line)
        elif certain and opener and not fence:
            fence = opener[1] or opener[2]
            escaped.append(escape_code(line))
        else:
            fence = ""
            certain = certain and not _FENCE_MARKS.search(line)
            escaped.append(escape_tags(line, spans=certain))
    return _marked([_shallow(line) for line in escaped])


def read(lines: Sequence[str]) -> str:
    """The text of a plain quote."""
    return unescape("\n".join(_unmarked(lines)))


def write_below(text: str) -> list[str]:
    """The quote under a record's line, indented to be part of its list item."""
    if _is_prose(text):
        lines = write(text)
    else:
        longest = max(map(len, re.findall("`+", text)), default=0)
        fence = "`" * max(3, longest + 1)
        lines = _marked([f"{fence}verbatim", *escape_code(text).split("\n"), fence])
    return [f"  {line}" for line in lines]


def read_below(item: Sequence[str]) -> str | None:
    """The text that is quoted under a list item's first line, if there is any."""
    quoted = []
    for line in item[1:]:
        if line.lstrip().startswith(">"):
            quoted.append(line.lstrip())
        elif quoted:
            break
    lines = _unmarked(quoted)
    if len(lines) > 2:
        wrapper = _VERBATIM.fullmatch(lines[0])
        if wrapper and lines[-1] == wrapper[1]:
            lines = lines[1:-1]
    text = unescape("\n".join(lines))
    return text if text.strip() else None


def _is_prose(text: str) -> bool:
    """Whether its fences are closed, and nothing outside them is indented."""
    if _VERBATIM.match(text):
        return False
    fence = ""
    for line in text.split("\n"):
        opener = _FENCE.fullmatch(line)
        if _DEEP_PREFIX.match(line):
            return False
        if fence:
            if line == fence:
                fence = ""
            elif line.lstrip().startswith(fence):
                return False
        elif opener:
            fence = opener[1] or opener[2]
        elif line[:1].isspace() or _FENCE_MARKS.search(line):
            return False
    return not fence


def _shallow(line: str) -> str:
    if _DEEP_PREFIX.match(line):
        return escape_first(line)
    return line


def _marked(lines: Sequence[str]) -> list[str]:
    return [f"> {line}" if line else ">" for line in lines]


def _unmarked(lines: Sequence[str]) -> list[str]:
    return [line.removeprefix(">").removeprefix(" ") for line in lines]
