"""Reading: one order, and the questions that wait for someone."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ticketd.channel import feed
from ticketd.errors import BadInput
from ticketd.ops import remote
from ticketd.protocol import config, transitions, views
from ticketd.protocol.model import Order, Question
from ticketd.protocol.situation import Situation
from ticketd.store import files, lock
from ticketd.store.checkout import OrderFile, config_of
from ticketd.store.home import Home
from ticketd.store.listing import Listing, Row, problems, with_committed

_EARLIER_SHOWN = 5


@dataclass(frozen=True)
class Pending:
    file: OrderFile
    order: Order
    question: Question
    due: datetime | None
    lapsed: bool = False
    earlier: tuple[
        tuple[str, Question], ...
    ] = ()  # Answered questions with the same key, and their orders' IDs.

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
            "order_status": self.order.status,
            "lapsed": self.lapsed,
            "earlier": earlier,
        }
        return {"order": self.order.id, **views.question(self.question), **about}


@dataclass(frozen=True)
class Inbox:
    pending: list[Pending]
    warnings: list[str]


def read_order(home: Home, order_id: str) -> tuple[OrderFile, Order, list[str]]:
    warnings = remote.refresh(home, now=True)
    file = home.locate(order_id)
    return file, file.read(), warnings


def read_path(path: Path) -> tuple[Order, views.Json]:
    """Any file, in a repository or not."""
    from ticketd.protocol import read

    data = files.read(path)
    if data is None:
        raise BadInput("no-such-order", f"There is no file {path}.")
    team = config_of(path.absolute().parent)
    order = read.read(data, path.name, team.language)
    return order, views.order(
        order, str(path), config.timeout_minutes(order.timeout, team)
    )


def committed_open(order: Order, in_head: Order | None) -> list[Question]:
    """A question reaches the inbox once it is committed. An answer takes it out at once."""
    return (
        []
        if order.finished or in_head is None
        else [each for each in order.unsettled if in_head.find(each.number)]
    )


def lapsed_leases(home: Home) -> set[tuple[str, int]]:
    if not lock.is_held(
        home.daemon_lock
    ):  # Cheaper to learn than by loading the socket's code.
        return set()
    from ticketd.channel import client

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
    rows = listing.rows(home)
    waiting = [
        (row.file, order, question)
        for row, order, in_head in with_committed(
            row for row in rows if row.live and row.heading["open_questions"]
        )
        for question in committed_open(order, in_head)
        if to is None or question.user_only == (to == "user")
    ]
    lapsed = lapsed_leases(home) if waiting else set()
    earlier = _earlier(
        listing,
        rows,
        {question.asked.key for _, _, question in waiting if question.asked.key},
    )
    now = home.now()
    pending = [
        Pending(
            file,
            order,
            question,
            transitions.deadline(order, question, Situation(now, file.checkout.config)),
            (order.id, question.number) in lapsed,
            tuple(earlier.get(question.asked.key or "", [])[-_EARLIER_SHOWN:]),
        )
        for file, order, question in waiting
    ]
    return Inbox(
        sorted(pending, key=lambda each: not each.question.user_only),
        warnings + problems(rows),
    )


def _earlier(
    listing: Listing, rows: list[Row], keys: set[str]
) -> dict[str, list[tuple[str, Question]]]:
    found: dict[str, list[tuple[str, Question]]] = {}
    for row in [*listing.archived(), *rows] if keys else ():
        for question in row.order().questions if keys.intersection(row.keys) else ():
            if question.answer and question.asked.key in keys:
                found.setdefault(question.asked.key or "", []).append(
                    (row.id, question)
                )
    return found


def wait_for_inbox(
    home: Home,
    to: str | None,
    seconds: float | None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Inbox:
    """Until there is a question, or the seconds pass."""
    until = time.monotonic() + (float("inf") if seconds is None else seconds)
    listing, notifications = Listing(home), feed.Reader(home)
    remote.refresh(home, now=True)
    with nullcontext() if to == "user" else feed.watching(home, comes_back=True):
        while True:
            started = time.monotonic()
            found = inbox(home.refreshed(), to, listing)
            if found.pending or time.monotonic() >= until or cancelled():
                return found
            # A notification ends the pause. The scan is for a question that was committed without one.
            again = min(until, started + max(1, 50 * (time.monotonic() - started)))
            again = min(again, time.monotonic() + remote.seconds_to_poll(home))
            while (
                time.monotonic() < again
                and not notifications.news()
                and not cancelled()
            ):
                time.sleep(min(0.05, home.settings.poll_seconds))
