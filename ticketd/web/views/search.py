"""Searching a list, and showing it a page at a time."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice

from ticketd.web.views.blocks import Excerpt, MessageBlock, PageBlock
from ticketd.web.views.scene import Wish

_MOST_PAGES = 10_000
_BEFORE, _AFTER = 30, 70


def folded(parts: Iterable[str | None]) -> str:
    """Full-width and ASCII forms are alike, as are upper and lower case."""
    return unicodedata.normalize("NFKC", "\n".join(filter(None, parts))).casefold()


def missing(wish: Wish, folded_text: str) -> list[str]:
    """The words of the search that are not in the text."""
    return [word for word in folded([wish.search]).split() if word not in folded_text]


def excerpt(word: str, parts: Iterable[str | None]) -> Excerpt | None:
    """From the first line that has the word."""
    for line in "\n".join(filter(None, parts)).splitlines():
        plain = folded([line])
        if (start := plain.find(word)) >= 0:
            shown = line if len(line) == len(plain) else plain
            end = start + len(word)
            before = "…" * (start > _BEFORE) + shown[:start][-_BEFORE:].lstrip()
            after = shown[end:][:_AFTER] + "…" * (len(shown) > end + _AFTER)
            return before, shown[start:end], after
    return None


def paged(
    wish: Wish, items: Iterable[Sequence[PageBlock]], size: int
) -> list[PageBlock]:
    """The blocks of the pages that are asked for, and a word on what follows."""
    most = size * min(wish.pages, _MOST_PAGES)
    found = list(islice(items, most + 1))
    shown = [block for item in found[:most] for block in item]
    if len(found) > most:
        return [*shown, MessageBlock("more")]
    if found:
        return shown
    if wish.search:
        return [MessageBlock("no-match")]
    return [MessageBlock(f"no-{wish.view}")]
