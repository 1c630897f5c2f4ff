"""What a view is made from: the repository as it is now, and what the page asks for."""

import hashlib
import os
from collections import Counter
from datetime import datetime
from functools import cached_property

from msgspec import Struct

from ticketd.ops.home import Home, Row
from ticketd.ops.reading import inbox, listing
from ticketd.ops.reading.inbox import Pending
from ticketd.ops.reading.listing import Catalog
from ticketd.overview import digest
from ticketd.overview.accounts import NOTHING, Accounts, OrderAccount
from ticketd.protocol import chain
from ticketd.protocol.model import Order
from ticketd.protocol.situation import Situation
from ticketd.web.views.blocks import HeadBlock


class Wish(Struct, frozen=True):
    view: str
    order: str = ""  # A path or an ID. For the digest, its period.
    search: str = ""
    pages: int = 1
    shown: tuple[str, ...] = ()  # Questions to keep in the inbox, as KEY/NUMBER.
    drafts: tuple[str, ...] = ()  # The keys of what the user has begun to write.
    visible: tuple[str, ...] = ()  # Those of them that are on the screen.
    language: str = "en"


class SceneOrder(Struct, frozen=True):
    """An order, with all that it takes to show it and to say what can be done."""

    head: HeadBlock
    order: Order
    at: Situation
    pending: dict[int, Pending]
    no_tower: bool  # So its open questions are all the user's.
    not_assumed: dict[int, str | None]  # Why, by the question's number.


_PARSED_KEPT = 256
_parsed: dict[tuple[str, int], Order] = {}


def order_of(row: Row) -> Order:
    """A skimmed order would else be parsed again at each key of a search."""
    if not row.is_skimmed:
        return row.order()
    key = row.name, row.fingerprint
    _parsed[key] = _parsed.pop(key) if key in _parsed else row.order()
    if len(_parsed) > _PARSED_KEPT:
        del _parsed[next(iter(_parsed))]
    return _parsed[key]


def _held_chains(row: Row) -> int:
    if not row.live or (order := row.order()).finished:
        return 0
    return sum(each.waits_for_user for each in chain.progress(order))


class Scene:
    """One look at the repository. A catalog is for one thread at a time."""

    def __init__(self, home: Home, orders: Catalog) -> None:
        found = inbox.inbox(home, listing=orders)
        self.home = home
        self.warnings = found.warnings
        self.active = orders.active
        self.waiting = len(found.pending) + sum(map(_held_chains, self.active))
        self._catalog = orders
        self._active_paths = {row.file.relative for row in self.active}
        self._active_ids = Counter(row.id for row in self.active)
        self._pending: dict[str, dict[int, Pending]] = {}
        for each in found.pending:
            own = self._pending.setdefault(each.file.relative, {})
            own[each.question.number] = each

    @cached_property
    def everything(self) -> list[Row]:
        return [*self.active, *self._catalog.archived()]

    @cached_property
    def accounts(self) -> Accounts:
        return Accounts(self.home, self._catalog, self.active)

    def account(self, row: Row) -> OrderAccount:
        if self.is_archived(row) or not row.heading:
            return NOTHING
        return self.accounts.of(row)

    def digest(self, since: datetime | None) -> digest.Digest:
        return digest.digest(self.home, since, self._catalog)

    def is_archived(self, row: Row) -> bool:
        return row.file.relative not in self._active_paths

    def key(self, row: Row) -> str:
        """The ID where that is enough, so that a draft outlives a renamed file."""
        if self._active_ids[row.id] == 1 and not self.is_archived(row):
            return row.id
        digest = hashlib.sha256(os.fsencode(row.file.relative)).hexdigest()
        return f"{row.id}_{digest[:8]}"

    def head(self, row: Row) -> HeadBlock:
        return HeadBlock(
            row.id,
            row.heading.get("title"),
            row.heading.get("status"),
            row.file.relative,
            self.key(row),
            self.is_archived(row),
        )

    def subject(self, row: Row) -> SceneOrder:
        order = order_of(row)
        pending = self._pending.get(row.file.relative, {})
        no_tower = bool(pending) and self.accounts.no_tower_for(order)
        at = listing.situation(self.home, row)
        not_assumed = {
            number: self.accounts.not_assumed(order, each.question)
            for number, each in pending.items()
        }
        return SceneOrder(self.head(row), order, at, pending, no_tower, not_assumed)
