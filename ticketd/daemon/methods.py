"""The socket's methods, for one connection."""

import asyncio
import logging
import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ticketd import __version__
from ticketd.agents.bat import texts
from ticketd.agents.bat.board import Board
from ticketd.channel import client, sent_log, wire
from ticketd.errors import BadInput, Refused, TicketdError, bad_input
from ticketd.ops.background.leases import Key
from ticketd.ops.worker import ask
from ticketd.protocol import names, transitions, vocabulary
from ticketd.protocol.model import Order
from ticketd.store import history
from ticketd.store.checkout import OrderFile
from ticketd.store.opening import open_home

if TYPE_CHECKING:
    from ticketd.daemon.server import Server

log = logging.getLogger("ticketd")

Params = dict[str, Any]
T = TypeVar("T")


@cache
def _board(_: "Server") -> Board:
    return Board()


class Connection:
    def __init__(
        self,
        server: "Server",
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self.server = server
        self.reader = reader
        self.writer = writer
        self.awaited: str | None = None
        self.held: list[Key] = []

    async def serve(self) -> None:
        try:
            while line := await self.reader.readline():
                self._send(**await self._reply(line))
                await self.writer.drain()
        except (
            ValueError
        ):  # The stream's limit: the rest of that line cannot be told from the next.
            self._send(error=wire.too_large().to_json())
        except (ConnectionError, asyncio.CancelledError):
            pass
        finally:
            self._hold([])
            self.writer.close()

    def _send(self, **message: Any) -> None:
        if not self.writer.is_closing():
            self.writer.write(wire.encode(version=__version__, **message))

    def look_again(self) -> None:
        if (
            not self.writer.transport.get_write_buffer_size()
        ):  # One unread nudge is as good as many.
            self._send(event="changed", order=self.awaited)

    async def _reply(self, line: bytes) -> wire.Message:
        methods = {
            "status": self._status,
            "stop": self._stop,
            "changed": self._changed,
            "register": self._register,
            "wait": self._wait,
            "notify": self._notify,
            "bat-ask": self._bat_ask,
            "bat-look": self._bat_look,
            "bat-cancel": self._bat_cancel,
            "bat-answer": self._bat_answer,
            "bat-list": self._bat_list,
        }
        try:
            request = wire.decode(line)
            self.server.listener.require_token(request)
            name, params = request.get("method"), request.get("params", {})
            # Any version may look at a daemon and stop it, or an upgrade could never replace one.
            if request.get("v") != wire.VERSION and name not in ("status", "stop"):
                message = (
                    f"This daemon speaks protocol version {wire.VERSION}, and the"
                    " request another."
                )
                raise Refused("version-mismatch", message, client.RESTART)
            if (
                not isinstance(name, str)
                or name not in methods
                or not isinstance(params, dict)
            ):
                raise bad_input(
                    "A request has `params`, an object, and a `method`:"
                    f" {', '.join(methods)}."
                )
            return {"result": await methods[name](params)}
        except TicketdError as error:
            log.info("refused: %s", error.code)
            return {"error": error.to_json()}

    async def _status(self, _: Params) -> wire.Message:
        server = self.server
        return {
            "pid": os.getpid(),
            "socket": server.listener.name,
            "url": server.url,
            "version": __version__,
            "protocol": wire.VERSION,
            "waiters": sum(each.awaited is not None for each in server.connections),
            "leases": server.leases.report(server.home.settings.lease_seconds),
        }

    async def _stop(self, _: Params) -> wire.Message:
        self.server.stop("asked to")
        return {}

    async def _changed(self, params: Params) -> wire.Message:
        self.server.changed(None if params.get("order") is None else _order_id(params))
        return {}

    async def _register(self, params: Params) -> wire.Message:
        """With `wake` false, the Tower sleeps on until the batch's last question."""
        file, order = await asyncio.to_thread(self._committed, params, strict=True)
        self._grant(file, order, _numbers(params))
        keys = [sent_log.woken_key(order, question) for question in order.unsettled]
        woke = params.get("wake") is not False and self.server.waker.submit(
            self.server.home, order, "question", keys
        )
        log.info("register %s %s", order.id, names.refs(_numbers(params)))
        self.server.changed(order.id)
        return {"woke": woke, **await self.server.link_to(order.id)}

    async def _wait(self, params: Params) -> wire.Message:
        """Holds the questions' leases, and sends `changed` events, for as long as the connection lasts."""
        file, order = await asyncio.to_thread(self._committed, params, strict=False)
        self._grant(file, order, _numbers(params))
        self.awaited = file.id
        self._hold([(order.id, number) for number in _numbers(params)])
        return await self.server.link_to(order.id)

    async def _notify(self, params: Params) -> wire.Message:
        event, language = params.get("event"), params.get("language", vocabulary.EN)
        if (
            event not in ("help", "done", "partial")
            or language not in vocabulary.LANGUAGES
        ):
            raise bad_input(
                "`event` is help, done or partial, and `language` is en or zh-TW."
            )
        order = Order(_order_id(params), None, None, language)
        return {
            "woke": self.server.waker.submit(
                self.server.home, order, event, [f"{event} {os.urandom(8).hex()}"]
            )
        }

    async def _bat_ask(self, params: Params) -> wire.Message:
        """`register`, for a Control Tower worker: one question, which gets an id and an expiry."""
        server = self.server
        post = texts.posted(
            _given(params, "given", str), _optional(params, "minutes", int)
        )
        file, order = await asyncio.to_thread(
            self._committed, params | {"questions": [post.number]}, strict=True
        )
        transitions.require_running(order)
        terminal = _given(params, "terminal", str)
        entry = await asyncio.to_thread(
            _board(server).add, server.home, file, order.id, post, terminal
        )
        self._grant(file, order, [post.number])
        if params.get("wake") is not False and order.unsettled:
            # Such a Tower answers only what is listed or marked, so each registration is news to it.
            keys = [
                entry.id,
                *(sent_log.woken_key(order, question) for question in order.unsettled),
            ]
            language = (
                params["language"]
                if params.get("language") in vocabulary.LANGUAGES
                else order.language
            )
            server.waker.submit(
                server.home, replace(order, language=language), "question", keys
            )
        log.info("bat-ask %s Q-%d", order.id, post.number)
        server.changed(order.id)
        return entry.listed()

    async def _bat_look(self, params: Params) -> wire.Message:
        hold = min(_optional(params, "hold", float) or 0, texts.MOST_WAIT_MS / 1000)
        asked = _given(params, "id", str), _optional(params, "terminal", str)
        return await asyncio.to_thread(
            _board(self.server).look, self.server.home, *asked, hold
        )

    async def _bat_cancel(self, params: Params) -> wire.Message:
        asked = _given(params, "id", str), _optional(params, "terminal", str)
        return await asyncio.to_thread(
            _board(self.server).cancel, self.server.home, *asked
        )

    async def _bat_answer(self, params: Params) -> wire.Message:
        given = (
            _given(params, "id", str),
            _optional(params, "choice", int),
            _given(params, "text", str),
        )
        return await asyncio.to_thread(
            _board(self.server).answer, self.server.home, *given
        )

    async def _bat_list(self, _: Params) -> wire.Message:
        return {
            "questions": await asyncio.to_thread(
                _board(self.server).listing, self.server.home
            )
        }

    def _hold(self, keys: list[Key]) -> None:
        self.server.leases.hold(keys)
        self.server.leases.let_go(self.held)
        if self.held:
            self.server.reconsider()
        self.held = keys

    def _grant(self, file: OrderFile, order: Order, numbers: list[int]) -> None:
        leased = (
            each
            for each in order.unsettled
            if each.number in numbers and each.blocks and not each.file_channel
        )
        self.server.leases.grant((order.id, question.number) for question in leased)
        if file.checkout != self.server.home.main:
            self.server.timers.registered[order.id] = file

    def _committed(self, params: Params, strict: bool) -> tuple[OrderFile, Order]:
        """The daemon takes nobody's word that a question is committed."""
        home, numbers, root = self.server.home, _numbers(params), params.get("checkout")
        if root is not None and root != str(home.main.root):
            if (
                not isinstance(root, str)
                or not root.isprintable()
                or not Path(root).is_absolute()
            ):
                raise bad_input("`checkout` is the absolute path of a work tree.")
            other = open_home(Path(root), environ={"CT_HOME": root})
            if other.common_dir != home.common_dir:
                raise bad_input("`checkout` belongs to another repository.")
            home = other
        try:
            file = home.locate(_order_id(params))
        except BadInput:  # The folder may be newer than the last scan.
            file = home.refreshed().locate(_order_id(params))
        if not strict:
            return file, file.read()
        in_head = history.committed(file, history.open_history(file.checkout.root))
        known = in_head and all(in_head.find(number) for number in numbers)
        return file, ask.require_committed(
            file, in_head if in_head and known else file.read(), in_head, numbers
        )


def _given(params: Params, name: str, kind: type[T]) -> T:
    if not isinstance(value := params.get(name), kind):
        raise bad_input(f"`{name}` is missing, or is not of type {kind.__name__}.")
    return value


def _optional(params: Params, name: str, kind: type[T]) -> T | None:
    return None if params.get(name) is None else _given(params, name, kind)


def _order_id(params: Params) -> str:
    if not isinstance(order_id := params.get("order"), str):
        raise bad_input("`order` is an order's ID.")
    return names.parse_id(order_id[:64])


def _numbers(params: Params) -> list[int]:
    numbers = params.get("questions", [])
    if not isinstance(numbers, list) or not all(
        type(each) is int and 0 <= each < 10**9 for each in numbers
    ):
        raise bad_input("`questions` is an array of question numbers.")
    return numbers
