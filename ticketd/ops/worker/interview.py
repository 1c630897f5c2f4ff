"""An agent interviews the user, a round at a time. Every surface answers in the order, so the first wins."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from ticketd.channel import client, feed, notices, sent_log, tower_routes
from ticketd.channel.tower_routes import Notification
from ticketd.errors import BadInput, GitFailure, Refused
from ticketd.ops import notify, remote
from ticketd.protocol import interview, text, transitions
from ticketd.protocol.interview import Round
from ticketd.protocol.model import Asked, By, Order, Status
from ticketd.protocol.transitions import Decision
from ticketd.protocol.views import Json
from ticketd.protocol.vocabulary import ZH
from ticketd.store import files, orders
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home
from ticketd.store.listing import Listing
from ticketd.store.new_order import create

ROUND_MINUTES = 4 * 60
_GRACE_SECONDS = 1.5  # An editor or git may take the file away for a moment.


@dataclass(frozen=True)
class Opened:
    file: OrderFile
    order: Order
    round: Round
    url: str | None

    def heading(self) -> Json:
        return {"roundId": self.round.id} | (
            {"hub": {"sessionId": self.order.id, "url": self.url}} if self.url else {}
        )


def has_surface(home: Home) -> bool:
    """Whether the user can answer on the page, in a terminal that is watching, or on another machine."""
    return bool(
        (client.request(home, "status") or {}).get("url")
        or feed.watched(home)
        or home.settings.remote
    )


def order_holding(
    home: Home, drafts: Sequence[Asked], previous: str | None
) -> OrderFile | None:
    """For a round that names no order: that of the `previous` round, else one in which this round is waiting."""
    with suppress(BadInput):
        if previous:
            file = home.locate(previous)
            order = file.read()
            # A round that expired between two calls is reported once, not silently asked again.
            if not _stopped(order) or (
                not order.finished and interview.repeated(order, drafts)
            ):
                return file
    waiting = (
        row for row in Listing(home).rows() if row.live and row.heading["flagged"]
    )
    return next(
        (
            row.file
            for row in waiting
            if not _stopped(order := row.order()) and interview.repeated(order, drafts)
        ),
        None,
    )


def new_order(home: Home, drafts: Sequence[Asked]) -> OrderFile:
    title = "訪談：" if home.main.config.language == ZH else "Interview: "
    return create(home, title + text.summary(drafts[0].branch or "", 80), "", None)


def has_ended(file: OrderFile, drafts: Sequence[Asked]) -> bool:
    """Whether these drafts repeat a round that needs no more of the user."""
    found = interview.repeated(file.read(), drafts)
    return found is not None and found.over


def _stopped(order: Order) -> bool:
    return order.finished or order.status == Status.BLOCKED


def open_round(home: Home, file: OrderFile, drafts: Sequence[Asked]) -> Opened:
    """Writes the round, commits, and tells the user. A round that is there already is not asked again."""
    timeout = timedelta(
        seconds=round(
            60 * home.settings.number("roundMinutes", ROUND_MINUTES, 0.01, 7 * 24 * 60)
        )
    )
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
    news = [
        each
        for each in current.open
        if sent_log.claim(home, sent_log.woken_key(order, each))
    ]
    if (
        news and home.role != "tower"
    ):  # A failure blocks nothing: the round is the user's, who is told next.
        tower_routes.wake(home, Notification(order.id, "question", order.language))
    notices.tell_user(home, "escalated", order, current.open)
    notify.changed(home, change)
    reply = (
        client.request(home, "wait", order=order.id, checkout=str(file.checkout.root))
        or {}
    )
    return Opened(file, order, current, reply.get("url"))


def _late(home: Home, file: OrderFile, order: Order, current: Round) -> list[int]:
    return (
        []
        if current.over
        else transitions.overdue(order, current.open, orders.situation(home, file))
    )


def wait(
    home: Home,
    opened: Opened,
    seconds: float,
    cancelled: Callable[[], bool] = lambda: False,
) -> bool:
    """Whether the round has ended, in whatever way. It only reads."""
    file, order, current = opened.file, opened.order, opened.round
    readable = time.monotonic()
    until, signature = readable + seconds, None
    while not cancelled():
        remote.refresh(home)
        with suppress(BadInput, Refused):
            if (fresh := files.signature(file.path)) is None or fresh != signature:
                order = file.read()
                current, signature = interview.find(order, current.id), fresh
            readable = time.monotonic()
        stopped = _stopped(order) or time.monotonic() > readable + _GRACE_SECONDS
        if stopped or current.over or _late(home, file, order, current):
            return True
        if (left := until - time.monotonic()) <= 0:
            break
        time.sleep(min(home.settings.poll_seconds, left))
    return False


def submit(
    home: Home, opened: Opened, given: Mapping[int, Decision], note: str
) -> None:
    """What the user has put in the host's own form. It is the user's, whatever the agent's role."""
    change = orders.write(
        home,
        opened.file,
        "answer",
        By.USER,
        lambda order, at: interview.submit(order, opened.round.id, given, note, at),
    )
    notify.changed(home, change)


def _close(home: Home, opened: Opened, event: str, reason: str) -> Order:
    change = orders.write(
        home,
        opened.file,
        event,
        "worker",
        lambda order, at: interview.close(order, opened.round.id, reason, at),
    )
    notify.changed(home, change)
    return change.order


def cancel(home: Home, opened: Opened) -> None:
    """For a round that the user has declined, where there is no other surface to answer it on."""
    if not interview.find(opened.file.read(), opened.round.id).over:
        _close(
            home,
            opened,
            "withdraw",
            "使用者未作答" if opened.order.language == ZH else "Declined by the user",
        )


def hand_over(home: Home, opened: Opened) -> Json | None:
    """The round's result, with its receipts logged. None while it is open."""
    order = opened.file.read()
    current = interview.find(order, opened.round.id)
    if late := _late(home, opened.file, order, current):
        order = notify.fall_back(home, opened.file, late, "timeout").order
        current = interview.find(order, current.id)
    if not current.over and _late(home, opened.file, order, current):
        hint = (
            "Its questions are kept, and can still be answered. To read them later,"
            f" run: ticketd show {order.id}"
        )
        raise Refused(
            "round-expired",
            f"The user did not answer in time, and {order.id} is {order.status}.",
            hint,
        )
    if order.status == Status.BLOCKED or not current.over:
        transitions.require_running(order)
        return None
    if current.cancelled:
        raise Refused(
            "round-cancelled",
            "The round was withdrawn or declined, with no answer.",
            "Do not assume one.",
        )
    with suppress(
        GitFailure
    ):  # The answers do not wait for git. A repeat, or `wait`, logs the receipts.
        order = _close(
            home,
            opened,
            "receipt",
            "選答題，已略過" if order.language == ZH else "Optional, and skipped",
        )
    current = interview.find(order, current.id)
    revisions = interview.revisions(order, current)
    return (
        opened.heading()
        | ({"revisions": revisions} if revisions else {})
        | {"answers": interview.answers(current)}
    )
