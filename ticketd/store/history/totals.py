"""What an order's versions add up to, saved so that only new ones have to be read."""

import hashlib
from contextlib import suppress
from pathlib import Path

from ticketd.store import files

_WORTH_SAVING = 16  # Fewer versions are read again faster than their total is saved.


class Total:
    """`value` stands for the first `count` of the blobs, which may be none."""

    def __init__(self, git_dir: Path, name: str, blobs: list[str]) -> None:
        self._blobs = blobs
        self._path = git_dir.joinpath("ticketd", "sums", _digest([name]))
        self.count, self.value = self._load()

    def save(self, value: bytes) -> None:
        """`value` stands for all of the blobs."""
        if self.count < len(self._blobs) and len(self._blobs) >= _WORTH_SAVING:
            heading = f"{len(self._blobs)} {_digest(self._blobs)} {_digest([value])}\n"
            files.save_state(self._path, heading.encode() + value)

    def _load(self) -> tuple[int, bytes]:
        with suppress(OSError, ValueError):
            heading, value = self._path.read_bytes().split(b"\n", 1)
            count, *digests = heading.decode().split()
            if digests == [_digest(self._blobs[: int(count)]), _digest([value])]:
                return int(count), value
        return 0, b""


def _digest(parts: list[str] | list[bytes]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
