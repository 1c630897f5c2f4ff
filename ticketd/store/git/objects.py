"""Committed files and diffs: through the git program, or pygit2 where that is on."""

import hashlib
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from ticketd.store.git import libgit2, program, refs

if TYPE_CHECKING:
    import pygit2

# By path, the blob before and the blob after. None stands for no file, and for a link
# or a submodule.
Diff = dict[str, tuple[str | None, str | None]]
# Given a commit's ID, whether to look at what it changed.
Wanted = Callable[[str], bool]

RAW = ("--raw", "-r", "-z", "--no-abbrev", "--no-renames")

_RAW_ENTRY = re.compile(r":(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0|([0-9a-f]+)\0")
_FILE = re.compile(r"100\d+ blob ([0-9a-f]+)\t([^\0]*)\0")
_REGULAR_FILE = "100"  # How the mode of one begins.
_FEW_PATHS = 16
_FIRST_BLOBS = 32
_BYTES_A_CALL = 8 << 20
# Git stops at a commit that is too old, although its clock may only have been behind.
_CLOCK_SKEW_SECONDS = 7 * 86_400


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    time: int
    author: str
    message: str
    diffs: tuple[Diff, ...]  # One against each parent. A root commit has one too.


def read_raw(output: bytes) -> list[Diff]:
    """Git's raw diff. Each commit ID in it starts another."""
    diffs: list[Diff] = [{}]
    for entry in _RAW_ENTRY.finditer(os.fsdecode(output)):
        old_mode, new_mode, old_id, new_id, path, commit = entry.groups()
        if commit:
            diffs.append({})
            continue
        old, new = _file(old_mode, old_id), _file(new_mode, new_id)
        if old != new:
            diffs[-1][path] = old, new
    return diffs


def is_blob(object_id: str, data: bytes) -> bool:
    """Whether git would store the data under this ID, of SHA-1 or SHA-256."""
    algorithm = "sha1" if len(object_id) == 40 else "sha256"
    stored = b"blob %d\0%s" % (len(data), data)
    return hashlib.new(algorithm, stored).hexdigest() == object_id


def _file(mode: str, object_id: str) -> str | None:
    return object_id if mode.startswith(_REGULAR_FILE) else None


