"""A Tower that was woken and does nothing."""

from ticketd.channel import notices, sent_log
from ticketd.protocol.model import Order, Status
from ticketd.store.home import Home


def report_silence(home: Home, order: Order) -> list[float]:
    """Tells the user of questions that the Tower was woken for and has left alone. Returns when to look again."""
    now, patience = home.clock().timestamp(), home.settings.silent_seconds
    woken = {
        each: sent_log.when(home, sent_log.woken_key(order, each))
        for each in order.unsettled
        if not each.user_only
    }
    due = {
        question: time + patience
        for question, time in woken.items()
        if time is not None
    }
    late = [
        question
        for question, time in due.items()
        if time <= now
        and sent_log.when(home, sent_log.key("user", order, question)) is None
    ]
    if late and order.status != Status.BLOCKED:
        notices.tell_user(home, "silent", order, late)
    return [time for time in due.values() if time > now]
