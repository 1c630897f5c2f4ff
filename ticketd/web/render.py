"""Draws pages and blocks with the Jinja templates."""

import hashlib
import re
from functools import cache, lru_cache
from typing import Any

import jinja2
from msgspec.structs import asdict
from starlette.requests import Request

from ticketd.protocol import limits, text, views
from ticketd.web import markdown, words
from ticketd.web.views.blocks import Block, Document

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
        "markdown": markdown.blocks,
        "document": markdown.document,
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
        "most_characters": limits.TEXT_CHARS,
    }
    return environment


def page(name: str, request: Request, **values: Any) -> str:
    theme = request.cookies.get("ticketd-theme")
    if theme not in _THEMES:
        theme = "system"
    return _render(name, words.language_of(request), {"theme": theme, **values})


def block(each: Block, language: str) -> tuple[str, str]:
    """Its hash and its HTML."""
    if isinstance(each, Document):
        return _cached_document(each, language)
    return _cached(each, language)


def _draw(each: Block, language: str) -> tuple[str, str]:
    html = _render(type(each).__name__.lower(), language, asdict(each))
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
