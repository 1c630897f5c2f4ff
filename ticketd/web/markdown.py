"""Markdown as HTML that is only text: no raw HTML or image, and only safe links."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from ticketd.errors import Unreadable
from ticketd.protocol import limits, text
from ticketd.protocol.reading import header

_HEADINGS = {"h1": "h4", "h2": "h4", "h3": "h5"}  # Below the page's own.
_SCHEMES = re.compile(r"(?i)https?://|mailto:")

# A line such as "[A]: yes" would vanish as a link's definition.
_BLOCKS = MarkdownIt(
    "js-default", {"breaks": True, "maxNesting": limits.NESTING * 3}
).disable("reference")


def _tamed(inline: Sequence[Token], records: bool) -> Iterator[Token]:
    """Spells out an image, and a link that the page would not follow."""
    targets = []  # Of the links that are open.
    for token in inline:
        if token.type == "image":
            yield _text(f"![{token.content}]({token.attrs['src']})")
        elif token.type == "link_open":
            targets.append(str(token.attrs["href"]))
            if _SCHEMES.match(targets[-1]):
                token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
                yield token
        elif token.type == "link_close":
            target = targets.pop()
            if _SCHEMES.match(target):
                yield token
            else:
                yield _text(f" ({_BLOCKS.normalizeLinkText(target)})")
        elif token.type == "text" and records:
            first, *others = token.content.split("<br>")
            yield _text(first)
            for line in others:
                yield from (Token("hardbreak", "br", 0), _text(line))
        else:
            yield token


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def blocks(source: str, records: bool = False) -> Markup:
    """With `records`, <br> is a line end, as in the records that ticketd writes."""
    tokens = _BLOCKS.parse(source)
    for token in tokens:
        if token.children:
            token.children = list(_tamed(token.children, records))
        elif token.type in ("heading_open", "heading_close"):
            token.tag = _HEADINGS.get(token.tag, "h6")
        elif "style" in token.attrs:
            # A cell's alignment. The page's policy forbids inline styles.
            style = str(token.attrs.pop("style"))
            token.attrs["class"] = style.replace("text-align:", "align-")
    html = _BLOCKS.renderer.render(tokens, _BLOCKS.options, {})
    # What scrolls must be within the keyboard's reach.
    for tag in ("pre", "table"):
        html = html.replace(f"<{tag}>", f'<{tag} tabindex="0">')
    return Markup(html)


def document(source: str) -> Markup:
    lines = text.split_lines(source)
    start = 0
    with suppress(Unreadable):
        start = header.parse(lines).end
    body = blocks("".join(lines[start:]), records=True)
    if not start:
        return body
    front = Markup('<pre class="front" tabindex="0">{}</pre>')
    return front.format("".join(lines[:start])) + body
