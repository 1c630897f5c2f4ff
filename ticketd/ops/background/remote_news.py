"""What other machines have written is announced by this one, if the Tower runs here."""

from ticketd.channel import notices, sent_log, tower_routes
from ticketd.channel.retry_queue import RetryQueue
from ticketd.errors import TicketdError
from ticketd.ops.orders import FINISH_EVENTS
from ticketd.protocol import transitions
from ticketd.protocol.model import Order, Status
from ticketd.store import history
from ticketd.store.home import Home
from ticketd.store.remote import state


def announce(home: Home, waker: RetryQueue) -> None:
    for name, blob in state.take_arrivals(home).items():
        file = home.main.file(name)
        try:
            old = history.GitProgram(home.main.root).blobs([blob])[0]
            before, order = file.parse(old) if old else None, history.committed(file)
        except TicketdError:
            continue
        if order:
            _announce(home, waker, before, order, blob)


def _announce(
    home: Home, waker: RetryQueue, before: Order | None, order: Order, occasion: str
) -> None:
    blocked = order.status == Status.BLOCKED
    event = (
        FINISH_EVENTS.get(Status(order.status))
        if order.status in tuple(Status)
        else None
    )
    released = (
        blocked
        and before
        and transitions.holding_up(before)
        and not transitions.holding_up(order)
    )
    keys = [sent_log.woken_key(order, question) for question in order.unsettled]
    if event and (
        (before and before.status != order.status)
        or released
        or (not before and blocked)
    ):
        waker.submit(home, order, event, [f"{event} {order.id} {occasion}", *keys])
        if blocked and not released:
            notices.tell_user(home, "blocked", order, order.unsettled, once=occasion)
    elif not order.finished:
        # Whoever has just answered a chain's step, on another machine, is there for the next.
        for question in (
            order.unsettled
            if before and any(each.asked.step for each in before.unsettled)
            else ()
        ):
            if question.asked.step:
                sent_log.claim(home, sent_log.woken_key(order, question))
                sent_log.claim(home, sent_log.key("user", order, question))
        if waker.submit(
            home, order, "help" if blocked else "question", keys
        ) and not tower_routes.has_tower(home):
            notices.tell_user(home, "no-tower", order, order.unsettled)
