"""Watching: the wait for the inbox, and lines for an agent host to wake on."""

from collections.abc import Callable
from contextlib import nullcontext

from msgspec.structs import replace

from ticketd.channel import client, feed
from ticketd.channel.retry_queue import RetryQueue
from ticketd.channel.tower_routes import Notification
from ticketd.ops import notify, remote
from ticketd.ops.reading.events import Unfetched
from ticketd.ops.reading.inbox import Inbox, inbox
from ticketd.ops.timers.timers import Timers
from ticketd.ops.watcher import Cancelled, Deadline, OrderWatcher, changes, never
from ticketd.protocol import views
from ticketd.protocol.model import Status
from ticketd.protocol.notices.notifications import Notice
from ticketd.protocol.views import Json
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, locate

_TIMER_SECONDS = 2

Show = Callable[[Json], None]


def for_the_tower(home: Home, show: Show) -> None:
    """Never ends. It starts with what waits already, so a late Tower misses nothing."""
    with feed.watching(home):
        looks = changes(home, Deadline(None))
        waiting = {each.order.id: each.order for each in inbox(home).pending}
        for order in waiting.values():
            if order.status == Status.BLOCKED:
                event = "help"
            else:
                event = "question"
            text = Notification(order.id, event, order.language).text
            show({**views.order_name(order.id), "event": event, "text": text})
        timers = Timers(home, RetryQueue())
        rest = Deadline(_TIMER_SECONDS)
        for news in looks:
            for order_id, event, text in news:
                show({"order": order_id, "event": event, "text": text})
            if rest.over:
                _stand_in_for_daemon(home, timers)
                rest = Deadline(_TIMER_SECONDS)


def _stand_in_for_daemon(home: Home, timers: Timers) -> None:
    if client.request(home, "status") is None:
        timers.scan()
        timers.tick()


def for_a_worker(home: Home, order_id: str, show: Show) -> None:
    """Ends when the order is finished. What it leaves out comes with the next wait."""

    def route(notice: Notice) -> None:
        for line in _lines(notice):
            show(line)

    with OrderWatcher(home, locate(home, order_id)) as watcher:
        for order in watcher.versions(Deadline(None)):
            if order.finished:
                return
            notify.tell_worker(watcher.home, order, route)


def _lines(notice: Notice) -> list[Json]:
    """One line for each answer that the notice is about."""
    return [
        {
            **views.order_name(notice.order.id),
            "event": notice.row.kind,
            "ref": question.ref,
            "revision": question.answer.revision,
            "text": notice.row.phrase.format(order=notice.order.id, refs=question.ref),
        }
        for question in notice.questions
        if question.answer
    ]


def wait_for_inbox(
    home: Home,
    to: str | None,
    seconds: float | None,
    cancelled: Cancelled = never,
    with_events: bool = False,
) -> Inbox:
    """Until there is a question or an event, or the seconds pass."""
    listing = Listing(home)
    remote.refresh(home, now=True)
    as_tower = nullcontext() if to == "user" else feed.watching(home, comes_back=True)
    with as_tower:
        for _ in changes(home, Deadline(seconds, cancelled)):
            found = inbox(home.refreshed(), to, listing)
            if with_events and not cancelled():
                unfetched = Unfetched(home.refreshed())
                found = replace(found, events=unfetched.about_orders)
                unfetched.fetched()
            if found.pending or found.events:
                break
    return found
