"""Waits until the inbox has something in it."""

from contextlib import nullcontext

from msgspec.structs import replace

from ticketd.channel import feed
from ticketd.ops import remote
from ticketd.ops.reading.events import Unfetched
from ticketd.ops.reading.inbox import Inbox, inbox
from ticketd.ops.watcher import Cancelled, Deadline, changes, never
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing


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
