"""The socket's methods, but for `wait`, which belongs to its connection."""

import asyncio
import logging
import os

from ticketd import __version__
from ticketd.channel import wire
from ticketd.daemon.host import Host, committed, grant_leases, named_order
from ticketd.daemon.params import OfLine, OfOrder, OfQuestions, Params, checked
from ticketd.errors import bad_input
from ticketd.ops import notify
from ticketd.protocol import names, vocabulary
from ticketd.protocol.model import Order
from ticketd.protocol.notices import notifications

log = logging.getLogger("ticketd")


async def status(host: Host, _: Params) -> wire.Message:
    return {
        "pid": os.getpid(),
        "socket": host.listener.name,
        "url": host.url,
        "version": __version__,
        "protocol": wire.VERSION,
        "waiters": host.waiters,
        "leases": host.leases.report(host.home.settings.lease_seconds),
    }


async def stop(host: Host, _: Params) -> wire.Message:
    host.stop("asked to")
    return {}


async def changed(host: Host, params: Params) -> wire.Message:
    if params.get("order") is None:
        host.changed(None)
    else:
        host.changed(checked(params, OfOrder).order)
    return {}


async def register(host: Host, params: Params) -> wire.Message:
    """With `wake` false, the Tower sleeps on until the batch's last question."""
    given = checked(params, OfQuestions)
    numbers = given.questions
    file = await asyncio.to_thread(named_order, host, given)
    order = await asyncio.to_thread(committed, file, numbers)
    grant_leases(host, file, order, numbers)
    woke = False
    if given.wake is not False:
        woke = notify.enqueue(
            host.home, host.timers.queue, notify.due(host.home, order)
        )
    if numbers:
        log.info("register %s %s", order.id, names.refs(numbers))
    host.changed(order.id)
    return {"woke": woke, **await host.link_to(order.id)}


async def send_line(host: Host, params: Params) -> wire.Message:
    """A question's line is not for this: `register` checks first that it is in HEAD."""
    lines = [line for line in notifications.lines() if line != "question"]
    given = checked(params, OfLine)
    if given.event not in lines or given.language not in vocabulary.LANGUAGES:
        raise bad_input(
            f"`event` is one of {', '.join(lines)}, and `language` is en or zh-TW."
        )
    order = Order(given.order, None, None, given.language)
    keys = given.keys or [notify.one_off_key()]
    notice = notifications.passed_on(order, given.event, keys)
    return {"woke": notify.enqueue(host.home, host.timers.queue, [notice])}


METHODS = {
    "status": status,
    "stop": stop,
    "changed": changed,
    "register": register,
    "notify": send_line,
}
