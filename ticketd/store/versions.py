"""An index of every committed version of every order.

Walking the history for each read would be too slow, so the index is extended by the
commits that it has not seen, and loses those that the branch has left behind.
"""

import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ticketd.protocol import names
from ticketd.store import files, git, lock, refs

ARCHIVE = "_archive/workorders"

_LOCK_SECONDS = 30
_FEW_ORDERS = 8
_LOG = (
    *("log", "--format=%m%H", "--raw", "-z", "--root", "--no-abbrev", "--no-renames"),
    *("--no-show-signature", "--no-color", "--no-relative", "--no-follow"),
)
_EVERY_SIDE = (
    "--full-history",
    "--diff-merges=first-parent",
    "--topo-order",
    "--reverse",
)
_ENTRY = re.compile(
    r":\d+ \d+ [0-9a-f]+ ([0-9a-f]+) ([AMTD])\0([^\0]*)\0|([<>])([0-9a-f]+)\0"
)
_END = re.compile(r"\n@ ([0-9a-f]+) (.*)\n\Z")


class Folder(Protocol):
    """A work tree's folder of orders."""

    @property
    def root(self) -> Path: ...

    @property
    def folder(self) -> str: ...

    @property
    def git_dir(self) -> Path: ...


@dataclass(frozen=True)
class _Commit:
    id: str
    left_behind: bool
    changes: list[tuple[str, str, str]]  # The new blob, git's letter, and the path.


@dataclass(frozen=True)
class Index:
    """Lines of `ID blob file earlier-file commit`, oldest first. A file is a CRC."""

    tip: str | None
    text: str

    def blobs(self, file_names: Sequence[str]) -> list[list[str]]:
        """Each file's versions, oldest first, through its renames."""
        wanted = r"[^@ ]+"
        if len(file_names) <= _FEW_ORDERS:
            wanted = "|".join(
                re.escape(names.id_of_file(each) or "") for each in file_names
            )
        versions: dict[str, list[str]] = {}
        for blob, file, earlier in re.findall(
            rf"\n(?:{wanted}) (\w+) (\w+) (\w+)", self.text
        ):
            if file != earlier:
                versions[file] = list(versions.get(earlier, []))
            versions.setdefault(file, []).append(blob)
        return [versions.get(_token(name), []) for name in file_names]

    def blobs_of_id(self, order_id: str) -> list[str]:
        found = re.findall(rf"\n{re.escape(order_id)} (\w+)", self.text)
        return list(dict.fromkeys(found))


def tip(folder: Folder) -> str | None:
    """The commit that counts: HEAD, or where it was before a rebase or a bisect."""
    for name in ("rebase-merge/orig-head", "rebase-apply/orig-head", "BISECT_START"):
        with suppress(OSError):
            start = os.fsdecode((folder.git_dir / name).read_bytes()).strip()
            if commit := _resolve(folder, start):
                return commit
    return _resolve(folder, "HEAD")


def _resolve(folder: Folder, revision: str) -> str | None:
    found = git.query(folder.root, "rev-parse", "--verify", "-q", revision)
    return found.decode().strip() or None


def index(folder: Folder) -> Index:
    """The index as of the tip."""
    path = folder.git_dir / "ticketd" / "history"
    newest = tip(folder)
    if newest is None:
        return Index(None, "")
    known = _load(folder, path)
    if known.tip == newest:
        return known
    held = None
    with suppress(OSError):  # In a sandbox, nothing can be saved.
        held = lock.acquire(path.with_suffix(".lock"), _LOCK_SECONDS)
    if held is None:
        return _extend(folder, known, newest)
    with held:
        current = _load(folder, path)
        if current.tip != known.tip:  # Whoever extended it may have seen a newer tip.
            newest = tip(folder) or newest
        fresh = _extend(folder, current, newest)
        _save(path, current, fresh)
    return fresh


def _load(folder: Folder, path: Path) -> Index:
    with suppress(OSError, ValueError):
        text = path.read_text("utf-8")
        end = _END.search(text, max(0, len(text) - 4096))
        if end and end[2] == _token(_path(folder)):
            return Index(end[1], text)
    return Index(None, "")