class GitProgram:
    """A repository's objects. Not to be shared between threads."""

    def __init__(
        self, root: Path, env: Mapping[str, str] = {}, in_process: bool = False
    ) -> None:
        """`in_process` is for a short command that reads very many objects."""
        self.root = root
        self.env = env
        # Only the git program is told where `env` says that the repository is.
        wanted = (in_process or libgit2.is_on) and not env
        self._library = libgit2.opened(root) if wanted else None

    def _object(self, name: str) -> "pygit2.Object | None":
        """None leaves it to the git program, which fetches for a partial clone."""
        found = self._library and libgit2.resolve(self._library, name)
        return self._library.get(found) if self._library and found else None

    def _run(self, *args: str, lines: Sequence[str] = ()) -> bytes:
        stdin = os.fsencode("".join(f"{line}\n" for line in lines))
        return program.run(self.root, *args, stdin=stdin, env=self.env)

    def head(self) -> str | None:
        """None before the first commit."""
        return refs.commit_of(self.root, "HEAD", self.env)

    def merge_base(self, one: str, other: str) -> str | None:
        first, second = self._object(one), self._object(other)
        if self._library is None or first is None or second is None:
            return refs.merge_base(self.root, one, other, self.env)
        found = self._library.merge_base(first.id, second.id)
        return str(found) if found else None

    def leads_to(self, ancestor: str, commit: str) -> bool:
        if self._library:  # An audit asks thousands of times.
            return (self.merge_base(ancestor, commit) or "").startswith(ancestor)
        return refs.contains(self.root, commit, ancestor, self.env)

    def is_rewrite(self, old: str, new: str) -> bool:
        """Whether `new` has left `old` behind. A shallow clone may just not see it."""
        if base := self.merge_base(old, new):
            return base != old
        return not refs.is_cut_off(self.root, new, self.env)

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """Each name is an object ID or `REVISION:path`. None for what is no blob."""
        found: dict[str, bytes | None] = {}
        for name in names if self._library else ():
            if (known := self._object(name)) is not None:
                found[name] = known.read_raw() if known.type_str == "blob" else None
        rest = [name for name in names if name not in found]
        found.update(zip(rest, self._blobs_from_git(rest), strict=True))
        return [found[name] for name in names]

    def _blobs_from_git(self, names: Sequence[str]) -> list[bytes | None]:
        if not names:
            return []
        output = self._run("cat-file", "--batch", lines=names)
        found: list[bytes | None] = []
        position = 0
        for _ in names:
            end = output.index(b"\n", position)
            *_, kind, size = output[position:end].split(b" ")
            position = end + 1
            if not size.isdigit():  # Git says that it is missing.
                found.append(None)
                continue
            end = position + int(size)
            found.append(output[position:end] if kind == b"blob" else None)
            position = end + 1
        return found

    def each_blob(self, names: Sequence[str]) -> Iterator[bytes]:
        """As `blobs`, but only some megabytes are in memory at a time."""
        done, count = 0, _FIRST_BLOBS
        while done < len(names):
            batch = [data or b"" for data in self.blobs(names[done : done + count])]
            done += count
            fitting = _BYTES_A_CALL // max(1, *map(len, batch))
            count = max(1, min(fitting, 2 * count))
            yield from batch

    def in_commit(self, commit: str, paths: Sequence[str]) -> list[bytes | None]:
        """Asked for `commit:path`, git reads the folder's tree again for each path."""
        if len(paths) <= _FEW_PATHS:
            return self.blobs([f"{commit}:{path}" for path in paths])
        folders = {posixpath.dirname(path) or "." for path in paths}
        listed = self.files(commit, folders)
        ids = {path: listed[path] for path in paths if path in listed}
        contents = dict(zip(ids, self.blobs(list(ids.values())), strict=True))
        return [contents.get(path) for path in paths]

    def files(self, commit: str, folders: Iterable[str]) -> dict[str, str]:
        """By path, the blob of each regular file that is directly in the folders."""
        inside = (f"{folder}/" for folder in folders)
        listed = self._run("ls-tree", "-z", commit, "--", *inside)
        return {path: blob for blob, path in _FILE.findall(os.fsdecode(listed))}

    def names(self, commit: str, folder: str) -> list[str]:
        """What is directly in the folder."""
        if (tree := self._object(f"{commit}:{folder}")) is not None:
            entries = cast("pygit2.Tree", tree) if tree.type_str == "tree" else ()
            return [os.fsdecode(entry.raw_name or b"") for entry in entries]
        options = ("-z", "--name-only", "--full-tree")
        listed = self._run("ls-tree", *options, commit, "--", f"{folder}/")
        return [path.rpartition("/")[2] for path in program.fields(listed)]

    def diff(self, old: str, new: str, folders: Sequence[str]) -> Diff:
        return read_raw(self._run("diff-tree", *RAW, old, new, "--", *folders))[0]

    def walk(
        self,
        include: Sequence[str],
        exclude: Sequence[str],
        folders: Sequence[str],
        wanted: Wanted | None = None,
        since: float = 0,
    ) -> list[Commit]:
        """The commits in which `folders` differ from any parent's, parents first.

        Listing a commit costs far less than comparing its trees, which `wanted` saves.
        """
        if not include:
            return []
        # Given the folders, rev-list would leave out a merge that differs only from an
        # excluded parent.
        ends = [*include, *(f"^{each}" for each in exclude)]
        options = ["--date-order", "--reverse", "--timestamp", "--stdin"]
        if since > _CLOCK_SKEW_SECONDS:
            options.append(f"--max-age={int(since - _CLOCK_SKEW_SECONDS)}")
        listed = self._run("rev-list", *options, lines=ends).decode()
        ids = [
            commit
            for time, commit in map(str.split, listed.splitlines())
            if int(time) >= since and (wanted is None or wanted(commit))
        ]
        commits = self._with_diffs(self._described(ids), folders)
        return [commit for commit in commits if any(commit.diffs)]

    def _described(self, ids: list[str]) -> list[Commit]:
        if not ids:
            return []
        options = ("--no-walk=unsorted", "--no-commit-header", "--stdin")
        form = "--format=%H %P%n%ct%n%an%n%B%x00"
        output = self._run("rev-list", *options, form, lines=ids)
        commits = []
        for entry in output.decode(errors="replace").split("\0\n")[:-1]:
            family, time, author, message = entry.split("\n", 3)
            own, *parents = family.split()
            seconds = int(time or 0)
            commits.append(Commit(own, tuple(parents), seconds, author, message, ()))
        return commits

    def _with_diffs(
        self, commits: list[Commit], folders: Sequence[str]
    ) -> Iterator[Commit]:
        if not commits:
            return
        pairs = [
            f"{commit.id} {parent}".strip()
            for commit in commits
            for parent in commit.parents or [""]
        ]
        options = (*RAW, "--stdin", "--always", "--root")
        raw = self._run("diff-tree", *options, "--", *folders, lines=pairs)
        diffs = iter(read_raw(raw)[1:])
        for commit in commits:
            own = tuple(next(diffs) for _ in commit.parents or [""])
            yield commit._replace(diffs=own)
