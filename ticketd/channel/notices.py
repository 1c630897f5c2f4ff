"""The way to the user: the daemon's log, the phone, and `ticketd.notifyUrl`."""

import logging

from ticketd.channel import apprise_sender, phone_outbox
from ticketd.protocol.notices.notifications import Notice
from ticketd.protocol.text import printable, summary
from ticketd.store.home.home import Home

_QUOTES = 5
_QUOTE_CHARS = 300
_ONLY_ASKING = ("escalated", "no-tower", "silent")

log = logging.getLogger("ticketd")


def send(home: Home, notice: Notice) -> None:
    """Never waits. A service that fails is retried, and then shows in `trouble`."""
    log.info("notice: %s", notice.text)
    phone_outbox.put(home, _for_the_phone(notice))
    urls = home.settings.texts("notifyUrl")
    if urls:
        text = "\n".join([notice.text, *_quotes(home, notice)])
        apprise_sender.dispatch(home, urls, notice.order.id, text)


def _for_the_phone(notice: Notice) -> phone_outbox.Queued:
    numbers = [question.number for question in notice.questions]
    only_asks = notice.row.kind in _ONLY_ASKING
    return phone_outbox.Queued(notice.text, notice.order.id, numbers, only_asks)


def _quotes(home: Home, notice: Notice) -> list[str]:
    """A question's text leaves the machine only if the user has clearly allowed it."""
    if not home.settings.is_on("notifyText"):
        return []
    quotes = [f"{each.ref}: {each.asked.text}" for each in notice.questions]
    quotes += notice.quotes
    return [printable(summary(each, _QUOTE_CHARS)) for each in quotes[:_QUOTES]]


def trouble(home: Home, expects_replies: bool = True) -> list[str]:
    """With no question open, it is no fault that nothing listens to the phone."""
    faults = phone_outbox.faults(home, expects_replies)
    phone = [f"{problem} {fix}" for problem, fix in faults]
    return [*apprise_trouble(home), *phone]


def apprise_trouble(home: Home) -> list[str]:
    if not home.settings.texts("notifyUrl"):
        return []
    return apprise_sender.FAILURES.get(home) or []
