"""The socket's methods for the helper that stands in for BAT."""

import asyncio
import logging

from msgspec import Struct
from msgspec.structs import replace

from ticketd.agents.bat import texts
from ticketd.channel import wire
from ticketd.daemon.methods import (
    Daemon,
    OfOrder,
    Params,
    checked,
    committed,
    grant_leases,
    named_order,
)
from ticketd.ops import notify
from ticketd.protocol import vocabulary
from ticketd.protocol.moves import asking_moves

log = logging.getLogger("ticketd")


class _Ask(OfOrder):
    given: str
    terminal: str
    minutes: int | None = None
    language: str | None = None


class _Look(Struct):
    id: str
    terminal: str | None = None
    hold: float | None = None


class _Answer(Struct):
    id: str
    text: str
    choice: int | None = None


async def ask(daemon: Daemon, params: Params) -> wire.Message:
    """`register`, for one question, which gets an id and an expiry."""
    asked = checked(params, _Ask)
    post = texts.posted(asked.given, asked.minutes)
    file = await asyncio.to_thread(named_order, daemon, asked)
    order = await asyncio.to_thread(committed, file, [post.number])
    asking_moves.require_running(order)
    entry = await asyncio.to_thread(
        daemon.board.add, daemon.home, file, order.id, post, asked.terminal
    )
    grant_leases(daemon, file, order, [post.number])
    if asked.language and asked.language in vocabulary.LANGUAGES:
        order = replace(order, language=asked.language)
    if asked.wake is not False and order.unsettled:
        # Such a Tower answers only what is listed, so each registration is news to it.
        notices = notify.with_line(daemon.home, order, "question", entry.id)
        notify.enqueue(daemon.home, daemon.timers.queue, notices)
    log.info("bat-ask %s Q-%d", order.id, post.number)
    daemon.changed(order.id)
    return entry.listed()


async def look(daemon: Daemon, params: Params) -> wire.Message:
    given = checked(params, _Look)
    hold = min(given.hold or 0, texts.MOST_WAIT_MS / 1000)
    return await asyncio.to_thread(
        daemon.board.look, daemon.home, given.id, given.terminal, hold
    )


async def cancel(daemon: Daemon, params: Params) -> wire.Message:
    given = checked(params, _Look)
    return await asyncio.to_thread(
        daemon.board.cancel, daemon.home, given.id, given.terminal
    )


async def answer(daemon: Daemon, params: Params) -> wire.Message:
    given = checked(params, _Answer)
    return await asyncio.to_thread(
        daemon.board.answer, daemon.home, given.id, given.choice, given.text
    )


async def listing(daemon: Daemon, _: Params) -> wire.Message:
    return {"questions": await asyncio.to_thread(daemon.board.listing, daemon.home)}


METHODS = {
    "bat-ask": ask,
    "bat-look": look,
    "bat-cancel": cancel,
    "bat-answer": answer,
    "bat-list": listing,
}
