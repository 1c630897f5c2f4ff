"""The client's end of the daemon's socket."""

import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ticketd import __version__
from ticketd.channel import wire
from ticketd.errors import BadInput, Refused, TicketdError
from ticketd.store import files, lock
from ticketd.store.home.home import Home
from ticketd.system import address

RESTART = "Run: ticketd daemon stop && ticketd daemon start"
_GLANCE_SECONDS = 0.2
_REPLY_SECONDS = 10


class Lost(Exception):
    """The daemon is dead, frozen or of another version. The message says which."""


class DaemonLink:
    def __init__(
        self, connection: socket.socket, token: str | None, heartbeat: Path
    ) -> None:
        self.connection = connection
        self.warnings: list[str] = []
        self._token = token
        self._heartbeat = heartbeat
        self._buffer = b""
        self._beat = files.signature(heartbeat)
        self._beat_seen = time.monotonic()

    def __enter__(self) -> "DaemonLink":
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def send(self, method: str, **params: Any) -> None:
        request: wire.Message = {"method": method, "params": params}
        if self._token:
            request["token"] = self._token
        try:
            self.connection.settimeout(wire.FROZEN_SECONDS)
            self.connection.sendall(wire.encode(**request))
        except OSError:
            raise Lost("The daemon has stopped.") from None

    def call(
        self, method: str, seconds: float = _REPLY_SECONDS, **params: Any
    ) -> wire.Message:
        self.send(method, **params)
        reply = self._next_reply(seconds)
        if reply.get("v") != wire.VERSION and method not in ("status", "stop"):
            raise Lost(
                f"The daemon speaks protocol version {reply.get('v')},"
                f" this ticketd {wire.VERSION}. {RESTART}."
            )
        if error := reply.get("error"):
            raise Refused(
                error.get("code", ""), error.get("message", ""), error.get("hint", "")
            )
        if reply.get("version") != __version__ and not self.warnings:
            self.warnings.append(other_version(reply.get("version")))
        return dict(reply.get("result") or {})

    def _next_reply(self, seconds: float) -> wire.Message:
        """Skips the events that come before it."""
        while True:
            message = self.receive(seconds)
            if message is None:
                raise Lost("The daemon does not answer.")
            if "event" not in message:
                return message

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
        beat = files.signature(self._heartbeat)
        if beat != self._beat:
            self._beat, self._beat_seen = beat, time.monotonic()
        elif time.monotonic() - self._beat_seen > wire.FROZEN_SECONDS:
            raise Lost("The daemon is frozen.")


def other_version(version: object) -> str:
    return f"The daemon is ticketd {version}, and this is {__version__}. {RESTART}"


def connect(home: Home) -> DaemonLink | None:
    """None if nothing listens, or the daemon's heartbeat has stopped."""
    for each in address.candidates(home.common_dir):
        with suppress(OSError):
            if _looks_alive(home, each):
                connection, token = each.connect(wire.FROZEN_SECONDS)
                return DaemonLink(connection, token, each.heartbeat)
    return None


def _looks_alive(home: Home, where: address.Address) -> bool:
    if not where.path.exists():
        return False
    # The port of a daemon that was killed may be another program's by now.
    if isinstance(where, address.TcpPort) and not lock.is_held(home.daemon_lock):
        return False
    try:
        silence = time.time() - where.heartbeat.stat().st_mtime
    except FileNotFoundError:
        return True  # The next beat makes the file again.
    return silence <= 2 * wire.FROZEN_SECONDS


def request(
    home: Home, method: str, seconds: float = _REPLY_SECONDS, **params: Any
) -> wire.Message | None:
    """One call, for a caller that can do without the daemon. None if it failed."""
    if link := connect(home):
        with link, suppress(Lost, TicketdError):
            return link.call(method, seconds, **params)
    return None


def nudge(home: Home, order_id: str | None = None) -> None:
    """Tells the daemon, if there is one, to look again. It waits for no reply."""
    if link := connect(home):
        with link, suppress(Lost):
            link.send("changed", order=order_id)
