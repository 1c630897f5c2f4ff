"""The top level of a CommonMark document: the only place where a heading or a record counts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from ticketd.errors import Unreadable
from ticketd.protocol import limits
from ticketd.protocol.patterns import lazy

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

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
# Every level of nesting takes a column of a line's prefix, and a tab stands for up to four.
_MAYBE_DEEP = lazy(r"[\r\n](?:[ >*+.)0-9-]{41}|[ >*+.)0-9-]{0,40}\t[ \t>*+.)0-9-]{9})")


@dataclass(frozen=True)
class Block:
    """Lines `start` up to `end`, counted from 0, without trailing blank lines.

    `kind` is heading, item, paragraph, rule, quote, code or html. An underlined heading is a paragraph.
    """

    kind: str
    start: int
    end: int
    level: int = 0
    text: str = ""  # A heading's.
    closer: str = (  # For a fence or an HTML block that the file ends in: the line that would close it.
        ""
    )


def _quote(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """The stock rule, shown only one run of quoted lines and the lazy lines after it.

    Left alone it scans to the next blank line for each quote, which is quadratic where they alternate.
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
    line_max, state.lineMax = state.lineMax, stop if stop < end else state.lineMax
    found = blockquote(state, start, stop, silent)
    state.lineMax = line_max
    return found


@cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Past maxNesting the parser silently drops the rest, so it lies beyond the limit that `parse` enforces.
    markdown = MarkdownIt("commonmark", {"maxNesting": 2 * limits.NESTING + 4})
    markdown.block.ruler.at(
        "blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]}
    )
    return markdown.disable(["inline", "text_join", "reference"])


def may_nest_too_deep(text: str) -> bool:
    return _MAYBE_DEEP.search("\n" + text) is not None


def parse(lines: Sequence[str], first: int = 0) -> list[Block]:
    """The blocks of `lines[first:]`. The lines are without their ends."""
    tokens = parser().parse("\n".join(lines[first:]) + "\n")
    blocks = []
    depth = 0
    for position, token in enumerate(tokens):
        if (
            token.map
            and token.level == (token.type == "list_item_open")
            and not token.type.endswith("list_open")
        ):
            start, end = token.map[0] + first, min(token.map[1] + first, len(lines))
            last = end == len(lines)
            while end > start + 1 and not lines[end - 1].strip(" \t"):
                end -= 1
            if token.type == "heading_open" and token.markup.startswith("#"):
                blocks.append(
                    Block(
                        "heading",
                        start,
                        end,
                        len(token.markup),
                        tokens[position + 1].content,
                    )
                )
            else:
                blocks.append(
                    Block(
                        _kind(token), start, end, closer=_closer(token) if last else ""
                    )
                )
        depth += (token.type in _OPENS) - (token.type in _CLOSES)
        if depth > limits.NESTING:
            line = first + (token.map or [0])[0] + 1
            raise Unreadable(
                "limit",
                line,
                f"Markdown is nested more than {limits.NESTING} deep, the limit.",
            )
    return blocks


def _kind(token: "Token") -> str:
    kinds = {
        "list_item_open": "item",
        "hr": "rule",
        "blockquote_open": "quote",
        "fence": "code",
        "code_block": "code",
        "html_block": "html",
    }
    return kinds.get(token.type, "paragraph")


def _closer(token: "Token") -> str:
    if token.type == "fence" and token.map:
        closed = token.map[1] - token.map[0] == token.content.count("\n") + 2
        return "" if closed else token.markup
    if token.type == "html_block":
        for opening, closing in _HTML_ENDS:
            if re.match(opening, token.content.lstrip()):
                return "" if closing in token.content.lower() else closing
    return ""
