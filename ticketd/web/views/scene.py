"""What a view is made from: the repository as it is now, and what the page asks for."""

import hashlib
import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ticketd.ops.home import Home
from ticketd.ops.reading import catalog, inbox
from ticketd.ops.reading.catalog import Catalog, Row
from ticketd.ops.reading.inbox import Pending
from ticketd.protocol.model import Order
from ticketd.protocol.situation import Situation
from ticketd.web.views.blocks import Head


@dataclass(frozen=True)
class Wish:
    view: str
    order: str = ""  # A path or an ID.
    search: str = ""
    pages: int = 1
    shown: tuple[str, ...] = ()  # Questions to keep in the inbox, as KEY/NUMBER.
    drafts: tuple[str, ...] = ()  # The keys of what the user has begun to write.
    language: str = "en"


@dataclass(frozen=True)
class Subject:
    """An order, with all that it takes to show it and to say what can be done."""

    head: Head
    order: Order
    at: Situation
    pending: dict[int, Pending]


class Scene:
    """One look at the repository. A catalog is for one thread at a time."""

    def __init__(self, home: Home, orders: Catalog) -> None:
        found = inbox.inbox(home, listing=orders)
        self.home = home
        self.warnings = found.warnings
        self.open_questions = len(found.pending)
        self.active = orders.active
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

    def is_archived(self, row: Row) -> bool:
        return row.file.relative not in self._active_paths

    def key(self, row: Row) -> str:
        """The ID where that is enough, so that a draft outlives a renamed file."""
        if self._active_ids[row.id] == 1 and not self.is_archived(row):
            return row.id
        digest = hashlib.sha256(os.fsencode(row.file.relative)).hexdigest()
        return f"{row.id}_{digest[:8]}"

    def head(self, row: Row) -> Head:
        return Head(
            row.id,
            row.heading.get("title"),
            row.heading.get("status"),
            row.file.relative,
            self.key(row),
            self.is_archived(row),
        )

    def subject(self, row: Row) -> Subject:
        return Subject(
            self.head(row),
            row.order(),
            catalog.situation(self.home, row),
            self._pending.get(row.file.relative, {}),
        )
