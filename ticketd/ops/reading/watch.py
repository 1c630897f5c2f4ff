"""Streams of lines for an agent host to wake on: notifications for the Tower, revisions for a worker."""

import time
from collections.abc import Iterator
from contextlib import suppress

from ticketd.channel import client, feed, sent_log
from ticketd.channel.retry_queue import RetryQueue
from ticketd.channel.tower_routes import Notification
from ticketd.errors import BadInput
from ticketd.ops.background.timers import Timers
from ticketd.ops.reading.inbox import inbox
from ticketd.protocol import views
from ticketd.protocol.model import Order, Question, Status
from ticketd.store import files
from ticketd.store.home import Home

REVISIONS_IN_A_ROW = 3
_KEEPER_SECONDS = 2


def notifications(home: Home) -> Iterator[views.Json]:
    """Starts with the orders that wait already, so that a Tower which comes late misses nothing."""
    with feed.watching(home):
        reader = feed.Reader(home)
        for order in {
            each.order.id: each.order for each in inbox(home).pending
        }.values():
            event = "help" if order.status == Status.BLOCKED else "question"
            yield {
                "order": order.id,
                "event": event,
                "text": Notification(order.id, event, order.language).text,
            }
        timers = Timers(home, RetryQueue())
        next_scan = time.monotonic() + _KEEPER_SECONDS
        while True:
            for order_id, event, text in reader.news():
                yield {"order": order_id, "event": event, "text": text}
            if (started := time.monotonic()) >= next_scan:
                if client.request(home, "status") is None:
                    timers.scan()
                    timers.tick()
                next_scan = started + max(
                    _KEEPER_SECONDS, 100 * (time.monotonic() - started)
                )
            time.sleep(min(0.05, home.settings.poll_seconds))


def revisions(home: Home, order_id: str) -> Iterator[views.Json]:
    """Ends when the order is finished. A revision that is not announced still comes with the next `wait`."""
    file = home.locate(order_id)
    signature, order = files.signature(file.path), file.read()
    while not order.finished:
        for question in order.questions:
            if (
                question.revised
                and question.answer
                and _may_announce(home, order, question)
            ):
                text = (
                    f"{order.id} {question.ref} revised. Run: ticketd wait {order.id}"
                    " --for 0"
                )
                yield {
                    "order": order.id,
                    "event": "revision",
                    "ref": question.ref,
                    "revision": question.answer.revision,
                    "text": text,
                }
        while (fresh := files.signature(file.path)) == signature:
            time.sleep(home.settings.poll_seconds)
        signature = fresh
        with suppress(
            BadInput
        ):  # Half saved; the rest of it changes the signature again.
            order = file.read()


def _may_announce(home: Home, order: Order, question: Question) -> bool:
    if not sent_log.claim(
        home, sent_log.key(f"revised {question.answer}", order, question)
    ):
        return False
    answered = sum(each.answer is not None for each in order.questions)
    return any(
        sent_log.claim(home, f"revision {order.id} {answered} {slot}")
        for slot in range(REVISIONS_IN_A_ROW)
    )
