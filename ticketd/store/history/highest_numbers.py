"""The highest question number in each version of an order, read only once."""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ticketd.protocol.reading import read
from ticketd.store import files

_WORTH_SAVING = 16  # Fewer versions are read again faster than they are saved.

Reader = Callable[[list[str]], Iterator[bytes]]  # From blobs to their contents.


class HighestNumbers:
    """A blob never changes, so what is saved holds on every branch."""

    def __init__(self, git_dir: Path, order_id: str) -> None:
        name = f"{zlib.crc32(os.fsencode(order_id)):08x}"
        self._path = git_dir / "ticketd" / "numbers" / name
        self._known = self._load()

    def of(self, blobs: Sequence[str], reader: Reader) -> list[int]:
        """For each blob, a number that none of its questions exceeds."""
        unread = [blob for blob in blobs if blob not in self._known]
        for blob, data in zip(unread, reader(unread), strict=True):
            self._known[blob] = max(read.heading_numbers(data), default=0)
        if len(unread) >= _WORTH_SAVING:
            self._save()
        return [self._known[blob] for blob in blobs]

    def _load(self) -> dict[str, int]:
        with suppress(OSError, ValueError, TypeError):
            saved = dict(json.loads(self._path.read_bytes()))
            return {blob: int(number) for blob, number in saved.items()}
        return {}

    def _save(self) -> None:
        # An encrypted blob shows no number, except to a reader that decrypts it.
        sure = {blob: number for blob, number in self._known.items() if number}
        files.save_state(self._path, json.dumps(sure).encode())
