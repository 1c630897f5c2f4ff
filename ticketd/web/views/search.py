"""Searching a list, and showing it a page at a time."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice

from ticketd.web.views.blocks import Block, Message
from ticketd.web.views.scene import Wish

_MOST_PAGES = 10_000


def _folded(text: str) -> str:
    """Full-width and ASCII forms are alike, as are upper and lower case."""
    return unicodedata.normalize("NFKC", text).casefold()


def matches(wish: Wish, parts: Iterable[str | None]) -> bool:
    """Whether each word of the search is in some part. No search reads no part."""
    words = _folded(wish.search).split()
    if not words:
        return True
    whole = _folded("\n".join(filter(None, parts)))
    return all(word in whole for word in words)


def paged(wish: Wish, items: Iterable[Sequence[Block]], size: int) -> list[Block]:
    """The blocks of the pages that are asked for, and a word on what follows."""
    most = size * min(wish.pages, _MOST_PAGES)
    found = list(islice(items, most + 1))
    shown = [block for item in found[:most] for block in item]
    if len(found) > most:
        return [*shown, Message("more")]
    if found:
        return shown
    if wish.search:
        return [Message("no-match")]
    return [Message(f"no-{wish.view}")]
