"""The list of orders, archived ones too."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from ticketd.errors import TicketdError
from ticketd.ops.home import Row
from ticketd.ops.reading import listing
from ticketd.web.views import entries, search
from ticketd.web.views.blocks import Excerpt, LineBlock, PageBlock
from ticketd.web.views.scene import Scene, Wish

_PAGE = 100


def blocks(scene: Scene, wish: Wish) -> list[PageBlock]:
    rows = [row for row in scene.everything if row.heading]
    rows.sort(key=lambda row: row.name, reverse=True)
    ids = Counter(row.id for row in rows)
    lines = (
        [replace(line(scene, row, ids[row.id] > 1), found=found)]
        for row, found in _matching(rows, wish)
    )
    return search.paged(wish, lines, _PAGE)


def line(scene: Scene, row: Row, shares_id: bool) -> LineBlock:
    head = scene.head(row)
    open_questions = row.heading.get("open_questions", 0)
    worker = entries.worker_phrase(scene.account(row))
    return LineBlock(f"line-{head.key}", head, open_questions, shares_id, worker)


def _matching(rows: list[Row], wish: Wish) -> Iterator[tuple[Row, Excerpt | None]]:
    """Those that match by name come first. Files are read only if the page has room."""
    rest = []
    for row in rows:
        if words := search.missing(wish, search.folded(_names(row))):
            rest.append((row, words))
        else:
            yield row, None
    for row, words in rest:
        with suppress(TicketdError):  # The file has gone since it was listed.
            text = listing.source(row)
            plain = search.folded([text])
            if all(word in plain for word in words):
                yield row, search.excerpt(words[0], [text])


def _names(row: Row) -> list[str | None]:
    return [row.id, row.name, row.heading["title"], row.heading["status"]]
