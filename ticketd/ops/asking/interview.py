"""An agent interviews the user, a round at a time.

Every surface writes its answers into the order, so the first to answer wins.
"""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

from msgspec import Struct
from msgspec.structs import replace

from ticketd.channel import client, feed
from ticketd.errors import BadInput, GitFailure, Refused
from ticketd.ops import notify, writes
from ticketd.ops.watcher import Cancelled, Deadline, OrderWatcher, never
from ticketd.protocol import text
from ticketd.protocol.model import Asked, By, Order, Status
from ticketd.protocol.moves import (
    asking_moves,
    deadlines,
    interview,
)
from ticketd.protocol.moves.decisions import Decision
from ticketd.protocol.moves.interview import Round
from ticketd.protocol.views import Json
from ticketd.protocol.vocabulary import ZH
from ticketd.protocol.writing.new_order import Draft
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, OrderFile, locate
from ticketd.store.writing.new_order import create


class Opened(Struct, frozen=True):
    file: OrderFile
    order: Order
    round: Round
    url: str | None

    def heading(self) -> Json:
        heading: Json = {"roundId": self.round.id}
        if self.url:
            heading["hub"] = {"sessionId": self.order.id, "url": self.url}
        return heading


def has_surface(home: Home) -> bool:
    """Whether the user can answer: on the page, in a terminal or on another machine."""
    daemon = client.request(home, "status") or {}
    return bool(daemon.get("url") or feed.watched(home) or home.settings.remote)


def order_holding(
    home: Home, drafts: Sequence[Asked], previous: str | None
) -> OrderFile | None:
    """For a round that names no order: the `previous` round's, else where it waits."""
    if previous:
        with suppress(BadInput):
            file = locate(home, previous)
            order = file.read()
            if not order.stopped:
                return file
            # A round that expired between two calls is reported, not asked again.
            if not order.finished and interview.repeated(order, drafts):
                return file
    for row in Listing(home).rows():
        if row.live and row.heading["flagged"]:
            order = row.order()
            if not order.stopped and interview.repeated(order, drafts):
                return row.file
    return None


def new_order(home: Home, drafts: Sequence[Asked]) -> OrderFile:
    if home.main.config.language == ZH:
        title = "訪談："
    else:
        title = "Interview: "
    return create(home, Draft(title + text.summary(drafts[0].branch or "", 80)))


def has_ended(file: OrderFile, drafts: Sequence[Asked]) -> bool:
    """Whether these drafts repeat a round that needs no more of the user."""
    found = interview.repeated(file.read(), drafts)
    return found is not None and found.over


def open_round(home: Home, file: OrderFile, drafts: Sequence[Asked]) -> Opened:
    """Writes the round, commits, and tells the user. A repeat asks nothing again."""
    timeout = timedelta(seconds=round(60 * home.settings.round_minutes))
    fresh = str(uuid.uuid4())
    change = orders.write(
        home,
        file,
        "ask",
        "worker",
        lambda order, at: interview.ask(order, drafts, fresh, timeout, at),
    )
    order = change.order
    current = interview.repeated(change.before, drafts) or interview.find(order, fresh)
    notify.spare_the_tower(home, order)
    # A failed wake-up blocks nothing here: the round is the user's, who is told too.
    notify.changed(home, change)
    root = str(file.checkout.root)
    reply = client.request(home, "wait", order=order.id, checkout=root) or {}
    return Opened(file, order, current, reply.get("url"))


def _late(home: Home, file: OrderFile, order: Order, current: Round) -> list[int]:
    if current.over:
        return []
    return deadlines.overdue(order, current.open, orders.situation(home, file))


def wait(
    home: Home, opened: Opened, seconds: float, cancelled: Cancelled = never
) -> bool:
    """Whether the round has ended, in whatever way. It only reads."""
    if cancelled():
        return False
    try:
        with OrderWatcher(home, opened.file, opened.order) as watcher:
            for order in watcher.versions(Deadline(seconds, cancelled)):
                current = interview.find(order, opened.round.id)
                late = _late(watcher.home, watcher.file, order, current)
                if order.stopped or current.over or late:
                    return True
    except (BadInput, Refused):
        return True  # The order or the round is gone. `hand_over` says why.
    return False


def submit(
    home: Home, opened: Opened, given: Mapping[int, Decision], note: str
) -> None:
    """Records what the user put in the host's form, whatever the agent's role."""
    writes.write(
        home,
        opened.file,
        "answer",
        By.USER,
        lambda order, at: interview.submit(order, opened.round.id, given, note, at),
    )


def _close(home: Home, opened: Opened, event: str, reason: str) -> Order:
    change = writes.write(
        home,
        opened.file,
        event,
        "worker",
        lambda order, at: interview.close(order, opened.round.id, reason, at),
    )
    return change.order


def cancel(home: Home, opened: Opened) -> None:
    """For a round that the user has declined, and can answer nowhere else."""
    if interview.find(opened.file.read(), opened.round.id).over:
        return
    if opened.order.language == ZH:
        reason = "使用者未作答"
    else:
        reason = "Declined by the user"
    _close(home, opened, "withdraw", reason)


def hand_over(home: Home, opened: Opened) -> Json | None:
    """The round's result, with its receipts logged. None while it is open."""
    file = locate(home, opened.order.id)  # It may have been renamed during the wait.
    opened = replace(opened, file=file)
    order = file.read()
    current = interview.find(order, opened.round.id)
    late = _late(home, file, order, current)
    if late:
        order = writes.fall_back(home, file, late, "timeout").order
        current = interview.find(order, current.id)
    if _late(home, file, order, current):
        raise Refused(
            "round-expired",
            f"The user did not answer in time, and {order.id} is {order.status}.",
            "Its questions are kept, and can still be answered. To read them later,"
            f" run: ticketd show {order.id}",
        )
    if order.status == Status.BLOCKED or not current.over:
        asking_moves.require_running(order)
        return None
    if current.cancelled:
        raise Refused(
            "round-cancelled",
            "The round was withdrawn or declined, with no answer.",
            "Do not assume one.",
        )
    # The answers do not wait for git. A repeat, or `wait`, logs the receipts.
    with suppress(GitFailure):
        order = _close(home, opened, "receipt", interview.skipped(order))
    current = interview.find(order, current.id)
    result = opened.heading()
    revisions = interview.revisions(order, current)
    if revisions:
        result["revisions"] = revisions
    return result | {"answers": interview.answers(current)}
