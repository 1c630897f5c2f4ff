"""The daemon's address and its messages: one JSON object a line, each with the protocol's version."""

import json
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ticketd.errors import BadInput, bad_input
from ticketd.protocol import limits

VERSION = 1
HEARTBEAT_SECONDS = 0.4
FROZEN_SECONDS = 1.6

Message = dict[str, Any]


@dataclass(frozen=True)
class Address:
    socket: Path
    heartbeat: Path

    @property
    def private(self) -> bool:
        """Whether the socket's directory is ours alone. Someone else may have made it first."""
        found = os.lstat(self.socket.parent)
        return (
            stat.S_ISDIR(found.st_mode)
            and found.st_uid == os.getuid()
            and not found.st_mode & 0o077
        )


def address(common_dir: Path) -> Address | None:
    """None where there are no Unix sockets.

    The path is short, outside the repository, and free of the environment, which agent hosts strip.
    """
    if os.name != "posix":
        return None
    import hashlib

    name = hashlib.sha256(os.fsencode(common_dir.resolve())).hexdigest()[:20]
    directory = Path(f"/tmp/ticketd-{os.getuid()}")
    return Address(directory / f"{name}.sock", directory / f"{name}.beat")


def encode(**message: Any) -> bytes:
    return json.dumps({"v": VERSION, **message}).encode() + b"\n"


def decode(line: bytes) -> Message:
    if len(line) > limits.REQUEST_BYTES:
        raise too_large()
    try:
        message = json.loads(line.decode())
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise bad_input("A message is one JSON object on one line, in UTF-8.")
    return message


def too_large() -> BadInput:
    return BadInput(
        "too-large",
        f"The request is larger than {limits.REQUEST_BYTES >> 20} MiB, the limit.",
    )
