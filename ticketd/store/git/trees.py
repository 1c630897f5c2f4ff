"""Commits that are built aside: no work tree, index or branch of the user's changes."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ticketd.errors import GitFailure
from ticketd.store.git import program
from ticketd.store.git.locked import LockedGit
from ticketd.store.git.program import NO_HOOKS, nul_separated

EXECUTABLE = "100755"

_PATHS_A_CALL = 200
_WORTH_A_PACK = 50
_PLAIN_INDEX = (
    *("-c", "core.splitIndex=false"),
    *("-c", "core.sparseCheckout=false"),
    *("-c", "core.ignoreStat=false"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.fsync=committed"),
)


class TreeEntry(NamedTuple):
    mode: str
    blob: str


def _entry_for(file: Path, blob: str) -> TreeEntry:
    """With the mode that the file has, if it exists."""
    if file.exists() and file.stat().st_mode & 0o100:
        return TreeEntry(EXECUTABLE, blob)
    return TreeEntry("100644", blob)


def store(root: Path, path: str, data: bytes) -> TreeEntry:
    """Writes `data` into git's objects as the content of `path`."""
    asked = ("hash-object", "-w", "--stdin", f"--path={path}")
    blob = program.run(root, *asked, stdin=data)
    return _entry_for(root / path, blob.decode().strip())


def store_files(root: Path, paths: Sequence[str], filtered: bool) -> list[TreeEntry]:
    options = ["-w"] if filtered else ["-w", "--no-filters"]
    blobs = []
    for start in range(0, len(paths), _PATHS_A_CALL):
        some = paths[start : start + _PATHS_A_CALL]
        blobs += program.text(root, "hash-object", *options, "--", *some).split()
    pairs = zip(paths, blobs, strict=True)
    return [_entry_for(root / path, blob) for path, blob in pairs]


def entries(root: Path, commit: str, *within: str) -> dict[str, TreeEntry]:
    """The commit's files, by path."""
    found = {}
    listed = program.run(root, "ls-tree", "-r", "-z", commit, "--", *within)
    for line in program.fields(listed):
        facts, _, path = line.partition("\t")
        mode, _, blob = facts.split()
        found[path] = TreeEntry(mode, blob)
    return found


class NextCommit:
    """It begins as its parent's tree, in an index of its own at `scratch`."""

    def __init__(self, git: LockedGit, scratch: Path, parent: str | None) -> None:
        self._git = git
        self._scratch = scratch
        self._parent = parent
        self._env = {"GIT_INDEX_FILE": str(scratch), "GIT_EDITOR": ":"}
        # Under the write lock, these can only be left from an earlier write.
        scratch.unlink(missing_ok=True)
        scratch.with_name(f"{scratch.name}.lock").unlink(missing_ok=True)
        self._run("read-tree", parent or "--empty")

    def _run(self, *args: str, stdin: bytes = b"") -> bytes:
        options = (*NO_HOOKS, *_PLAIN_INDEX)
        return self._git.run(*options, *args, stdin=stdin, env=self._env)

    def put(self, changes: Mapping[str, TreeEntry | None]) -> None:
        """None removes the path."""
        removed = TreeEntry("0", "0" * len(self._parent or ""))
        lines = [f"{' '.join(new or removed)}\t{path}" for path, new in changes.items()]
        self._run("update-index", "-z", "--index-info", stdin=nul_separated(lines))

    def take_files(self, paths: Sequence[str]) -> None:
        """As they are in the work tree. A path with no file is removed."""
        update = ("update-index", "--remove", "-z", "--stdin")
        try:
            self._run(*update, stdin=nul_separated(paths))
        except GitFailure as error:
            if "missing --add option" not in error.message:
                raise
            self._add_new(paths)
            self._run(*update, stdin=nul_separated(paths))

    def _add_new(self, paths: Sequence[str]) -> None:
        """Unlike update-index, `git add` refuses a file that is ignored."""
        known = set(program.fields(self._run("ls-files", "-z")))
        present = [path for path in paths if os.path.lexists(self._git.root / path)]
        new = [path for path in present if path not in known]
        add = ["add", "--pathspec-from-file=-", "--pathspec-file-nul"]
        if len(new) > _WORTH_A_PACK:  # Git puts big files in one pack, with one flush.
            add = ["-c", "core.bigFileThreshold=1", *add]
        self._run(*add, stdin=nul_separated(new))

    def tree(self) -> str:
        return self._run("write-tree").decode().strip()

    def commit(self, tree: str, message: bytes, sign: bool) -> str:
        options = ["-S"] if sign else []
        if self._parent:
            options += ["-p", self._parent]
        return self._run("commit-tree", *options, tree, stdin=message).decode().strip()

    def run_hooks_before(self, message: bytes) -> bytes:
        """As `git commit` does. They may change the files and the message."""
        self._hook("pre-commit")
        file = self._scratch.with_suffix(".message")
        file.write_bytes(message)
        self._hook("prepare-commit-msg", str(file), "message")
        self._hook("commit-msg", str(file))
        return file.read_bytes()

    def run_hook_after(self) -> None:
        with suppress(GitFailure):
            self._git.run("hook", "run", "--ignore-missing", "post-commit")

    def _hook(self, name: str, *args: str) -> None:
        asked = ("hook", "run", "--ignore-missing", name, "--", *args)
        self._git.run(*asked, env=self._env)
