"""What an order's versions add up to, saved so that only new ones have to be read."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct

from ticketd.protocol.merging import lineage, version
from ticketd.protocol.merging.version import Version
from ticketd.protocol.reading import read
from ticketd.store import state
from ticketd.store.state import Place, Table

_WORTH_SAVING = 16  # Fewer versions are read again faster than they are saved.

Reader = Callable[[list[str]], Iterator[bytes]]  # From blobs to their contents.


class _Saved(Struct, array_like=True):
    count: int  # It is the sum of the first so many versions.
    digest: bytes
    data: bytes


_SUMS = Table("sum", _Saved)
_HIGHEST = Table("highest", dict[str, int])


class Sum:
    """One file's history, added up from where that was last saved."""

    def __init__(
        self, place: Place, shape: str, name: str, language: str, blobs: list[str]
    ) -> None:
        self._place = place
        self._shape = shape
        self._name = name
        self._language = language
        self._blobs = blobs
        self._saved = self._load()
        done = self._saved.count if self._saved else 0
        self.wanted = []
        if len(blobs) > max(done, 1):  # The last one added is needed again.
            self.wanted = blobs[max(done - 1, 0) :]

    def version(self, data: bytes) -> Version:
        return version.of(data, self._name, self._language)

    def add_up(self, contents: Iterator[bytes]) -> Version | None:
        """Takes the wanted blobs from `contents`. None if there is just one version."""
        so_far = self.version(self._saved.data) if self._saved else None
        if not self.wanted:
            return so_far
        versions = map(self.version, islice(contents, len(self.wanted)))
        first = next(versions)
        whole = lineage.add_up(so_far or first, chain([first], versions))
        if (count := len(self._blobs)) >= _WORTH_SAVING:
            saved = _Saved(count, self._digest(count), whole.data)
            _SUMS.put(self._place, saved, self._name)
        return whole

    def _load(self) -> _Saved | None:
        if len(self._blobs) < _WORTH_SAVING:
            return None
        saved = _SUMS.get(self._place, self._name)
        return saved if saved and saved.digest == self._digest(saved.count) else None

    def _digest(self, count: int) -> bytes:
        depends_on = (
            state.code_stamp(),
            self._shape,
            self._language,
            self._blobs[:count],
        )
        return hashlib.sha256(repr(depends_on).encode()).digest()


def highest_numbers(
    place: Place, shape: str, order_id: str, blobs: Sequence[str], reader: Reader
) -> list[int]:
    """For each blob, a number that none of its questions exceeds."""
    key = f"{order_id} {shape} {state.code_stamp()}"
    known = _HIGHEST.get(place, key) or {}
    unread = [blob for blob in blobs if blob not in known]
    for blob, data in zip(unread, reader(unread), strict=True):
        known[blob] = max(read.heading_numbers(data), default=0)
    if len(unread) >= _WORTH_SAVING:
        # An encrypted blob shows no number, except to a reader that decrypts it.
        _HIGHEST.put(place, {blob: top for blob, top in known.items() if top}, key)
    return [known[blob] for blob in blobs]
