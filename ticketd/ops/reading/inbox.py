"""Reading: one order, and the questions that wait for someone."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ticketd.channel import client, feed
from ticketd.errors import BadInput
from ticketd.ops import remote
from ticketd.ops.reading.events import Event, Unfetched
from ticketd.ops.watcher import Cancelled, FolderWatcher, Patience, never
from ticketd.protocol import config, deadlines, read, transitions, views
from ticketd.protocol.model import Order, Question
from ticketd.protocol.situation import Situation
from ticketd.store import files
from ticketd.store.checkout import OrderFile, config_of
from ticketd.store.home import Home
from ticketd.store.listing import Listing, Row, problems, with_committed

_EARLIER_SHOWN = 5
_IDLE_SHARE = 50  # A wait rests this many times as long as a scan takes.


@dataclass(frozen=True)
class Pending:
    file: OrderFile
    order: Order
    question: Question
    due: datetime | None
    lapsed: bool = False
    # The answered questions with the same key, each with its order's ID.
    earlier: tuple[tuple[str, Question], ...] = ()

    def to_json(self) -> views.Json:
        earlier = [
            {
                "order": order_id,
                "ref": each.ref,
                "question": each.asked.text,
                "answer": views.answer(each.answer, each.asked),
            }
            for order_id, each in self.earlier
            if each.answer
        ]
        about = {
            "title": self.order.title,
            "order_status": self.order.written_status,
            "lapsed": self.lapsed,
            "earlier": earlier,
        }
        return {
            **views.order_name(self.order.id),
            **views.question(self.question),
            **about,
        }


Waiting = tuple[Home, Pending]  # With its repository.


@dataclass(frozen=True)
class Inbox:
    pending: list[Pending]
    warnings: list[str]
    events: Sequence[Event] = ()


def read_order(home: Home, order_id: str) -> tuple[OrderFile, Order, list[str]]:
    warnings = remote.refresh(home, now=True)
    file = home.locate(order_id)
    return file, file.read(), warnings


def read_path(path: Path) -> tuple[Order, views.Json]:
    """Any file, in a repository or not."""
    data = files.read(path)
    if data is None:
        raise BadInput("no-such-order", f"There is no file {path}.")
    team = config_of(path.absolute().parent)
    order = read.read(data, path.name, team.language)
    return order, views.order(
        order, str(path), config.timeout_minutes(order.timeout, team)
    )


def lapsed_leases(home: Home) -> set[tuple[str, int]]:
    status = client.request(home, "status", seconds=0.5) or {}
    return {
        (lease["order"], lease["question"])
        for lease in status.get("leases", [])
        if lease["lapsed"]
    }


def inbox(home: Home, to: str | None = None, listing: Listing | None = None) -> Inbox:
    """`to` is tower or user. The user's questions come first."""
    warnings = remote.refresh(home, now=listing is None)
    listing = listing or Listing(home)
    found = of_rows(home, listing, listing.rows(home), to)
    return replace(found, warnings=warnings + found.warnings)


def of_rows(
    home: Home, listing: Listing, rows: list[Row], to: str | None = None
) -> Inbox:
    """For a caller that has listed the orders already."""
    asking = [row for row in rows if row.live and row.heading["open_questions"]]
    waiting = [
        (row.file, order, question)
        for row, order, in_head in with_committed(asking)
        for question in transitions.committed_open(order, in_head)
        if to is None or question.user_only == (to == "user")
    ]
    lapsed = lapsed_leases(home) if waiting else set()
    keys = {question.asked.key for _, _, question in waiting if question.asked.key}
    answered_before = _answered_by_key(listing, rows, keys)
    now = home.now()
    pending = []
    for file, order, question in waiting:
        at = Situation(now, file.checkout.config)
        due = deadlines.deadline(order, question, at)
        has_lapsed = (order.id, question.number) in lapsed
        earlier = answered_before.get(question.asked.key or "", [])[-_EARLIER_SHOWN:]
        pending.append(Pending(file, order, question, due, has_lapsed, tuple(earlier)))
    pending.sort(key=lambda each: not each.question.user_only)
    return Inbox(pending, problems(rows))


def _answered_by_key(
    listing: Listing, rows: list[Row], keys: set[str]
) -> dict[str, list[tuple[str, Question]]]:
    if not keys:
        return {}
    found: dict[str, list[tuple[str, Question]]] = {key: [] for key in keys}
    for row in [*listing.archived(), *rows]:
        if keys.isdisjoint(row.keys):
            continue
        for question in row.order().questions:
            if question.answer and question.asked.key in found:
                found[question.asked.key].append((row.id, question))
    return found


def wait_for_inbox(
    home: Home,
    to: str | None,
    seconds: float | None,
    cancelled: Cancelled = never,
    with_events: bool = False,
) -> Inbox:
    """Until there is a question or an event, or the seconds pass."""
    patience = Patience(seconds, cancelled)
    listing, watcher = Listing(home), FolderWatcher(home)
    remote.refresh(home, now=True)
    as_tower = nullcontext() if to == "user" else feed.watching(home, comes_back=True)
    with as_tower:
        while True:
            started = time.monotonic()
            found = inbox(home.refreshed(), to, listing)
            if with_events and not cancelled():
                unfetched = Unfetched(home.refreshed())
                found = replace(found, events=unfetched.about_orders)
                unfetched.fetched()
            if found.pending or found.events or patience.over:
                return found
            # The next scan is for a question that is committed without a notification.
            cost = time.monotonic() - started
            watcher.pause(max(1, _IDLE_SHARE * cost), patience)
