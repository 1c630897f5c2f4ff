"""The client's end of the daemon's socket."""

import socket
import time
from contextlib import suppress
from typing import Any

from ticketd import __version__
from ticketd.channel import wire
from ticketd.errors import BadInput, Refused, TicketdError
from ticketd.store import files
from ticketd.store.home import Home

RESTART = "Run: ticketd daemon stop && ticketd daemon start"
_GLANCE_SECONDS = 0.2
_REPLY_SECONDS = 10


class Lost(Exception):
    """The daemon is dead, frozen or of another version. The message says which."""


class Link:
    def __init__(self, connection: socket.socket, address: wire.Address) -> None:
        self.connection = connection
        self.address = address
        self.warnings: list[str] = []
        self._buffer = b""
        self._beat = files.signature(address.heartbeat)
        self._beat_seen = time.monotonic()

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def send(self, method: str, **params: Any) -> None:
        try:
            self.connection.settimeout(wire.FROZEN_SECONDS)
            self.connection.sendall(wire.encode(method=method, params=params))
        except OSError:
            raise Lost("The daemon has stopped.") from None

    def call(
        self, method: str, seconds: float = _REPLY_SECONDS, **params: Any
    ) -> wire.Message:
        self.send(method, **params)
        while (reply := self.receive(seconds)) and "event" in reply:
            pass
        if reply is None:
            raise Lost("The daemon does not answer.")
        if reply.get("v") != wire.VERSION and method not in ("status", "stop"):
            raise Lost(
                f"The daemon speaks protocol version {reply.get('v')}, this ticketd"
                f" {wire.VERSION}. {RESTART}."
            )
        if error := reply.get("error"):
            raise Refused(
                error.get("code", ""), error.get("message", ""), error.get("hint", "")
            )
        if reply.get("version") != __version__ and not self.warnings:
            self.warnings.append(
                f"The daemon is ticketd {reply.get('version')}, and this is"
                f" {__version__}. {RESTART}"
            )
        return dict(reply.get("result") or {})

    def receive(self, seconds: float) -> wire.Message | None:
        """The next message, or None if there is none in time."""
        until = time.monotonic() + seconds
        while b"\n" not in self._buffer:
            left = until - time.monotonic()
            if left <= 0:
                return None
            try:
                self.connection.settimeout(min(left, _GLANCE_SECONDS))
                chunk = self.connection.recv(65536)
            except TimeoutError:
                self._check_pulse()
                continue
            except OSError:
                chunk = b""
            if not chunk:
                raise Lost("The daemon has stopped.")
            self._buffer += chunk
        line, _, self._buffer = self._buffer.partition(b"\n")
        try:
            return wire.decode(line)
        except BadInput:
            raise Lost(f"The daemon's reply cannot be read. {RESTART}.") from None

    def _check_pulse(self) -> None:
        beat = files.signature(self.address.heartbeat)
        if beat != self._beat:
            self._beat, self._beat_seen = beat, time.monotonic()
        elif time.monotonic() - self._beat_seen > wire.FROZEN_SECONDS:
            raise Lost("The daemon is frozen.")


def connect(home: Home) -> Link | None:
    """None if the daemon is plainly absent: nothing listens, or its heart has not beaten for a while."""
    address = wire.address(home.common_dir)
    if address is None:
        return None
    with suppress(OSError):
        if not address.socket.exists() or not address.private:
            return None
        beat = files.signature(address.heartbeat)
        if beat and time.time() - beat[0] / 1e9 > 2 * wire.FROZEN_SECONDS:
            return None
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(wire.FROZEN_SECONDS)
            connection.connect(str(address.socket))
            return Link(connection, address)
        except OSError:
            connection.close()
    return None


def request(
    home: Home, method: str, seconds: float = _REPLY_SECONDS, **params: Any
) -> wire.Message | None:
    """One call, for a caller that can do without the daemon. None if it could not be made."""
    if link := connect(home):
        with link, suppress(Lost, TicketdError):
            return link.call(method, seconds, **params)
    return None


def nudge(home: Home, order_id: str | None = None) -> None:
    """Tells the daemon, if there is one, to look again. It does not wait for a reply."""
    if link := connect(home):
        with link, suppress(Lost):
            link.send("changed", order=order_id)
