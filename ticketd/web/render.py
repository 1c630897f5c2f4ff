"""Draws pages and blocks with the Jinja templates."""

import hashlib
from functools import cache, lru_cache
from typing import Any

import jinja2
from starlette.requests import Request

from ticketd.protocol import limits, text, views
from ticketd.web import markdown, words
from ticketd.web.blocks import Block, Document

_THEMES = ("system", "light", "dark")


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
        "label": markdown.label,
        "document": markdown.document,
    }
    environment.globals |= {
        "t": lambda name, *values: phrases[name].format(*values),
        "phrases": phrases,
        "language": language,
        "languages": words.LANGUAGES,
        "themes": _THEMES,
        "reason": views.reason,
        "most_characters": limits.TEXT_CHARS,
    }
    return environment


def page(name: str, request: Request, **values: Any) -> str:
    theme = request.cookies.get("ticketd-theme")
    template = _templates(words.language_of(request)).get_template(f"{name}.html")
    return _shown(
        template.render(theme=theme if theme in _THEMES else "system", **values)
    )


def block(each: Block, language: str) -> tuple[str, str]:
    """Its hash and its HTML."""
    return (_cached_document if isinstance(each, Document) else _cached)(each, language)


def _draw(each: Block, language: str) -> tuple[str, str]:
    html = _shown(
        _templates(language)
        .get_template(f"{type(each).__name__.lower()}.html")
        .render(vars(each))
    )
    return hashlib.sha256(html.encode()).hexdigest()[:16], html


_cached = lru_cache(2048)(_draw)
_cached_document = lru_cache(2)(_draw)  # An order may have 4 MiB.


def _shown(html: str) -> str:
    """Direction overrides and other invisible characters could make one option read as another."""
    return text.printable(html.replace("\r\n", "\n")).encode(errors="replace").decode()
