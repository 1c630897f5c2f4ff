"""All active orders, through a cache that is keyed by each file's stat. No write ever reads it."""

import os
import pickle
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import ticketd.protocol
from ticketd.errors import TicketdError
from ticketd.protocol import config, names
from ticketd.store import files
from ticketd.store.checkout import (
    ARCHIVE,
    Checkout,
    OrderFile,
    config_files,
    file_names,
)
from ticketd.store.home import Home

if TYPE_CHECKING:
    from ticketd.protocol.model import Order

# A file that is written twice within one tick of its file system's clock keeps its signature.
_SETTLE_NS = 50_000_000
_COARSE_SETTLE_NS = 2_000_000_000


class Row(NamedTuple):
    checkout: Checkout
    name: str
    signature: files.Signature | None
    heading: dict[
        str, Any
    ]  # The order without its questions. Empty if the file cannot be read.
    problem: str | None
    live: bool  # It is unfinished, and someone has still to answer, receive or resume something.
    keys: tuple[str, ...]
    fingerprint: int
    pickled: bytes

    @property
    def id(self) -> str:
        return str(self.heading.get("id") or self.file.id)

    @property
    def file(self) -> OrderFile:
        return self.checkout.file(self.name)

    @property
    def has_questions(self) -> bool:
        return bool(self.pickled)

    def order(self) -> "Order":
        order: Order = pickle.loads(self.pickled) if self.pickled else self.file.read()
        return order


def _fingerprint(data: bytes) -> int:
    import hashlib

    return int.from_bytes(hashlib.sha256(data.replace(b"\r\n", b"\n")).digest())


class Listing:
    """Keep one to list again and again: it reads the cache from disk only once."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._caches: dict[Path, tuple[object, dict[str, tuple[Any, ...]]]] = {}

    def rows(self, home: Home | None = None) -> list[Row]:
        """By file name. `home` is a fresher view of the same repository."""
        self.home = home or self.home
        rows: list[Row] = []
        seen_names: set[str] = set()
        seen_ids: set[str | None] = set()
        for checkout in self.home.checkouts():
            present = [
                name
                for name in file_names(checkout.directory)
                if name not in seen_names
            ]
            if checkout != self.home.main and present:
                seen_ids = seen_ids or {
                    None,
                    *map(names.id_of_file, seen_names),
                    *self.home.main.archived_ids(),
                }
                present = [
                    name for name in present if names.id_of_file(name) not in seen_ids
                ]
                seen_ids.update(map(names.id_of_file, present))
            seen_names.update(present)
            rows += self._rows(checkout, present) if present else []
        return sorted(rows, key=lambda row: row.name)

    def archived(self) -> list[Row]:
        main = self.home.main
        archive = Checkout(main.root, f"{main.folder}/{ARCHIVE}", main.known_git_dir)
        return self._rows(archive, sorted(file_names(archive.directory)))

    def _rows(self, checkout: Checkout, present: list[str]) -> list[Row]:
        directory = checkout.directory
        path = (
            self.home.state_dir
            / "cache"
            / f"listing-{zlib.crc32(os.fsencode(directory)):08x}"
        )
        version = (
            str(directory),
            _reader_version(),
            *map(files.read, config_files(directory)),
        )
        known_version, known = self._caches.get(path) or _load(path)
        known = known if known_version == version else {}
        fresh = {}
        rows = []
        started = time.time_ns()
        prefix = f"{directory}{os.sep}"
        for name in present:
            cached = known.get(name)
            if cached is None and not names.id_of_file(name):
                continue
            try:
                signature = files.signature_of(os.stat(prefix + name))
            except OSError:
                continue
            if cached is None or cached[0] != signature:
                if not os.path.isfile(prefix + name):
                    continue
                changed = max(signature[:2])
                settled = started - signature[1] > (
                    _SETTLE_NS if changed % 10**9 else _COARSE_SETTLE_NS
                )
                cached = (signature if settled else None, *_facts(checkout.file(name)))
            fresh[name] = cached
            rows.append(Row(checkout, name, *cached))
        if len(fresh) != len(known) or any(
            known.get(name) is not each for name, each in fresh.items()
        ):
            files.save_state(path, pickle.dumps((version, fresh)))
        self._caches[path] = version, fresh
        return rows


def _reader_version() -> int:
    with os.scandir(ticketd.protocol.__path__[0]) as sources:
        return (
            sum(each.stat().st_mtime_ns for each in sources if each.is_file())
            + os.stat(__file__).st_mtime_ns
        )


def _load(path: Path) -> tuple[object, dict[str, tuple[Any, ...]]]:
    with suppress(
        Exception
    ):  # Whatever is wrong with a cache, the files say it all again.
        version, known = pickle.loads(path.read_bytes())
        return version, dict(known)
    return None, {}


def problems(rows: list[Row]) -> list[str]:
    return [f"Left out: {row.problem}" for row in rows if row.problem]


def _facts(
    file: OrderFile,
) -> tuple[dict[str, Any], str | None, bool, tuple[str, ...], int, bytes]:
    from ticketd.protocol import chain, views

    team = file.checkout.config  # If that is broken, it is no fault of this order's.
    try:
        data = file.data()
        order = file.parse(data)
    except TicketdError as error:
        return {}, str(error), False, (), 0, b""
    heading = views.heading(
        order, file.relative, config.timeout_minutes(order.timeout, team)
    )
    heading["checkout"] = str(file.checkout.root)
    if not order.records:
        return heading, None, False, (), 0, b""
    waiting = any(
        not question.settled or question.undelivered for question in order.questions
    )
    live = not order.finished and (
        waiting or any(each.state != chain.Stage.DONE for each in chain.progress(order))
    )
    keys = tuple(
        question.asked.key
        for question in order.questions
        if question.asked.key and question.answer
    )
    return heading, None, live, keys, _fingerprint(data), pickle.dumps(order)


def with_committed(
    rows: Iterable[Row], libgit2: bool = False
) -> list[tuple[Row, "Order", "Order | None"]]:
    """Each row with its order as it is in the file, and as it is in HEAD."""
    from ticketd.store import history

    by_checkout: dict[Checkout, list[Row]] = {}
    for row in rows:
        by_checkout.setdefault(row.checkout, []).append(row)
    found = []
    for checkout, own in by_checkout.items():
        source = (
            history.open_history(checkout.root)
            if libgit2
            else history.GitProgram(checkout.root)
        )
        for row, blob in zip(
            own, source.in_head([row.file.relative for row in own]), strict=True
        ):
            order = row.order()
            same = blob is not None and _fingerprint(blob) == row.fingerprint
            found.append(
                (row, order, order if same else history.order_in(row.file, blob))
            )
    return sorted(found, key=lambda each: each[0].name)
