"""The daemon's end of its address: a Unix socket where one can be had, else TCP."""

import asyncio
import logging
import secrets
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from ticketd.channel import wire
from ticketd.errors import Refused
from ticketd.protocol import limits
from ticketd.store.home.home import Home
from ticketd.system import address, disk

Accept = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

_BACKLOG = 512

log = logging.getLogger("ticketd")


def remove_leftovers(common_dir: Path) -> None:
    """The caller holds the daemon's lock, so any address that exists is stale."""
    if any(inode(each.path) for each in address.candidates(common_dir)):
        log.info("removing a leftover socket")
    address.remove_all(common_dir)


class Listener:
    name: str  # The socket's path, or the host and port.
    _address: address.Address
    _server: asyncio.Server

    def __init__(self, home: Home, accept: Accept) -> None:
        self._common_dir = home.common_dir
        self._wants_tcp = home.settings.is_on("tcp")
        self._accept = accept
        self._token: str | None = None
        self._inode: int | None = None

    async def open(self) -> None:
        remove_leftovers(self._common_dir)
        unix = address.unix_socket(self._common_dir)
        if unix and not self._wants_tcp:
            try:
                await self._open_unix(unix)
                return
            except OSError as error:
                log.info("using TCP, since there can be no Unix socket: %s", error)
        await self._open_tcp(address.tcp_port(self._common_dir))

    async def _open_unix(self, unix: address.UnixSocket) -> None:
        if sys.platform == "win32":
            raise OSError("Windows has no Unix sockets")
        unix.path.parent.mkdir(mode=0o700, exist_ok=True)
        unix.require_private()
        unix.heartbeat.touch()
        self._server = await asyncio.start_unix_server(
            self._accept, unix.path, limit=limits.REQUEST_BYTES, backlog=_BACKLOG
        )
        unix.path.chmod(0o600)
        self._token = None
        self._opened(unix, str(unix.path))

    async def _open_tcp(self, tcp: address.TcpPort) -> None:
        self._token = secrets.token_urlsafe(32)
        self._server = await asyncio.start_server(
            self._accept,
            address.LOOPBACK,
            port=0,
            limit=limits.REQUEST_BYTES,
            backlog=_BACKLOG,
        )
        port = self._server.sockets[0].getsockname()[1]
        tcp.publish(port, self._token)
        if not disk.is_private(tcp.path.stat()):
            tcp.remove()
            message = f"This file system cannot keep {tcp.path} private."
            raise Refused("daemon-failed", message, "Everything works without it.")
        tcp.heartbeat.touch()
        self._opened(tcp, f"{address.LOOPBACK}:{port}")

    def _opened(self, where: address.Address, name: str) -> None:
        self._address = where
        self._inode = inode(where.path)
        self.name = name

    def require_token(self, request: wire.Message) -> None:
        if self._token is None:
            return
        given = request.get("token")
        comparable = isinstance(given, str) and given.isascii()
        if not comparable or not secrets.compare_digest(str(given), self._token):
            message = "A request over TCP needs the daemon's token."
            raise Refused("bad-token", message, "It is in .git/ticketd/daemon.port.")

    def beat(self) -> None:
        with suppress(OSError):
            self._address.heartbeat.touch()

    async def reopen_if_removed(self) -> None:
        """Something may have cleaned /tmp, or deleted ticketd's state."""
        if not self._is_ours():
            self._server.close()
            await self.open()

    def close(self) -> None:
        if self._is_ours():
            self._address.remove()
        self._server.close()

    def _is_ours(self) -> bool:
        return inode(self._address.path) == self._inode


def inode(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None
