"""All active orders, through a cache. No write ever reads it.

A row holds until its file's stat changes, or a commit touches the file.
"""

import os
import pickle
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import ticketd.protocol
from ticketd.protocol import names
from ticketd.protocol.statuses import FINISHED, standard_status
from ticketd.store import files
from ticketd.store.checkout import ARCHIVE, Checkout, config_files, file_names
from ticketd.store.history import versions
from ticketd.store.history.versions import Progress
from ticketd.store.home.home import Home
from ticketd.store.order_file import OrderFile

if TYPE_CHECKING:
    from ticketd.protocol.model import Order

# A file that is written twice within one tick of the clock keeps its signature.
_SETTLE_NS = 50_000_000
_COARSE_SETTLE_NS = 2_000_000_000
_WORTH_SHOWING = 500  # Fewer orders are read in about a second.


class Row(NamedTuple):
    """After the signature come the fields of `summaries.Summary`."""

    checkout: Checkout
    name: str
    signature: files.Signature | None
    heading: dict[str, Any]
    problem: str | None
    lost: str | None
    live: bool
    has_questions: bool
    keys: tuple[str, ...]
    fingerprint: int
    pickled: bytes
    in_head: bool
    in_hand: bool
    last_record: float
    is_committed: bool

    @property
    def id(self) -> str:
        stated = self.heading.get("stated_id") or self.heading.get("id")
        return str(stated or self.file.id)

    @property
    def file(self) -> OrderFile:
        return OrderFile(self.checkout, self.name)

    def order(self) -> "Order":
        return self.orders()[0]

    def orders(self) -> "tuple[Order, Order | None]":
        """The order as it stands, and as it is committed."""
        if not self.pickled:
            return self.file.read(), self.file.committed()
        order, committed = pickle.loads(self.pickled)
        return order, committed


class _Cache(NamedTuple):
    version: object = None  # All else that the rows depend on.
    tip: str | None = None
    # By file name, a row from its signature on.
    rows: dict[str, tuple[Any, ...]] = {}  # noqa: RUF012


class Listing:
    """Keep one to list again and again: it reads the cache from disk only once."""

    def __init__(self, home: Home, progress: Progress = versions.unshown) -> None:
        self.home = home
        self._progress = progress
        self._caches: dict[Path, _Cache] = {}

    def rows(self, home: Home | None = None) -> list[Row]:
        """By file name. `home` is a fresher view of the same repository."""
        self.home = home or self.home
        main, *others = self.home.checkouts()
        present = file_names(main.directory)
        rows = self._rows(main, present)
        if others:
            rows += self._rows_elsewhere(others, present)
        return sorted(rows, key=lambda row: row.name)

    def archived(self) -> list[Row]:
        main = self.home.main
        archive = Checkout(main.root, f"{main.folder}/{ARCHIVE}", main.known_git_dir)
        return self._rows(archive, sorted(file_names(archive.directory)))

    def _rows_elsewhere(self, others: list[Checkout], in_main: list[str]) -> list[Row]:
        """The orders that only linked worktrees have."""
        rows = []
        seen_names = set(in_main)
        seen_ids: set[str | None] = set()
        for checkout in others:
            present = set(file_names(checkout.directory)) - seen_names
            if not present:
                continue
            if not seen_ids:
                archived = self.home.main.archived_ids()
                seen_ids = {None, *map(names.id_of_file, in_main), *archived}
            new = [name for name in present if names.id_of_file(name) not in seen_ids]
            seen_ids.update(map(names.id_of_file, new))
            seen_names.update(new)
            rows += self._rows(checkout, new)
        return rows

    def _rows(self, checkout: Checkout, present: list[str]) -> list[Row]:
        if not present:
            return []
        key = zlib.crc32(os.fsencode(checkout.directory))
        path = self.home.state_dir / "cache" / f"listing-{key:08x}"
        old = self._caches.get(path) or _load(path)
        version, tip = _version(checkout), versions.tip(checkout)
        known = {}
        if old.version == version:
            known = _untouched(checkout, old, tip)
        rows, changed = _sort_out(checkout, present, known)
        if changed:
            rows |= _read(checkout, changed, self._progress)
        self._caches[path] = _Cache(version, tip, rows)
        if changed or old.tip != tip or len(rows) != len(old.rows):
            files.save_state(path, pickle.dumps((version, tip, rows)))
        return [Row(checkout, name, *row) for name, row in rows.items()]


def problems(rows: list[Row]) -> list[str]:
    left_out = [f"Left out: {row.problem}" for row in rows if row.problem]
    return left_out + losses(rows)


def losses(rows: list[Row]) -> list[str]:
    """A warning for each unfinished order of which a commit has lost records."""
    return [
        row.lost
        for row in rows
        if row.lost and standard_status(row.heading["status"]) not in FINISHED
    ]


def with_committed(rows: Iterable[Row]) -> "list[tuple[Row, Order, Order | None]]":
    """Each row with its order as it stands, and as it is committed."""
    return [(row, *row.orders()) for row in sorted(rows, key=lambda row: row.name)]


def _version(checkout: Checkout) -> object:
    with os.scandir(ticketd.protocol.__path__[0]) as sources:
        reader = sum(each.stat().st_mtime_ns for each in sources if each.is_file())
    settings = [files.read(path) for path in config_files(checkout.directory)]
    return str(checkout.directory), reader, os.stat(__file__).st_mtime_ns, settings


def _load(path: Path) -> _Cache:
    # Whatever is wrong with a cache, the files say it all again.
    with suppress(Exception):
        version, tip, rows = pickle.loads(path.read_bytes())
        return _Cache(version, tip, dict(rows))
    return _Cache()


def _untouched(
    checkout: Checkout, cache: _Cache, tip: str | None
) -> dict[str, tuple[Any, ...]]:
    touched = versions.touched(checkout, cache.tip, tip)
    if touched is None:
        return {}
    return {name: row for name, row in cache.rows.items() if name not in touched}


def _sort_out(
    checkout: Checkout, present: list[str], known: dict[str, tuple[Any, ...]]
) -> tuple[dict[str, tuple[Any, ...]], dict[str, files.Signature | None]]:
    """The rows that still hold, and the other orders with the signatures to save."""
    unchanged = {}
    changed = {}
    started = time.time_ns()
    prefix = f"{checkout.directory}{os.sep}"
    for name in present:
        row = known.get(name)
        if row is None and not names.id_of_file(name):
            continue
        try:
            signature = files.signature_of(os.stat(prefix + name))
        except OSError:
            continue
        if row and row[0] == signature:
            unchanged[name] = row
        elif os.path.isfile(prefix + name):
            changed[name] = _if_settled(signature, started)
    return unchanged, changed


def _if_settled(signature: files.Signature, now_ns: int) -> files.Signature | None:
    modified, changed = signature[:2]
    fine_clock = max(modified, changed) % 10**9 != 0
    settle = _SETTLE_NS if fine_clock else _COARSE_SETTLE_NS
    return signature if now_ns - changed > settle else None


def _read(
    checkout: Checkout,
    signatures: dict[str, files.Signature | None],
    progress: Progress,
) -> dict[str, tuple[Any, ...]]:
    from ticketd.store import summaries  # A warm listing does without the reader.

    steps: Iterable[tuple[str, summaries.Summary, bool]]
    steps = summaries.of(checkout, list(signatures))
    if len(signatures) >= _WORTH_SHOWING:
        versions.index(checkout, progress)
        steps = progress(steps, len(signatures), "Reading the orders ")
    rows = {}
    for name, summary, final in steps:
        rows[name] = (signatures[name] if final else None, *summary)
    return rows
