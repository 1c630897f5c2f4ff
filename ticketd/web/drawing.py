"""Draws pages and blocks with the Jinja templates.

Markdown becomes HTML that is only text: no raw HTML or image, and only safe links.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from msgspec.structs import asdict
from starlette.requests import Request

from ticketd.errors import Unreadable
from ticketd.protocol import identity, limits, text, views
from ticketd.protocol.reading import header
from ticketd.web import words
from ticketd.web.diff_lines import DiffLine
from ticketd.web.views.blocks import DocumentBlock, PageBlock

_HEADINGS = {"h1": "h4", "h2": "h4", "h3": "h5"}  # Below the page's own.
_SCHEMES = re.compile(r"(?i)https?://|mailto:")
_QUOTING = re.compile(r"(?m)^\*\*(?:Instruction|Message|Note|Report|Event)\b")
_QUOTE_MARK = re.compile(r"^ *> ?")

# A line such as "[A]: yes" would vanish as a link's definition.
_BLOCKS = MarkdownIt(
    "js-default", {"breaks": True, "maxNesting": limits.NESTING * 3}
).disable("reference")


def _tamed(inline: Sequence[Token], records: bool) -> Iterator[Token]:
    """Spells out an image, and a link that the page would not follow."""
    targets = []  # Of the links that are open.
    for token in inline:
        if token.type == "image":
            yield _as_text(f"![{token.content}]({token.attrs['src']})")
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
                yield _as_text(f" ({_BLOCKS.normalizeLinkText(target)})")
        elif token.type == "text" and records:
            first, *others = token.content.split("<br>")
            yield _as_text(first)
            for line in others:
                yield from (Token("hardbreak", "br", 0), _as_text(line))
        else:
            yield token


def _as_text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _with_plain_quotes(tokens: list[Token], source: str) -> Iterator[Token]:
    """What a record quotes is someone's own words, such as a path, and no Markdown."""
    lines = re.split(r"\r\n?|\n", source)
    label = ""
    rest = iter(tokens)
    for token in rest:
        yield token
        if token.type == "inline":
            label = token.content
        elif token.type == "blockquote_open" and token.map and _QUOTING.search(label):
            quoted = [_QUOTE_MARK.sub("", line) for line in lines[slice(*token.map)]]
            yield Token("span_open", "span", 1, attrs={"class": "verbatim"})
            yield _as_text(text.unescape("\n".join(quoted)))
            yield Token("span_close", "span", -1)
            yield next(each for each in rest if each.level == token.level)
            label = ""


def markdown_blocks(source: str, records: bool = False) -> Markup:
    """With `records`, <br> is a line end, as in the records that ticketd writes."""
    tokens = _BLOCKS.parse(source)
    if records:
        tokens = list(_with_plain_quotes(tokens, source))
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


def markdown_document(source: str) -> Markup:
    lines = text.split_lines(source)
    start = 0
    with suppress(Unreadable):
        start = header.parse(lines).end
    body = markdown_blocks("".join(lines[start:]), records=True)
    if not start:
        return body
    front = Markup('<pre class="front" tabindex="0">{}</pre>')
    return front.format("".join(lines[:start])) + body


_THEMES = ("system", "light", "dark")
_CODE = re.compile(r"^(?:```|~~~|[ \t]+\S)", re.MULTILINE)  # A fence or an indent.


@cache
def _templates(language: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ticketd.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    phrases = words.phrases(language)
    environment.filters |= {
        "markdown": markdown_blocks,
        "document": markdown_document,
    }
    environment.tests["code"] = lambda value: bool(_CODE.search(value))
    environment.globals |= {
        "t": lambda name, *values: phrases[name].format(*values),
        "phrases": phrases,
        "language": language,
        "languages": words.LANGUAGES,
        "themes": _THEMES,
        "decider": words.decider,
        "translated": lambda reason: words.why(reason, language),
        "reason": views.reason,
        "stamp": identity.stamp,
        "most_characters": limits.TEXT_CHARS,
    }
    return environment


def page(name: str, request: Request, **values: Any) -> str:
    theme = request.cookies.get("ticketd-theme")
    if theme not in _THEMES:
        theme = "system"
    return _render(name, words.language_of(request), {"theme": theme, **values})


def block(each: PageBlock, language: str) -> tuple[str, str]:
    """Its hash and its HTML."""
    if isinstance(each, DocumentBlock):
        return _cached_document(each, language)
    return _cached(each, language)


def file_lines(lines: Sequence[DiffLine]) -> str:
    return _render("lines", "en", {"lines": lines})


def _draw(each: PageBlock, language: str) -> tuple[str, str]:
    template = type(each).__name__.removesuffix("Block").lower()
    html = _render(template, language, asdict(each))
    # The page keeps its elements by key, and two keys may have the same HTML.
    marked = ascii(each.key) + html
    return hashlib.sha256(marked.encode()).hexdigest()[:16], html


_cached = lru_cache(2048)(_draw)
_cached_document = lru_cache(2)(_draw)  # An order may have 4 MiB.


def _render(name: str, language: str, values: dict[str, Any]) -> str:
    html = _templates(language).get_template(f"{name}.html").render(values)
    # Direction overrides and their like could make one option read as another.
    visible = text.printable(html.replace("\r\n", "\n"))
    return visible.encode(errors="replace").decode()
