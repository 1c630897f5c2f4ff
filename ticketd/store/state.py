"""All that is disposable, in one SQLite file in git's common directory.

No failure here reaches a caller: what cannot be read is missing, what cannot be
written is dropped, and a damaged file is begun anew. Each call has a connection of its
own, so the file may be deleted at any moment, and threads and forks share nothing.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from msgspec import DecodeError, msgpack

from ticketd.store import repo

T = TypeVar("T")

_BUSY_SECONDS = 30
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS state"
    " (kind TEXT, key BLOB, value BLOB, crc INTEGER, PRIMARY KEY (kind, key))"
)
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_ROW = "RETURNING key, value, crc"


class Place(Protocol):
    @property
    def common_dir(self) -> Path: ...


class Table(Generic[T]):
    """Values of one type, by key. A value that no longer fits the type is missing."""

    def __init__(self, kind: str, of: type[T]) -> None:
        self._kind = kind
        self._type = of

    def get(self, place: Place, key: str = "") -> T | None:
        return self.get_all(place, [key]).get(key)

    def get_all(self, place: Place, keys: Iterable[str]) -> dict[str, T]:
        sql = "SELECT key, value, crc FROM state WHERE kind = ? AND key = ?"
        return self._decoded(_run(place, sql, self._keys(keys)))

    def items(self, place: Place) -> dict[str, T]:
        sql = "SELECT key, value, crc FROM state WHERE kind = ? ORDER BY key"
        return self._decoded(_run(place, sql, [[self._kind]]))

    def put(self, place: Place, value: T, key: str = "") -> None:
        self.put_all(place, {key: value})

    def put_all(self, place: Place, values: Mapping[str, T]) -> None:
        rows = [self._row(key, value) for key, value in values.items()]
        _run(place, "INSERT OR REPLACE INTO state VALUES (?, ?, ?, ?)", rows)

    def add(self, place: Place, value: T, key: str = "") -> bool:
        """Whether this call stored it. A key that is there keeps its value."""
        sql = f"INSERT OR IGNORE INTO state VALUES (?, ?, ?, ?) {_ROW}"
        return bool(_run(place, sql, [self._row(key, value)]))

    def delete(self, place: Place, key: str = "") -> None:
        self.delete_all(place, [key])

    def delete_all(self, place: Place, keys: Iterable[str]) -> None:
        _run(place, "DELETE FROM state WHERE kind = ? AND key = ?", self._keys(keys))

    def take(self, place: Place) -> dict[str, T]:
        """Removes the values and returns them. Only one of two takers gets each."""
        sql = f"DELETE FROM state WHERE kind = ? {_ROW}"
        return self._decoded(_run(place, sql, [[self._kind]]))

    def _keys(self, keys: Iterable[str]) -> list[tuple[object, ...]]:
        return [(self._kind, os.fsencode(key)) for key in keys]

    def _row(self, key: str, value: T) -> tuple[object, ...]:
        name, data = os.fsencode(key), msgpack.encode(value)
        return self._kind, name, data, zlib.crc32(name + data)

    def _decoded(self, rows: list[Any]) -> dict[str, T]:
        found = {}
        for name, data, crc in rows:
            # SQLite notices damage to its structure, but not to a value.
            with suppress(DecodeError, TypeError):
                if zlib.crc32(name + data) == crc:
                    found[os.fsdecode(name)] = msgpack.decode(data, type=self._type)
        return found


@cache
def code_stamp() -> int:
    """Changes with the code that reads orders, and so with what that has saved."""
    package = Path(__file__).parent.parent
    found = [
        (name, os.stat(os.path.join(directory, name)).st_mtime_ns)
        for floor in ("protocol", "store")
        for directory, _, names in os.walk(package / floor)
        for name in names
        if name.endswith(".py")
    ]
    return zlib.crc32(repr(sorted(found)).encode())


def path(common_dir: Path) -> Path:
    return repo.state_dir(common_dir) / "state.db"


def _run(place: Place, sql: str, calls: Sequence[Sequence[object]]) -> list[Any]:
    """Runs the statement once for each of `calls`, in one transaction."""
    file = path(place.common_dir)
    if not calls or (not sql.startswith("INSERT") and not file.exists()):
        return []
    for _ in range(2):
        with suppress(OSError):
            try:
                return _transact(file, sql, calls)
            except sqlite3.Error as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
                    file.unlink()
    return []


def _transact(file: Path, sql: str, calls: Sequence[Sequence[object]]) -> list[Any]:
    file.parent.mkdir(exist_ok=True)
    db = sqlite3.connect(file, timeout=_BUSY_SECONDS, isolation_level=None)
    with closing(db):
        db.execute("PRAGMA synchronous = OFF")
        db.execute(_SCHEMA)
        db.execute("BEGIN" if sql.startswith("SELECT") else "BEGIN IMMEDIATE")
        rows = [row for values in calls for row in db.execute(sql, values)]
        db.execute("COMMIT")
    return rows
