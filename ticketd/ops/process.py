"""This process's own streams, for the doors: they do not import `system`."""

import io
import os
import sys
import threading
from contextlib import suppress

from ticketd.system.processes import stdin_has_data, stdin_is_terminal

__all__ = ["print_utf8", "read_stdin", "stdin_has_data", "stdin_is_terminal"]

STDIN_SECONDS = 10
_BEGIN_SECONDS = 1


def print_utf8() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def read_stdin(limit: int, required: bool = True) -> bytes | None:
    """It stops once it is past the limit. None if stdin does not end in time.

    An agent's shell often leaves stdin open and silent, which must not hang this.
    """
    data = bytearray()

    def read() -> None:
        with suppress(OSError):
            while len(data) <= limit and (chunk := os.read(0, 65536)):
                data.extend(chunk)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    reader.join(_BEGIN_SECONDS)
    if not data and not required:
        return b""
    reader.join(STDIN_SECONDS - _BEGIN_SECONDS)
    return None if reader.is_alive() else bytes(data)
