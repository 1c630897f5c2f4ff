"""What a worker has printed: a file of whole lines that keeps only its end.

Once lines have been dropped, the first line says how many bytes they had. So a reader
can keep its place, as a count of all the bytes that were ever written.
"""

import os
import re
import threading
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from ticketd.system import disk

LIMIT_BYTES = 8 << 20
_DROPPED = b"[ticketd: %d earlier bytes were dropped]\n"
_DROPPED_LINE = re.compile(rb"\[ticketd: (\d{1,18}) earlier bytes were dropped\]\n")


class TranscriptWriter:
    def __init__(self, path: Path, limit: int = LIMIT_BYTES) -> None:
        """Starts the transcript afresh."""
        self._path = path
        self._limit = limit
        self._turn = threading.Lock()
        disk.replace(path, b"")

    def copy(self, stream: BufferedIOBase) -> None:
        """Copies a stream to its end. A line above a quarter of the limit is split."""
        longest = self._limit // 4
        unfinished = b""
        while data := stream.read1(longest - len(unfinished)):
            data = unfinished + data
            end = data.rfind(b"\n") + 1
            if not end and len(data) == longest:
                end = longest
            self._write(data[:end])
            if not end:
                self._note_life()
            unfinished = data[end:]
        self._write(unfinished)

    def _note_life(self) -> None:
        """The file's time says when the worker was last heard, even in mid-line."""
        with suppress(OSError):
            os.utime(self._path)

    def _write(self, lines: bytes) -> None:
        if lines:
            # A full disk must not leave the worker blocked on its output.
            with self._turn, suppress(OSError):
                self._append(lines.removesuffix(b"\n") + b"\n")

    def _append(self, line: bytes) -> None:
        # Opened each time, since ticketd's state may be deleted at any time.
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with disk.patiently(lambda: self._path.open("ab")) as file:
            fits = file.tell() + len(line) <= self._limit
            if fits:
                file.write(line)
        if not fits:
            self._drop_older_half(line)

    def _drop_older_half(self, line: bytes) -> None:
        with self._path.open("rb") as file:
            dropped = _read_heading(file)
            lines = file.read() + line
        cut = lines.find(b"\n", len(lines) - self._limit // 2) + 1
        disk.replace(self._path, _DROPPED % (dropped + cut) + lines[cut:])


def read(path: Path, position: int = 0) -> tuple[bytes, int]:
    """The whole lines that are kept from `position` on, and the position after them."""
    try:
        with disk.patiently(lambda: path.open("rb")) as file:
            dropped = _read_heading(file)
            position = max(position, dropped)
            file.seek(file.tell() + position - dropped)
            rest = file.read()
    except OSError:
        return b"", position
    end = rest.rfind(b"\n") + 1
    return rest[:end], position + end


def _read_heading(file: IO[bytes]) -> int:
    """Returns how many bytes were dropped, and moves to the first kept one."""
    heading = _DROPPED_LINE.fullmatch(file.readline(100))
    if heading is None:
        file.seek(0)
        return 0
    return int(heading[1])
