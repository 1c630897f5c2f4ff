"""Committed state, through pygit2 or, where libgit2 cannot serve, through the git program."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ticketd.store import git

if TYPE_CHECKING:
    import pygit2


# By path, the blob before and the blob after. None stands for no file, and for a link or a submodule.
Diff = dict[str, tuple[str | None, str | None]]

_FEW_PATHS = 16

RAW = ("--raw", "-r", "-z", "--no-abbrev", "--no-renames")
_RAW_ENTRY = re.compile(r":(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0|([0-9a-f]+)\0")


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    time: int
    author: str
    message: str
    diffs: tuple[Diff, ...]  # One against each parent. A root commit has one too.


class History(Protocol):
    def head(self) -> str | None:
        """None before the first commit."""

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """Each name is an object ID or `REVISION:path`. None for one that is not a blob."""

    def walk(
        self, include: Sequence[str], exclude: Sequence[str], folders: Sequence[str]
    ) -> list[Commit]:
        """The commits in which `folders` differ from any parent's, parents first. The arguments are commit IDs."""

    def diff(self, old: str, new: str, folders: Sequence[str]) -> Diff: ...

    def names(self, commit: str, folder: str) -> list[str]:
        """What is directly in the folder."""

    def merge_base(self, one: str, other: str) -> str | None: ...


def read_raw(output: bytes) -> list[Diff]:
    """Git's raw diff. Each commit ID in it starts another."""
    diffs: list[Diff] = [{}]
    for old_mode, new_mode, old, new, path, commit in _RAW_ENTRY.findall(
        os.fsdecode(output)
    ):
        if commit:
            diffs.append({})
        else:
            _note(diffs[-1], path, (int(old_mode, 8), old), (int(new_mode, 8), new))
    return diffs


def _note(diff: Diff, path: str, *sides: tuple[int, str]) -> None:
    old, new = (blob if mode >> 12 == 0o10 else None for mode, blob in sides)
    if old != new:
        diff[path] = old, new


class GitProgram:
    """Costs a process a call, but no import: the choice of a command that lives for milliseconds."""

    def __init__(self, root: Path, env: Mapping[str, str] = {}) -> None:
        self.root = root
        self.env = env

    def _id(self, *args: str) -> str | None:
        return (
            git.attempt(self.root, *args, env=self.env).stdout.decode().strip() or None
        )

    def _run(self, *args: str, lines: Sequence[str] = ()) -> bytes:
        return git.run(
            self.root,
            *args,
            stdin=os.fsencode("".join(line + "\n" for line in lines)),
            env=self.env,
        )

    def head(self) -> str | None:
        return self._id("rev-parse", "--verify", "-q", "HEAD")

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        if not names:
            return []
        output = self._run("cat-file", "--batch", lines=names)
        found: list[bytes | None] = []
        position = 0
        for _ in names:
            end = output.index(b"\n", position)
            *_, kind, size = output[position:end].split(b" ")
            length = int(size) if size.isdigit() else -1
            found.append(
                output[end + 1 : end + 1 + length]
                if kind == b"blob" and length >= 0
                else None
            )
            position = end + length + 2
        return found

    def in_commit(self, commit: str, paths: Sequence[str]) -> list[bytes | None]:
        """Asked for `commit:path`, git reads the folder's tree again for each path."""
        if len(paths) <= _FEW_PATHS:
            return self.blobs([f"{commit}:{path}" for path in paths])
        folders = {f"{path.rpartition('/')[0]}/" for path in paths}
        wanted = set(paths)
        ids = {}
        for entry in git.fields(self._run("ls-tree", "-z", commit, "--", *folders)):
            facts, _, path = entry.partition("\t")
            if path in wanted:
                ids[path] = facts.split()[2]
        contents = dict(zip(ids, self.blobs(list(ids.values())), strict=True))
        return [contents.get(path) for path in paths]

    def walk(
        self, include: Sequence[str], exclude: Sequence[str], folders: Sequence[str]
    ) -> list[Commit]:
        if not include:
            return []
        # Given the folders, rev-list would leave out a merge that differs only from an excluded parent.
        asked = (
            "--topo-order",
            "--reverse",
            "--no-commit-header",
            "--format=%H %P%n%ct%n%an%n%B%x00",
            "--stdin",
        )
        listed = self._run(
            "rev-list", *asked, lines=[*include, *(f"^{each}" for each in exclude)]
        )
        facts = [
            each.split("\n", 3)
            for each in listed.decode(errors="replace").split("\0\n")[:-1]
        ]
        families = [each[0].split() for each in facts]
        pairs = [
            f"{child} {parent}".strip()
            for child, *parents in families
            for parent in parents or [""]
        ]
        raw = self._run(
            "diff-tree",
            *RAW,
            "--stdin",
            "--always",
            "--root",
            "--",
            *folders,
            lines=pairs,
        )
        diffs = iter(read_raw(raw)[1:])
        commits = [
            Commit(
                child,
                tuple(parents),
                int(time or 0),
                author,
                message,
                tuple(next(diffs) for _ in parents or [""]),
            )
            for (child, *parents), (_, time, author, message) in zip(
                families, facts, strict=True
            )
        ]
        return [commit for commit in commits if any(commit.diffs)]

    def diff(self, old: str, new: str, folders: Sequence[str]) -> Diff:
        return read_raw(self._run("diff-tree", *RAW, old, new, "--", *folders))[0]

    def names(self, commit: str, folder: str) -> list[str]:
        paths = git.fields(
            self._run(
                "ls-tree",
                "-z",
                "--name-only",
                "--full-tree",
                commit,
                "--",
                f"{folder}/",
            )
        )
        return [path.rpartition("/")[2] for path in paths]

    def merge_base(self, one: str, other: str) -> str | None:
        return self._id("merge-base", one, other)


