"""One client's connection: its requests, and the order that it waits for."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from ticketd import __version__
from ticketd.channel import client, wire
from ticketd.daemon import bat_methods, methods
from ticketd.daemon.methods import (
    Daemon,
    OfQuestions,
    Params,
    checked,
    grant_leases,
    named_order,
)
from ticketd.errors import Refused, TicketdError, bad_input
from ticketd.ops.timers.leases import Key

# Any version may look at a daemon and stop it, or an upgrade could not replace one.
_IN_ANY_VERSION = ("status", "stop")

log = logging.getLogger("ticketd")

Method = Callable[[Daemon, Params], Awaitable[wire.Message]]


class Connection:
    def __init__(
        self, daemon: Daemon, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.daemon = daemon
        self.reader = reader
        self.writer = writer
        self.awaited: str | None = None
        self._held: list[Key] = []
        self._methods: dict[str, Method] = {
            **methods.METHODS,
            "wait": self._wait,
            **bat_methods.METHODS,
        }

    async def serve(self) -> None:
        try:
            while line := await self.reader.readline():
                self._send(**await self._reply(line))
                await self.writer.drain()
        except ValueError:
            # The line is past the stream's limit. Its rest would look like the next.
            self._send(error=wire.too_large().to_json())
        except (ConnectionError, asyncio.CancelledError):
            pass
        finally:
            self._hold([])
            self.writer.close()

    def look_again(self) -> None:
        # One unread event is as good as many.
        if not self.writer.transport.get_write_buffer_size():
            self._send(event="changed", order=self.awaited)

    def _send(self, **message: Any) -> None:
        if not self.writer.is_closing():
            self.writer.write(wire.encode(version=__version__, **message))

    async def _reply(self, line: bytes) -> wire.Message:
        try:
            method, params = self._decode(line)
            return {"result": await method(self.daemon, params)}
        except TicketdError as error:
            log.info("refused: %s", error.code)
            return {"error": error.to_json()}

    def _decode(self, line: bytes) -> tuple[Method, Params]:
        request = wire.decode(line)
        self.daemon.listener.require_token(request)
        name, params = request.get("method"), request.get("params", {})
        if request.get("v") != wire.VERSION and name not in _IN_ANY_VERSION:
            raise Refused(
                "version-mismatch",
                f"This daemon speaks protocol version {wire.VERSION},"
                " and the request another.",
                client.RESTART,
            )
        method = None
        if isinstance(name, str):
            method = self._methods.get(name)
        if method is None or not isinstance(params, dict):
            raise bad_input(
                "A request has `params`, an object, and a `method`:"
                f" {', '.join(self._methods)}."
            )
        return method, params

    async def _wait(self, daemon: Daemon, params: Params) -> wire.Message:
        """Holds the leases, and sends `changed` events, while the connection lasts."""
        given = checked(params, OfQuestions)
        numbers = given.questions
        file = await asyncio.to_thread(named_order, daemon, given)
        order = await asyncio.to_thread(file.read)
        grant_leases(daemon, file, order, numbers)
        self.awaited = file.id
        self._hold([(order.id, number) for number in numbers])
        return daemon.page.link_to(order.id)

    def _hold(self, keys: list[Key]) -> None:
        self.daemon.leases.hold(keys)
        self.daemon.leases.let_go(self._held)
        if self._held:
            self.daemon.reconsider()
        self._held = keys
