"""The notifications that the Tower has not fetched yet, and that still hold."""

from contextlib import suppress

from msgspec import Struct

from ticketd.channel import feed, stall_flags
from ticketd.errors import TicketdError
from ticketd.protocol.model import SUCCEEDED, Order, Status
from ticketd.protocol.views import Json
from ticketd.store.home.home import Home
from ticketd.store.orders import locate

_ABOUT_THE_ORDER = ("done", "partial", "help")
_NEEDS_THE_TOWER = (Status.BLOCKED, Status.FAILED, Status.PENDING)


class FeedEvent(Struct, frozen=True):
    order_id: str
    name: str  # One of `notifications.lines()`.
    text: str

    def to_json(self) -> Json:
        return {"order": self.order_id, "event": self.name}


class Unfetched:
    """Reading takes nothing away. Call `fetched` once the Tower has them."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._reader = feed.FeedReader(home, feed.fetched_up_to(home))
        lines = dict.fromkeys(self._reader.news())
        events = [FeedEvent(*line) for line in lines]
        self.all = [event for event in events if _still_holds(home, event)]

    @property
    def about_orders(self) -> list[FeedEvent]:
        """Those for an order that has finished or needs help."""
        return [event for event in self.all if event.name in _ABOUT_THE_ORDER]

    def fetched(self) -> None:
        feed.mark_fetched(self._home, self._reader.position)


def _still_holds(home: Home, event: FeedEvent) -> bool:
    with suppress(TicketdError):  # The order may have been archived since.
        return _holds(home, event.name, locate(home, event.order_id).read())
    return False


def _holds(home: Home, name: str, order: Order) -> bool:
    match name:
        case "question":
            return bool(order.inbox)
        case "done":
            return order.status in SUCCEEDED
        case "partial":
            return order.status == Status.PARTIAL
        case "help" if order.status not in _NEEDS_THE_TOWER:
            return not order.finished and order.id in stall_flags.current(home)
    return True