class Libgit2:
    def __init__(self, root: Path) -> None:
        import pygit2

        self.root = root
        self.repository = pygit2.Repository(
            str(root), pygit2.enums.RepositoryOpenFlag.NO_SEARCH
        )

    def head(self) -> str | None:
        return (
            None if self.repository.head_is_unborn else str(self.repository.head.target)
        )

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        import pygit2

        found: list[bytes | None] = []
        for name in names:
            try:
                blob = self.repository.revparse_single(name)
                found.append(blob.data if isinstance(blob, pygit2.Blob) else None)
            except (KeyError, ValueError, pygit2.GitError):
                # A partial clone may lack the blob, and only the git program fetches it.
                found += GitProgram(self.root).blobs([name])
        return found

    def walk(
        self, include: Sequence[str], exclude: Sequence[str], folders: Sequence[str]
    ) -> list[Commit]:
        import pygit2

        commits = []
        try:
            walker = self.repository.walk(
                None, pygit2.enums.SortMode.TOPOLOGICAL | pygit2.enums.SortMode.TIME
            )
            for each in include:
                walker.push(each)
            for each in exclude:
                walker.hide(each)
            for commit in walker:
                child, parents = str(commit.id), tuple(map(str, commit.parent_ids))
                diffs = tuple(
                    self.diff(parent, child, folders) for parent in parents or [""]
                )
                if any(diffs):
                    author, message = (
                        raw.decode(errors="replace")
                        for raw in (commit.author.raw_name, commit.raw_message)
                    )
                    commits.append(
                        Commit(
                            child, parents, commit.commit_time, author, message, diffs
                        )
                    )
        except (KeyError, pygit2.GitError):  # A partial clone may lack trees too.
            return GitProgram(self.root).walk(include, exclude, folders)
        return commits[::-1]

    def _tree(self, commit: str, folder: str) -> "pygit2.Tree | None":
        import pygit2

        root = self.repository[commit].peel(pygit2.Tree) if commit else None
        found = root[folder] if root is not None and folder in root else None
        return found if isinstance(found, pygit2.Tree) else None

    def diff(self, old: str, new: str, folders: Sequence[str]) -> Diff:
        found: Diff = {}
        for folder in folders:
            before, after = self._tree(old, folder), self._tree(new, folder)
            if before is not None and after is not None:
                changes = None if before.id == after.id else before.diff_to_tree(after)
            else:
                only = after if before is None else before
                changes = (
                    None if only is None else only.diff_to_tree(swap=before is None)
                )
            for delta in () if changes is None else changes.deltas:
                path = f"{folder}/{os.fsdecode(delta.new_file.raw_path)}"
                # A file that becomes a link comes as a deletion and an addition.
                _note(
                    found,
                    path,
                    *(
                        (side.mode, str(side.id))
                        for side in (delta.old_file, delta.new_file)
                    ),
                )
        return found

    def names(self, commit: str, folder: str) -> list[str]:
        return [
            os.fsdecode(entry.raw_name or b"")
            for entry in self._tree(commit, folder) or ()
        ]

    def merge_base(self, one: str, other: str) -> str | None:
        found = self.repository.merge_base(one, other)
        return str(found) if found else None


def open_history(root: Path) -> History:
    """Not to be shared between threads."""
    import pygit2

    try:
        return Libgit2(root)
    except (
        pygit2.GitError,
        OSError,
        ValueError,
    ):  # Reftable, SHA-256, or a safe.directory pattern.
        return GitProgram(root)
