"""Reading: one order, and the questions that wait for someone."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ticketd.channel import client
from ticketd.ops import remote
from ticketd.protocol import views
from ticketd.protocol.model import Order, Question
from ticketd.protocol.moves import deadlines
from ticketd.protocol.runs.dependencies import Graph, Node
from ticketd.protocol.situation import Situation
from ticketd.store.home.home import Home
from ticketd.store.listing import problems, with_committed
from ticketd.store.orders import Listing, OrderFile, Row, locate

if TYPE_CHECKING:
    from ticketd.ops.reading.events import FeedEvent

_EARLIER_SHOWN = 5


class Pending(Struct, frozen=True):
    file: OrderFile
    order: Order
    question: Question
    due: datetime | None
    lapsed: bool = False
    # The answered questions with the same key, each with its order's ID.
    earlier: tuple[tuple[str, Question], ...] = ()
    # The orders whose work rests on its assumption: its own, and those built on that.
    resting: tuple[str, ...] = ()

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
            "resting": list(self.resting),
        }
        return {
            **views.order_name(self.order.id),
            **views.question(self.question),
            **about,
        }


Waiting = tuple[Home, Pending]  # With its repository.


class Inbox(Struct, frozen=True):
    pending: list[Pending]
    warnings: list[str]
    events: "Sequence[FeedEvent]" = ()


def read_order(home: Home, order_id: str) -> tuple[OrderFile, Order, list[str]]:
    warnings = remote.refresh(home, now=True)
    file = locate(home, order_id)
    return file, file.read(), warnings


def lapsed_leases(home: Home) -> set[tuple[str, int]]:
    status = client.request(home, "status", seconds=0.5) or {}
    return {
        (lease["order"], lease["question"])
        for lease in status.get("leases", [])
        if lease["lapsed"]
    }


def inbox(home: Home, to: str | None = None, listing: Listing | None = None) -> Inbox:
    """`to` is tower or user. A batch with a question for the user comes first."""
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
        for question in order.committed_inbox(in_head)
        if to is None or question.user_only == (to == "user")
    ]
    lapsed = lapsed_leases(home) if waiting else set()
    keys = {question.asked.key for _, _, question in waiting if question.asked.key}
    answered_before = _answered_by_key(listing, rows, keys)
    graph = Graph([])
    if any(question.assumed for _, _, question in waiting):
        graph = Graph([Node.listed(row.id, row.heading) for row in rows if row.heading])
    now = home.now()
    pending = []
    for file, order, question in waiting:
        at = Situation(now, file.checkout.config)
        due = deadlines.deadline(order, question, at)
        # Nobody is meant to wait for a parked question.
        has_lapsed = (order.id, question.number) in lapsed and not order.supervised
        earlier = answered_before.get(question.asked.key or "", [])[-_EARLIER_SHOWN:]
        found = Pending(file, order, question, due, has_lapsed, tuple(earlier))
        if question.assumed:
            resting = order.id, *graph.built_on(order.id)
            found = replace(found, resting=resting)
        pending.append(found)
    return Inbox(_users_first(pending), problems(rows))


def batch_name(question: Question) -> str:
    """The same for the questions of an order that were asked together."""
    asked = question.asked
    if asked.step:
        return asked.step.partition(".")[0]
    if asked.round:
        return f"round-{asked.round}"
    if asked.asked_at:
        return asked.asked_at.isoformat()
    return question.ref


def _users_first(pending: list[Pending]) -> list[Pending]:
    """A batch stays as it was asked, since a question may follow from the last."""

    def batch(each: Pending) -> tuple[OrderFile, str]:
        return each.file, batch_name(each.question)

    users = {batch(each) for each in pending if each.question.user_only}
    return sorted(pending, key=lambda each: batch(each) not in users)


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
