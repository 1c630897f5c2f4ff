"""Commits that are built off to the side: no work tree, index or branch changes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ticketd.store.git import program
from ticketd.store.home.home import Home

EXECUTABLE = "100755"


class Entry(NamedTuple):
    mode: str
    blob: str


def entry_for(file: Path, blob: str) -> Entry:
    """With the mode that the file has, if it exists."""
    if file.exists() and file.stat().st_mode & 0o100:
        return Entry(EXECUTABLE, blob)
    return Entry("100644", blob)


def store(root: Path, path: str, data: bytes) -> Entry:
    """Writes `data` into git's objects as the content of `path`."""
    blob = program.run(
        root, "hash-object", "-w", "--stdin", f"--path={path}", stdin=data
    )
    return entry_for(root / path, blob.decode().strip())


def build_commit(
    home: Home, parent: str | None, entries: Mapping[str, Entry | None], message: str
) -> str:
    """`parent`'s tree with these paths set, or removed. It needs the write lock."""
    root = home.main_root
    options = []
    if parent:
        options += ["-p", parent]
    # Unlike `git commit`, commit-tree does not read this setting.
    if (
        program.query(root, "config", "--type=bool", "commit.gpgSign").strip()
        == b"true"
    ):
        options.append("-S")
    tree = _build_tree(home, parent, entries)
    commit = program.run(root, "commit-tree", *options, tree, stdin=message.encode())
    return commit.decode().strip()


def _build_tree(
    home: Home, parent: str | None, entries: Mapping[str, Entry | None]
) -> str:
    root, index = home.main_root, home.state_dir / "index"
    aside = {"GIT_INDEX_FILE": str(index)}
    index.parent.mkdir(parents=True, exist_ok=True)
    # Under the write lock, this can only be left from a process that was killed.
    index.with_name("index.lock").unlink(missing_ok=True)
    read = ("-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout")
    program.run(root, *read, parent or "--empty", env=aside)
    removed = Entry("0", "0" * len(parent or ""))
    lines = [
        f"{' '.join(entry or removed)}\t{path}\0" for path, entry in entries.items()
    ]
    listed = os.fsencode("".join(lines))
    program.run(root, "update-index", "-z", "--index-info", stdin=listed, env=aside)
    return program.run(root, "write-tree", env=aside).decode().strip()
