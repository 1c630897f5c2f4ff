"""An order's Markdown as HTML that is only text: no raw HTML, no image, and links to the web and mail alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from ticketd.errors import Unreadable
from ticketd.protocol import header, limits, text

_HEADINGS = {"h1": "h4", "h2": "h4", "h3": "h5"}  # Below the page's own.
_SCHEMES = re.compile(r"(?i)https?://|mailto:")

# A line such as "[A]: yes" would vanish as a link's definition.
_BLOCKS = MarkdownIt(
    "js-default", {"breaks": True, "maxNesting": limits.NESTING * 3}
).disable("reference")
# A label such as __init__.py or *.csv must read as it was written.
_CODE_ONLY = MarkdownIt("zero").enable("backticks")


def _tamed(inline: Sequence[Token], records: bool) -> Iterator[Token]:
    """An image, and a link that the page would not follow, are spelled out with their targets."""
    unlinked: list[str | None] = []
    for token in inline:
        if token.type == "image":
            yield Token(
                "text", "", 0, content=f"![{token.content}]({token.attrs['src']})"
            )
        elif token.type == "link_open":
            target = str(token.attrs["href"])
            unlinked.append(None if _SCHEMES.match(target) else target)
            if unlinked[-1] is None:
                token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
                yield token
        elif token.type == "link_close" and (shown := unlinked.pop()) is not None:
            yield Token("text", "", 0, content=f" ({_BLOCKS.normalizeLinkText(shown)})")
        elif token.type == "text" and records:
            for part in re.split("(<br>)", token.content):
                yield (
                    Token("hardbreak", "br", 0)
                    if part == "<br>"
                    else Token("text", "", 0, content=part)
                )
        else:
            yield token


def blocks(source: str, records: bool = False) -> Markup:
    """With `records`, <br> is a line end, as in the records that ticketd writes."""
    tokens = _BLOCKS.parse(source)
    for token in tokens:
        if token.children:
            token.children = list(_tamed(token.children, records))
        elif token.type in ("heading_open", "heading_close"):
            token.tag = _HEADINGS.get(token.tag, "h6")
        elif style := token.attrs.pop(
            "style", None
        ):  # A cell's alignment. The page's policy forbids inline styles.
            token.attrs["class"] = str(style).replace("text-align:", "align-")
    html = _BLOCKS.renderer.render(tokens, _BLOCKS.options, {})
    # What scrolls must be within the keyboard's reach.
    return Markup(
        html.replace("<pre>", '<pre tabindex="0">').replace(
            "<table>", '<table tabindex="0">'
        )
    )


def label(source: str) -> Markup:
    return Markup(_CODE_ONLY.renderInline(source))


def document(source: str) -> Markup:
    lines, start = text.split_lines(source), 0
    with suppress(Unreadable):
        start = header.parse(lines).end
    front = (
        Markup('<pre class="front" tabindex="0">{}</pre>').format(
            "".join(lines[:start])
        )
        if start
        else Markup()
    )
    return front + blocks("".join(lines[start:]), records=True)
