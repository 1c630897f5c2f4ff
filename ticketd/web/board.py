"""The four views, each a list of blocks: the inbox, the history, the list of orders, and one order."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from ticketd.errors import TicketdError, bad_input
from ticketd.ops.home import Home
from ticketd.ops.reading import inbox
from ticketd.ops.reading.inbox import Pending
from ticketd.protocol import names, text
from ticketd.protocol.model import Order, Question, Status
from ticketd.store.listing import Listing, Row
from ticketd.web import blocks
from ticketd.web.blocks import (
    Batch,
    Block,
    Document,
    Head,
    Heading,
    Line,
    Message,
    Orphan,
)

_HISTORY_PAGE = 20
_ORDERS_PAGE = 100
_STALLED_SHOWN = 50
_QUESTION_KEY = re.compile(r"([\w.-]{1,64})/(\d{1,9})", re.ASCII)

Waiting = dict[str, dict[int, Pending]]


@dataclass(frozen=True)
class Wish:
    """`shown` and `drafts` are questions, as ORDER/NUMBER, that stay in the inbox although they are settled."""

    view: str
    order: str = ""
    search: str = ""
    pages: int = 1
    shown: tuple[str, ...] = ()
    drafts: tuple[str, ...] = ()


class _Listing(Listing):
    """Keeps the rows that the inbox was made from, which saves a second scan."""

    latest: list[Row]

    def rows(self, home: Home | None = None) -> list[Row]:
        self.latest = super().rows(home)
        return self.latest


class Board:
    """For one thread at a time."""

    def __init__(self, home: Home) -> None:
        self._listing = _Listing(home)
        self._decided_at: dict[int, float] = {}  # By an order's fingerprint.

    def view(self, home: Home, wish: Wish) -> tuple[list[Block], int]:
        """The blocks, and how many questions are open."""
        found = inbox.inbox(home, listing=self._listing)
        rows = self._listing.latest
        waiting: Waiting = {}
        for each in found.pending:
            waiting.setdefault(each.order.id, {})[each.question.number] = each
        match wish.view:
            case "inbox":
                shown = [*_inbox(rows, waiting, wish), *_problems(found.warnings)]
            case "history":
                shown = self._history(rows, wish)
            case "orders":
                shown = _orders([*self._listing.archived(), *rows], wish)
            case "order":
                shown = self._order(rows, waiting, wish.order)
            case _:
                raise bad_input(
                    "`view` is inbox, history, orders or order.", "Reload the page."
                )
        return list({block.key: block for block in shown}.values()), sum(
            map(len, waiting.values())
        )

    def _history(self, rows: list[Row], wish: Wish) -> list[Block]:
        asked = [row for row in [*self._listing.archived(), *rows] if row.has_questions]
        known = self._decided_at
        times = {
            row.fingerprint: known.get(row.fingerprint) or _last_decision(row.order())
            for row in asked
        }
        self._decided_at = times

        def decided() -> Iterator[list[Batch]]:
            for row in sorted(
                asked, key=lambda row: (times[row.fingerprint], row.name), reverse=True
            ):
                order = row.order()
                numbers = [
                    each.number
                    for each in order.questions
                    if each.settled and _matches(wish, _words(order, each))
                ]
                if numbers:
                    yield blocks.batches(order, numbers, {})[::-1]

        size = _HISTORY_PAGE * min(wish.pages, len(asked))
        found = list(islice(decided(), size + 1))
        shown: list[Block] = [each for own in found[:size] for each in own]
        blocked = [] if wish.search else _blocked(rows)
        return [
            *blocked,
            *(_section("decided", shown, 0) if blocked else shown),
            *_end(wish, len(found), size),
        ]

    def _order(self, rows: list[Row], waiting: Waiting, wanted: str) -> list[Block]:
        row = _find(rows, wanted) or _find(self._listing.archived(), wanted)
        if row is None:
            return [Message("no-order", wanted[:64])]
        try:
            data = row.file.data()
            order = row.file.parse(data)
        except TicketdError as error:
            return _problems([str(error)])
        source = text.decode(data).removeprefix(text.BOM)
        return [
            Line(f"title-{order.id}", blocks.head(order), len(order.unsettled)),
            *(
                [blocks.stalled(order)]
                if order.status in (Status.BLOCKED, Status.FAILED)
                else []
            ),
            *blocks.batches(
                order,
                (each.number for each in order.questions),
                waiting.get(order.id, {}),
            ),
            Document(
                f"document-{order.id}", blocks.head(order), row.file.relative, source
            ),
        ]


def _inbox(rows: list[Row], waiting: Waiting, wish: Wish) -> list[Block]:
    kept: dict[str, set[int]] = {}
    for parts in filter(
        None, map(_QUESTION_KEY.fullmatch, (*wish.shown, *wish.drafts))
    ):
        kept.setdefault(parts[1], set()).add(int(parts[2]))
    batches: list[Batch] = []
    for row in rows:
        if row.has_questions and (row.live or row.id in kept):
            own = waiting.get(row.id, {})
            order = next(iter(own.values())).order if own else row.order()
            batches += blocks.batches(
                order, {*own, *kept.get(row.id, ())}, own, held=True
            )
    present = {
        f"{each.order.id}/{card.question.number}"
        for each in batches
        for card in each.cards
    }
    lost = [
        key
        for key in wish.drafts
        if key not in present and _QUESTION_KEY.fullmatch(key)
    ]
    sections: list[Block] = [Orphan(f"orphan-{key}", key) for key in lost]
    for name, for_user in (("yours", True), ("towers", False)):
        group = [each for each in batches if each.for_user == for_user]
        sections += _section(
            name,
            group,
            sum(not card.question.settled for each in group for card in each.cards),
        )
    return [*(sections or [Message("all-clear")]), *_blocked(rows)]


def _section(name: str, content: Iterable[Block], count: int) -> list[Block]:
    listed = list(content)
    return [Heading(name, count), *listed] if listed else []


def _blocked(rows: list[Row]) -> list[Block]:
    found = [row for row in rows if row.heading.get("status") == Status.BLOCKED]
    shown: list[Block] = [
        blocks.stalled(row.order()) for row in found[-_STALLED_SHOWN:]
    ]
    return _section(
        "blocked",
        shown + [Message("more-blocked")] * (len(found) > len(shown)),
        len(found),
    )


def _problems(warnings: list[str]) -> list[Block]:
    return [Message("problem", "\n".join(warnings))] if warnings else []


def _orders(rows: list[Row], wish: Wish) -> list[Block]:
    heads = (
        (
            Head(row.id, row.heading["title"], row.heading["status"]),
            row.heading["open_questions"],
        )
        for row in sorted(rows, key=lambda row: row.name, reverse=True)
        if row.heading
    )
    size = _ORDERS_PAGE * min(wish.pages, len(rows))
    matching = (
        each
        for each in heads
        if _matches(wish, (each[0].id, each[0].title, each[0].status))
    )
    found = [
        Line(f"line-{head.id}", head, count)
        for head, count in islice(matching, size + 1)
    ]
    return [*found[:size], *_end(wish, len(found), size)]


def _end(wish: Wish, found: int, size: int) -> list[Block]:
    if found > size:
        return [Message("more")]
    return [] if found else [Message("no-match" if wish.search else f"no-{wish.view}")]


def _find(rows: list[Row], wanted: str) -> Row | None:
    exact = [row for row in rows if row.id == wanted.upper()]
    found = exact or [row for row in rows if names.unprefixed(row.id) == wanted.upper()]
    return found[0] if exact or len(found) == 1 else None


def _last_decision(order: Order) -> float:
    times = (
        (each.answer and each.answer.at) or each.asked.asked_at
        for each in order.questions
        if each.settled
    )
    return max((time.timestamp() for time in times if time), default=-1)


def _words(order: Order, question: Question) -> tuple[str | None, ...]:
    said = (question.answer.text, question.answer.by) if question.answer else ()
    return order.id, order.title, question.ref, question.asked.text, *said


def _matches(wish: Wish, parts: Iterable[str | None]) -> bool:
    whole = " ".join(filter(None, parts)).casefold()
    return all(word in whole for word in wish.search.casefold().split())