def _save(path: Path, old: Index, new: Index) -> None:
    if old.text and new.text.startswith(old.text):
        with suppress(OSError), path.open("a", encoding="utf-8") as file:
            file.write(new.text[len(old.text) :])
    else:
        files.save_state(path, new.text.encode())


def _extend(folder: Folder, known: Index, newest: str) -> Index:
    if known.tip == newest:
        return known
    text = known.text
    commits = _between(folder, known.tip, newest)
    if commits is None:
        text = "\n" + _former_lines(folder)
        log = git.run(folder.root, *_LOG, *_EVERY_SIDE, newest, "--", _path(folder))
        commits = _commits(log)
    if gone := {commit.id[:12] for commit in commits if commit.left_behind}:
        text = "\n".join(line for line in text.split("\n") if line[-12:] not in gone)
    lines = [_lines(folder, commit) for commit in commits if not commit.left_behind]
    return Index(newest, f"{text}{''.join(lines)}@ {newest} {_token(_path(folder))}\n")


def _former_lines(folder: Folder) -> str:
    """Lines of `ID blob` from the orders' earlier homes, whose numbers stay used."""
    former = f"--glob={refs.FORMER}"
    log = git.run(folder.root, *_LOG, *_EVERY_SIDE, former, "--", _path(folder))
    lines = "".join(_lines(folder, commit) for commit in _commits(log))
    return re.sub(r"(?m)^(\S+ \S+) .*", r"\1", lines)


def forget(folder: Folder) -> None:
    """The next reader builds the index anew."""
    (folder.git_dir / "ticketd" / "history").unlink(missing_ok=True)


def _between(folder: Folder, old: str | None, new: str) -> list[_Commit] | None:
    """None if there is no such old commit, as after a garbage collection."""
    if old is None:
        return None
    sides = ("--left-right", f"{old}...{new}")
    done = git.attempt(folder.root, *_LOG, *_EVERY_SIDE, *sides, "--", _path(folder))
    return None if done.returncode else _commits(done.stdout)


def touched(folder: Folder, old: str | None, new: str | None) -> set[str] | None:
    """The names of the files whose history differs between two tips. None for all."""
    if old == new:
        return set()
    commits = _between(folder, old, new) if new else None
    if commits is None:
        return None
    return {path.rpartition("/")[2] for each in commits for *_, path in each.changes}


def _commits(log: bytes) -> list[_Commit]:
    commits = []
    for blob, letter, path, side, commit in _ENTRY.findall(os.fsdecode(log)):
        if commit:
            commits.append(_Commit(commit, side == "<", []))
        else:
            commits[-1].changes.append((blob, letter, path))
    return commits


def _lines(folder: Folder, commit: _Commit) -> str:
    changed = []
    deleted = {}
    for blob, letter, path in commit.changes:
        directory, _, name = path.rpartition("/")
        order_id = names.id_of_file(name)
        if not order_id or directory not in (
            _path(folder),
            f"{_path(folder)}/{ARCHIVE}",
        ):
            continue
        if letter == "D":
            deleted[order_id] = name
        else:
            changed.append((order_id, blob, letter, name))
    lines = []
    for order_id, blob, letter, name in changed:
        earlier = deleted.get(order_id, name) if letter == "A" else name
        lines.append(
            f"{order_id} {blob} {_token(name)} {_token(earlier)} {commit.id[:12]}\n"
        )
    return "".join(lines)


def _path(folder: Folder) -> str:
    """An archive shares the index of the folder that it is in."""
    return folder.folder.removesuffix(f"/{ARCHIVE}")


def _token(name: str) -> str:
    data = os.fsencode(name)
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def order_ids(folder: Folder) -> set[str]:
    """Every ID that was ever committed: in HEAD's history, or on another branch."""
    text = index(folder).text
    if not text:
        return set()
    others = ("--branches", "--remotes", "--not", "HEAD")
    log = git.run(folder.root, *_LOG, *others, "--", _path(folder))
    text += "".join(_lines(folder, commit) for commit in _commits(log))
    return set(re.findall(r"\n([^@ ]+) ", text))
