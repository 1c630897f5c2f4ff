"""The socket's methods for the helper that stands in for BAT."""

import asyncio
import logging

from msgspec.structs import replace

from ticketd.agents.bat import texts
from ticketd.channel import wire
from ticketd.daemon.host import Host, committed, grant_leases, named_order
from ticketd.daemon.params import Params, given, optional
from ticketd.ops import notify
from ticketd.protocol import vocabulary
from ticketd.protocol.moves import asking_moves

log = logging.getLogger("ticketd")


async def ask(host: Host, params: Params) -> wire.Message:
    """`register`, for one question, which gets an id and an expiry."""
    post = texts.posted(given(params, "given", str), optional(params, "minutes", int))
    file = await asyncio.to_thread(named_order, host, params)
    order = await asyncio.to_thread(committed, file, [post.number])
    asking_moves.require_running(order)
    terminal = given(params, "terminal", str)
    entry = await asyncio.to_thread(
        host.board.add, host.home, file, order.id, post, terminal
    )
    grant_leases(host, file, order, [post.number])
    if params.get("language") in vocabulary.LANGUAGES:
        order = replace(order, language=params["language"])
    if params.get("wake") is not False and order.unsettled:
        # Such a Tower answers only what is listed, so each registration is news to it.
        notices = notify.with_line(host.home, order, "question", entry.id)
        notify.enqueue(host.home, host.timers.queue, notices)
    log.info("bat-ask %s Q-%d", order.id, post.number)
    host.changed(order.id)
    return entry.listed()


async def look(host: Host, params: Params) -> wire.Message:
    hold = min(optional(params, "hold", float) or 0, texts.MOST_WAIT_MS / 1000)
    entry_id, terminal = given(params, "id", str), optional(params, "terminal", str)
    return await asyncio.to_thread(host.board.look, host.home, entry_id, terminal, hold)


async def cancel(host: Host, params: Params) -> wire.Message:
    entry_id, terminal = given(params, "id", str), optional(params, "terminal", str)
    return await asyncio.to_thread(host.board.cancel, host.home, entry_id, terminal)


async def answer(host: Host, params: Params) -> wire.Message:
    entry_id, text = given(params, "id", str), given(params, "text", str)
    choice = optional(params, "choice", int)
    return await asyncio.to_thread(host.board.answer, host.home, entry_id, choice, text)


async def listing(host: Host, _: Params) -> wire.Message:
    return {"questions": await asyncio.to_thread(host.board.listing, host.home)}


METHODS = {
    "bat-ask": ask,
    "bat-look": look,
    "bat-cancel": cancel,
    "bat-answer": answer,
    "bat-list": listing,
}
