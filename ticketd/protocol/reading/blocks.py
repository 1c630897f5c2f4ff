"""The top level of a CommonMark document, where headings and records count.

Nearly every order is plain, and `plain_blocks` finds its blocks in a tenth of a full
parser's time. It stops at anything doubtful, such as HTML, indented code or a lazy
line. Only then is markdown-it imported. A test holds the two to the same result.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ticketd.errors import Unreadable
from ticketd.protocol import limits

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

from collections.abc import Iterator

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


def plain_blocks(lines: Sequence[str], first: int) -> Iterator[tuple[str, int, int]]:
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


_HTML_ENDS = (
    (r"<!--", "-->"),
    (r"<\?", "?>"),
    (r"<!\[CDATA\[", "]]>"),
    (r"<![A-Za-z]", ">"),
    *(
        (rf"(?i)<{tag}(?![^\s>])", f"</{tag}>")
        for tag in ("pre", "script", "style", "textarea")
    ),
)
_OPENS = ("blockquote_open", "list_item_open")
_CLOSES = ("blockquote_close", "list_item_close")
_KINDS = {
    "list_item_open": "item",
    "hr": "rule",
    "blockquote_open": "quote",
    "fence": "code",
    "code_block": "code",
    "html_block": "html",
}
# Each level of nesting takes a column of a line's prefix. A tab is up to four columns.
_MAYBE_DEEP = re.compile(
    r"\n(?:[ >*+.)0-9-]{41}|[ >*+.)0-9-]{0,40}\t[ \t>*+.)0-9-]{9})"
)


class Block(NamedTuple):
    """Lines `start` up to `end`, counted from 0, without trailing blank lines.

    `kind` is heading, item, paragraph, rule, quote, code or html. An underlined heading
    is a paragraph. If the file ends inside a fence or an HTML block, `closer` is the
    line that would close it.
    """

    kind: str
    start: int
    end: int
    level: int = 0
    text: str = ""  # A heading's.
    closer: str = ""


def _quote(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """The stock rule, shown only one run of quoted lines and the lazy lines after it.

    Left alone, it scans to the next blank line for each quote. That takes quadratic
    time where quoted and other lines alternate.
    """
    from markdown_it.rules_block import blockquote

    def quoted(line: int) -> bool:
        return state.src.startswith(">", state.bMarks[line] + state.tShift[line])

    if silent or not quoted(start):
        return blockquote(state, start, end, silent)
    stop = start + 1
    while stop < end and quoted(stop) and state.sCount[stop] >= state.blkIndent:
        stop += 1
    parent, state.parentType = state.parentType, "blockquote"
    interrupters = state.md.block.ruler.getRules("blockquote")
    while (
        stop < end
        and not state.isEmpty(stop)
        and not any(rule(state, stop, end, True) for rule in interrupters)
    ):
        stop += 1
    state.parentType = parent
    # A paragraph reads on to lineMax, wherever its container ends.
    line_max = state.lineMax
    if stop < end:
        state.lineMax = stop
    found = blockquote(state, start, stop, silent)
    state.lineMax = line_max
    return found


@cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # The parser silently drops what is past maxNesting, so `parse` refuses it first.
    markdown = MarkdownIt("commonmark", {"maxNesting": 2 * limits.NESTING + 4})
    markdown.block.ruler.at(
        "blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]}
    )
    return markdown.disable(["inline", "text_join", "reference"])


def may_nest_too_deep(text: str) -> bool:
    return _MAYBE_DEEP.search("\n" + text.replace("\r", "\n")) is not None


def parse(lines: Sequence[str], first: int = 0) -> list[Block]:
    """The blocks of `lines[first:]`. The lines are without their ends."""
    blocks = []
    for kind, start, end in plain_blocks(lines, first):
        if kind == "heading":
            marks, _, words = lines[start].partition(" ")
            blocks.append(Block(kind, start, end, len(marks), words.strip()))
        else:
            blocks.append(Block(kind, start, end))
    rest = blocks[-1].end if blocks else first
    if any(lines[rest:]):
        blocks += parse_fully(lines, rest)
    return blocks


def parse_fully(lines: Sequence[str], first: int = 0) -> list[Block]:
    """As `parse`, for any Markdown. It also refuses what is nested too deep."""
    tokens = parser().parse("\n".join(lines[first:]) + "\n")
    blocks = []
    depth = 0
    for position, token in enumerate(tokens):
        if token.type in _CLOSES:
            depth -= 1
        if not token.map:
            continue
        start = first + token.map[0]
        if token.type in _OPENS:
            depth += 1
        if depth > limits.NESTING:
            message = f"Markdown is nested more than {limits.NESTING} deep, the limit."
            raise Unreadable("limit", start + 1, message)
        if not _is_top_level(token):
            continue
        end = min(first + token.map[1], len(lines))
        closer = _closer(token) if end == len(lines) else ""
        while end > start + 1 and not lines[end - 1].strip(" \t"):
            end -= 1
        if token.type == "heading_open" and token.markup.startswith("#"):
            words = tokens[position + 1].content
            blocks.append(Block("heading", start, end, len(token.markup), words))
        else:
            kind = _KINDS.get(token.type, "paragraph")
            blocks.append(Block(kind, start, end, closer=closer))
    return blocks


def _is_top_level(token: "Token") -> bool:
    """A top-level list is no block here. Each of its items is one."""
    if token.type == "list_item_open":
        return token.level == 1
    return token.level == 0 and not token.type.endswith("list_open")


def _closer(token: "Token") -> str:
    if token.type == "fence" and token.map:
        closed = token.map[1] - token.map[0] == token.content.count("\n") + 2
        return "" if closed else token.markup
    if token.type == "html_block":
        for opening, closing in _HTML_ENDS:
            if re.match(opening, token.content.lstrip()):
                if closing in token.content.lower():
                    return ""
                return closing
    return ""
