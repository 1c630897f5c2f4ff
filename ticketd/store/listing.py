"""All active orders, through a cache. No write ever reads it.

A row holds until its file's stat changes, or a commit touches the file. A finished
order is only skimmed: its body and its history are read when someone asks for them.
"""

import os
import pickle
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakValueDictionary

from msgspec import Struct
from msgspec.structs import astuple

from ticketd.protocol import names
from ticketd.protocol.statuses import FINISHED, standard_status
from ticketd.store import files, state
from ticketd.store.checkout import ARCHIVE, Checkout, config_files, file_names
from ticketd.store.git.walks import Tip
from ticketd.store.history.versions import History, Progress, unshown
from ticketd.store.home.home import Home
from ticketd.store.order_file import OrderFile

if TYPE_CHECKING:
    from ticketd.protocol.model import Order

# A file that is written twice within one tick of the clock keeps its signature.
_SETTLE_NS = 50_000_000
_COARSE_SETTLE_NS = 2_000_000_000
_WORTH_SHOWING = 500  # Fewer orders are read in about a second.

_SAVED = state.Table("listing", bytes)


class Row(NamedTuple):
    """After the signature come the fields of `summaries.Summary`."""

    checkout: Checkout
    name: str
    signature: files.Signature | None
    heading: dict[str, Any]  # The order without its questions. Empty if unreadable.
    problem: str | None
    lost: str | None  # A warning that a commit has lost records. See `with_losses`.
    live: bool  # Someone has still to answer, receive or resume something.
    has_questions: bool
    keys: tuple[str, ...]  # Those of its answered questions.
    fingerprint: int
    pickled: bytes  # Its orders, if it has records and is not skimmed.
    in_head: bool  # Some version of it is committed.
    in_hand: bool  # `work` has it, and has yet to finish or to check it.
    quiet_since: float  # No record is later.
    is_committed: bool  # It has records, and its file is just as in HEAD.
    is_skimmed: bool

    @property
    def id(self) -> str:
        stated = self.heading.get("stated_id") or self.heading.get("id")
        return str(stated or self.file.id)

    @property
    def file(self) -> OrderFile:
        return OrderFile(self.checkout, self.name)

    @property
    def has_records(self) -> bool:
        """It may be true of a skimmed order that has none."""
        return self.is_skimmed or bool(self.pickled)

    def changed_since(self, seconds: float) -> bool:
        """Whether it has a record that late. One that is clearly older stays shut."""
        if self.quiet_since < seconds or not self.is_skimmed:
            return self.quiet_since >= seconds
        from ticketd.protocol.runs import timeline  # It loads the whole model.

        return timeline.last_record(self.order()) >= seconds

    def order(self) -> "Order":
        return self.orders()[0]

    def orders(self) -> "tuple[Order, Order | None]":
        """The order as it stands, and as it is committed."""
        if self.is_skimmed:
            data = self.file.data()
            if files.signature(self.file.path) == self.signature:
                order = self.file.parse(data)
                return order, order
        if not self.pickled:
            return self.file.read(), self.file.committed()
        order, committed = pickle.loads(self.pickled)
        return order, committed


class _Cache(Struct, frozen=True, weakref=True):
    version: object = None  # All else that the rows depend on.
    tip: Tip | None = None
    # By file name, a row from its signature on.
    rows: dict[str, tuple[Any, ...]] = {}


# The listings of one process share their rows, which are most of a daemon's memory.
_IN_USE: WeakValueDictionary[str, _Cache] = WeakValueDictionary()


class Listing:
    """Keep one to list again and again: it reads the cache from disk only once."""

    def __init__(self, home: Home, progress: Progress = unshown) -> None:
        self.home = home
        self._progress = progress
        self._caches: dict[str, _Cache] = {}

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
        key = str(checkout.directory)
        old = _IN_USE.get(key) or self._caches.get(key) or _load(self.home, key)
        version, history = _version(checkout), History(checkout)
        known = {}
        if old.version == version and old.tip:
            known = _untouched(old.rows, history.touched_since(old.tip))
        rows, changed = _sort_out(checkout, present, known)
        if changed:
            rows |= _read(checkout, history, changed, self._progress)
        new = self._caches[key] = _IN_USE[key] = _Cache(version, history.tip, rows)
        if changed or old.tip != new.tip or len(rows) != len(old.rows):
            _SAVED.put(self.home, pickle.dumps(astuple(new)), key)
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


def with_losses(rows: list[Row]) -> list[Row]:
    """Those of which a commit has lost records. It reads even the finished ones'."""
    from ticketd.store import summaries  # A warm listing does without the reader.

    lost = {row.file for row in rows if row.lost}
    for checkout in {row.checkout for row in rows}:
        unread = [
            row.name for row in rows if row.is_skimmed and row.checkout == checkout
        ]
        read = summaries.of(checkout, History(checkout), unread, skims=False)
        lost.update(OrderFile(checkout, name) for name, each, _ in read if each.lost)
    return [row for row in rows if row.file in lost]


def with_committed(rows: Iterable[Row]) -> "list[tuple[Row, Order, Order | None]]":
    """Each row with its order as it stands, and as it is committed."""
    return [(row, *row.orders()) for row in sorted(rows, key=lambda row: row.name)]


def _version(checkout: Checkout) -> object:
    settings = [files.read(path) for path in config_files(checkout.directory)]
    return state.code_stamp(), settings


def _load(home: Home, key: str) -> _Cache:
    with suppress(Exception):  # Another release may have saved other classes.
        return _Cache(*pickle.loads(_SAVED.get(home, key) or b""))
    return _Cache()


def _untouched(
    rows: dict[str, tuple[Any, ...]], touched: set[str] | None
) -> dict[str, tuple[Any, ...]]:
    if touched is None:
        return {}
    return {name: row for name, row in rows.items() if name not in touched}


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
    history: History,
    signatures: dict[str, files.Signature | None],
    progress: Progress,
) -> dict[str, tuple[Any, ...]]:
    from ticketd.store import summaries  # A warm listing does without the reader.

    steps: Iterable[tuple[str, summaries.Summary, bool]]
    steps = summaries.of(checkout, history, list(signatures))
    if len(signatures) >= _WORTH_SHOWING:
        steps = progress(steps, len(signatures), "Reading the orders")
    rows = {}
    for name, summary, final in steps:
        rows[name] = (signatures[name] if final else None, *summary)
    return rows
