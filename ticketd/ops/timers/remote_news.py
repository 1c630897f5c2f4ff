"""What other machines have written is announced by this one, without delay."""

from ticketd.channel.retry_queue import RetryQueue
from ticketd.errors import TicketdError
from ticketd.ops import notify
from ticketd.protocol.model import Order
from ticketd.protocol.notices import notifications, subjects
from ticketd.protocol.notices.subjects import Audience
from ticketd.store.git import objects
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile
from ticketd.store.remote import state


def announce(home: Home, queue: RetryQueue) -> None:
    for name, old_blob in state.take_fetched(home).items():
        file = OrderFile(home.main, name)
        try:
            old = objects.GitProgram(home.main.root).blobs([old_blob])[0]
            before = file.parse(old) if old else None
            order = file.committed()
        except TicketdError:
            continue
        if order and not _old_news(before, order):
            facts = notify.facts(home, in_background=True)
            due = notifications.due(order, facts, Audience.TOWER, Audience.USER)
            notify.enqueue(home, queue, due)


def _old_news(before: Order | None, order: Order) -> bool:
    """An edit to an order that was finished before, perhaps before this clone was."""
    if not order.finished:
        return False
    if before is None:
        return not order.events
    return subjects.status_key("", before) == subjects.status_key("", order)
