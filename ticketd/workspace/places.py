"""Where the workspaces are, and what ticketd has noted of each. No git is called.

The notes are in the user's git directory, out of a worker's reach. They are not
disposable: one whose folder is gone shows that a workspace has vanished.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs
from msgspec import DecodeError, Struct, msgpack

from ticketd.store.repo import Repo
from ticketd.system import disk

T = TypeVar("T")

# By a file's path, something that changes when its content does.
Stamps = dict[bytes, int]


class WorkspaceNote(Struct):
    path: bytes
    synced: str = ""  # The commit at which the clone and `work/ID` last agreed.
    fit: int = 0  # The event that began the fit which it is for, if it is for one.
    building: bool = False  # Its dependencies are being merged in.
    setup: tuple[str, ...] | None = None  # The set-up that it has had, if it is valid.
    made: Stamps = {}  # What the set-up has left.
    made_by_check: list[bytes] = []
    lent_settings: dict[str, str] = {}  # Their blobs, by path.
    lent_commits: list[str] = []  # The tips of the other branches that it was given.
    conflicts: list[bytes] = []  # Files that the worker was left to merge.
    stashes_named: int = 0
    checkout_head: str = ""
    checkout_before: Stamps | None = None  # The user's changes, as a run began.
    strays: list[bytes] = []  # What changed in the user's checkout during its runs.


class _Owner(Struct, frozen=True):
    common_dir: bytes
    name: str


def records(repo: Repo) -> Path:
    return repo.common_dir / "ticketd-workspaces"


def root(repo: Repo) -> Path:
    """The folder for this repository's workspaces, checks and leftovers."""
    chosen = repo.settings.text("workspaces")
    if chosen:
        top = repo.common_dir.parent / Path(chosen).expanduser()
    else:
        top = platformdirs.user_data_path("ticketd", appauthor=False) / "workspaces"
    return top.resolve() / _name(repo)


def _name(repo: Repo) -> str:
    """A repository that was moved keeps its folder. A copy gets one of its own."""
    owner = _load(records(repo) / "owner", _Owner)
    if owner and not _is_copy(repo, owner):
        return owner.name
    digest = hashlib.sha256(os.fsencode(repo.common_dir)).hexdigest()
    return f"{repo.common_dir.parent.name[:30]}-{digest[:8]}"


def _is_copy(repo: Repo, owner: _Owner) -> bool:
    original = Path(os.fsdecode(owner.common_dir))
    return original.exists() and not original.samefile(repo.common_dir)


def _note_path(repo: Repo, order_id: str) -> Path:
    return records(repo) / _name(repo) / order_id


def note(repo: Repo, order_id: str) -> WorkspaceNote | None:
    return _load(_note_path(repo, order_id), WorkspaceNote)


def save(repo: Repo, order_id: str, noted: WorkspaceNote) -> None:
    owner = _Owner(os.fsencode(repo.common_dir), _name(repo))
    disk.replace(records(repo) / "owner", msgpack.encode(owner))
    disk.replace(_note_path(repo, order_id), msgpack.encode(noted), durable=True)


def forget(repo: Repo, order_id: str) -> None:
    disk.remove(_note_path(repo, order_id))


def existing(repo: Repo, order_id: str) -> Path | None:
    """The order's workspace, if it has one now."""
    noted = note(repo, order_id)
    path = Path(os.fsdecode(noted.path)) if noted else root(repo) / order_id
    return path if (path / ".git").is_dir() else None


def order_ids(repo: Repo) -> set[str]:
    """Of the orders that have a workspace, or had one that has vanished."""
    return {path.name for path in (records(repo) / _name(repo)).glob("*")}


def kept(repo: Repo, order_id: str) -> Path | None:
    """The folder with the files that the order's workspaces have left, if any."""
    path = keeping(repo, order_id)
    return path if path.is_dir() else None


def keeping(repo: Repo, order_id: str) -> Path:
    return root(repo) / "kept" / order_id


def _load(path: Path, kind: type[T]) -> T | None:
    with suppress(OSError, DecodeError):
        return msgpack.decode(disk.patiently(path.read_bytes), type=kind)
    return None
