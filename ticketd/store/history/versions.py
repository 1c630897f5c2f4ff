"""An index of every committed version of every order.

Walking the history for each read would be too slow, so the index is extended by the
commits that it has not seen, and loses those that the branch has left behind.
"""

import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from ticketd.protocol import names
from ticketd.store import files, lock
from ticketd.store.git import program, refs

ARCHIVE = "_archive/workorders"

# Passes steps on and shows how far they are, given their number and a label.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

_LOCK_SECONDS = 30
_COMMITS_A_CALL = 2000
_GITS_AT_ONCE = min(4, os.cpu_count() or 1)
_FEW_ORDERS = 8
_LOG = (
    *("log", "--format=%m%H", "--raw", "-z", "--root", "--no-abbrev", "--no-renames"),
    *("--no-show-signature", "--no-color", "--no-relative", "--no-follow"),
)
_OLDEST_FIRST = ("--topo-order", "--reverse")
_EVERY_SIDE = ("--full-history", "--diff-merges=first-parent", *_OLDEST_FIRST)
_ENTRY = re.compile(
    r":\d+ \d+ [0-9a-f]+ ([0-9a-f]+) ([AMTD])\0([^\0]*)\0|([<>]?)([0-9a-f]+)\0"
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


class Line(NamedTuple):
    position: int
    blob: str
    file: str
    commit: str


class _Commit(NamedTuple):
    id: str
    left_behind: bool
    changes: list[tuple[str, str, str]]  # The new blob, git's letter, and the path.


class Index(Struct, frozen=True):
    """Lines of `ID blob file earlier-file commit`, oldest first. Files are CRCs."""

    tip: str | None
    text: str

    def blobs(self, file_names: Sequence[str]) -> list[list[str]]:
        """Each file's versions, oldest first, through its renames."""
        ids = r"[^@ ]+"
        if len(file_names) <= _FEW_ORDERS:
            wanted = (names.id_of_file(name) or "" for name in file_names)
            ids = "|".join(map(re.escape, wanted))
        by_file = _blobs_by_file(self.text, ids)
        return [by_file.get(_token(name), []) for name in file_names]

    def lines_of_id(self, order_id: str) -> list[Line]:
        pattern = rf"\n{re.escape(order_id)} (\w+) (\w+) \w+ (\w+)"
        lines = re.finditer(pattern, self.text)
        return [Line(line.start(), line[1], line[2], line[3]) for line in lines]

    def commits_without(self, order_id: str) -> set[str]:
        """Those that changed orders, but none with this ID, under any prefix."""
        lines = re.findall(r"\n([^@ ]+) \w+ \w+ \w+ (\w+)", self.text)
        own = {commit for each, commit in lines if each.endswith(order_id)}
        return {commit for _, commit in lines} - own

    def blobs_of_id(self, order_id: str) -> list[str]:
        found = re.findall(rf"\n{re.escape(order_id)} (\w+)", self.text)
        return list(dict.fromkeys(found))


@lru_cache(maxsize=1)
def _blobs_by_file(text: str, ids: str) -> dict[str, list[str]]:
    """A first listing asks for a thousand orders at a time, of the same text."""
    versions: dict[str, list[str]] = {}
    for line in re.finditer(rf"\n(?:{ids}) (\w+) (\w+) (\w+)", text):
        blob, file, earlier = line.groups()
        if file != earlier:
            versions[file] = list(versions.get(earlier, []))
        versions.setdefault(file, []).append(blob)
    return versions


def short(commit: str) -> str:
    return commit[:12]


def file_name(folder: Folder, order_id: str, line: Line) -> str:
    """The index keeps only a name's checksum, so the line's commit is asked."""
    options = ("-r", "-z", "--name-only", "--full-tree")
    listed = program.run(
        folder.root, "ls-tree", *options, line.commit, "--", _path(folder)
    )
    present = [
        path.rpartition("/")[2] for path in program.fields(listed) if order_id in path
    ]
    return next(name for name in present if _token(name) == line.file)


def unshown(steps: Iterable[Any], total: int, label: str) -> Iterable[Any]:
    return steps


def tip(folder: Folder) -> str | None:
    """The commit that counts: HEAD, or where it was before a rebase or a bisect."""
    for name in ("rebase-merge/orig-head", "rebase-apply/orig-head", "BISECT_START"):
        with suppress(OSError):
            start = os.fsdecode((folder.git_dir / name).read_bytes()).strip()
            if commit := _resolve(folder, start):
                return commit
    return _resolve(folder, "HEAD")


def _resolve(folder: Folder, revision: str) -> str | None:
    found = program.query(folder.root, "rev-parse", "--verify", "-q", revision)
    return found.decode().strip() or None


def index(folder: Folder, progress: Progress = unshown) -> Index:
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
        return _extend(folder, known, newest, progress)
    with held:
        current = _load(folder, path)
        if current.tip != known.tip:  # Whoever extended it may have seen a newer tip.
            newest = tip(folder) or newest
        fresh = _extend(folder, current, newest, progress)
        _save(path, current, fresh)
    return fresh


def index_at(folder: Folder, commit: str) -> Index:
    """The index as of any commit. It costs as much as that is far from the tip."""
    return _extend(folder, index(folder), commit, unshown)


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


def _extend(folder: Folder, known: Index, newest: str, progress: Progress) -> Index:
    if known.tip == newest:
        return known
    end = f"@ {newest} {_token(_path(folder))}\n"
    commits = _between(folder, known.tip, newest)
    if commits is None:
        lines = "".join(_all_lines(folder, newest, progress))
        return Index(newest, f"\n{_former_lines(folder)}{lines}{end}")
    text = known.text
    if gone := {short(commit.id) for commit in commits if commit.left_behind}:
        kept = (line for line in text.split("\n") if line.split(" ")[-1] not in gone)
        text = "\n".join(kept)
    added = [_lines(folder, commit) for commit in commits if not commit.left_behind]
    return Index(newest, f"{text}{''.join(added)}{end}")


def _all_lines(folder: Folder, newest: str, progress: Progress) -> Iterator[str]:
    """Given a path, `git log` would compare the trees of each commit twice."""
    listed = program.run(
        folder.root, "rev-list", *_OLDEST_FIRST, "--parents", newest, "--"
    )
    with_first_parents = [b" ".join(line.split()[:2]) for line in listed.splitlines()]
    batches = [
        with_first_parents[start : start + _COMMITS_A_CALL]
        for start in range(0, len(with_first_parents), _COMMITS_A_CALL)
    ]
    if len(batches) == 1:
        yield _lines_of_batch(folder, batches[0])
        return
    from concurrent.futures import ThreadPoolExecutor  # Only a long history needs it.

    pool = ThreadPoolExecutor(_GITS_AT_ONCE)
    try:
        texts = pool.map(partial(_lines_of_batch, folder), batches)
        yield from progress(texts, len(batches), "Reading the history")
    finally:
        pool.shutdown(cancel_futures=True)


def _lines_of_batch(folder: Folder, pairs: list[bytes]) -> str:
    options = ("--stdin", "-r", "--raw", "-z", "--root", "--no-abbrev", "--no-renames")
    stdin = b"\n".join(pairs) + b"\n"
    raw = program.run(
        folder.root, "diff-tree", *options, "--", _path(folder), stdin=stdin
    )
    return "".join(_lines(folder, commit) for commit in _commits(raw))


def _former_lines(folder: Folder) -> str:
    """Lines of `ID blob` from the orders' earlier homes, whose numbers stay used."""
    former = f"--glob={refs.FORMER}"
    log = program.run(folder.root, *_LOG, *_EVERY_SIDE, former, "--", _path(folder))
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
    done = program.attempt(
        folder.root, *_LOG, *_EVERY_SIDE, *sides, "--", _path(folder)
    )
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
    directories = (_path(folder), f"{_path(folder)}/{ARCHIVE}")
    changed = []
    deleted = {}
    for blob, letter, path in commit.changes:
        directory, _, name = path.rpartition("/")
        order_id = names.id_of_file(name)
        if not order_id or directory not in directories:
            continue
        if letter == "D":
            deleted[order_id] = name
        else:
            changed.append((order_id, blob, letter, name))
    lines = []
    for order_id, blob, letter, name in changed:
        earlier = deleted.get(order_id, name) if letter == "A" else name
        tokens = f"{_token(name)} {_token(earlier)}"
        lines.append(f"{order_id} {blob} {tokens} {short(commit.id)}\n")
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
    log = program.run(folder.root, *_LOG, *others, "--", _path(folder))
    text += "".join(_lines(folder, commit) for commit in _commits(log))
    return set(re.findall(r"\n([^@ ]+) ", text))
