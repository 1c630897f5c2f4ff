"""Where a repository's daemon is found: on a Unix socket, or else on loopback TCP.

Each address is a file, with a heartbeat file beside it. Neither depends on the
environment, which agent hosts strip.
"""

import hashlib
import json
import os
import socket
import stat
import sys
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ticketd.system import disk

LOOPBACK = "127.0.0.1"


class Address(Struct, frozen=True):
    path: Path
    heartbeat: Path

    def connect(self, seconds: float) -> tuple[socket.socket, str | None]:
        """The connection, and the token that its requests need. Raises OSError."""
        raise NotImplementedError

    def remove(self) -> None:
        for path in (self.path, self.heartbeat):
            with suppress(OSError):
                path.unlink()


class UnixSocket(Address, frozen=True):
    def require_private(self) -> None:
        """Someone else may have made the socket's directory first."""
        directory = self.path.parent
        found = directory.lstat()
        if not stat.S_ISDIR(found.st_mode) or not disk.is_private(found):
            raise PermissionError(f"{directory} is not private to this user")

    def connect(self, seconds: float) -> tuple[socket.socket, None]:
        if sys.platform == "win32":
            raise OSError("Windows has no Unix sockets")
        self.require_private()
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(seconds)
            connection.connect(str(self.path))
        except OSError:
            connection.close()
            raise
        return connection, None


class TcpPort(Address, frozen=True):
    """Any user can reach a port, so the file that names it also holds a token."""

    def publish(self, port: int, token: str) -> None:
        facts = {"port": port, "token": token}
        disk.write_private(self.path, json.dumps(facts).encode())

    def connect(self, seconds: float) -> tuple[socket.socket, str]:
        if not disk.is_private(self.path.stat()):
            raise PermissionError(f"{self.path} is not private to this user")
        try:
            facts = json.loads(self.path.read_bytes())
            port, token = int(facts["port"]), str(facts["token"])
            connection = socket.create_connection((LOOPBACK, port), seconds)
        except (ValueError, LookupError, TypeError, OverflowError):
            raise ConnectionError(f"{self.path} names no port") from None
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection, token


def unix_socket(common_dir: Path) -> UnixSocket | None:
    """None on Windows. It is outside the repository because its path must be short."""
    if sys.platform == "win32":
        return None
    name = hashlib.sha256(os.fsencode(common_dir.resolve())).hexdigest()[:20]
    directory = Path(f"/tmp/ticketd-{os.getuid()}")
    return UnixSocket(directory / f"{name}.sock", directory / f"{name}.beat")


def tcp_port(common_dir: Path) -> TcpPort:
    directory = common_dir / "ticketd"
    return TcpPort(directory / "daemon.port", directory / "daemon.beat")


def candidates(common_dir: Path) -> list[Address]:
    """In the order in which a client tries them."""
    both = [unix_socket(common_dir), tcp_port(common_dir)]
    return [each for each in both if each]


def remove_all(common_dir: Path) -> None:
    """Clears away what a killed daemon has left."""
    for each in candidates(common_dir):
        each.remove()
