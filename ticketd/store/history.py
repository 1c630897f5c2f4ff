"""Committed state, through pygit2 or, where libgit2 cannot serve, through the git program."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ticketd.errors import Unreadable
from ticketd.protocol.model import Order
from ticketd.store import git
from ticketd.store.checkout import OrderFile


class History(Protocol):
    def head(self) -> str | None:
        """None before the first commit."""

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """Each name is an object ID or `REVISION:path`. None for one that is not a blob."""


class GitProgram:
    """Costs a process a call, but no import: the choice of a command that lives for milliseconds."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def head(self) -> str | None:
        return git.attempt(self.root, "rev-parse", "--verify", "-q", "HEAD").stdout.decode().strip() or None

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        if not names:
            return []
        output = git.run(self.root, "cat-file", "--batch", stdin=os.fsencode("\n".join(names) + "\n"))
        found: list[bytes | None] = []
        position = 0
        for _ in names:
            end = output.index(b"\n", position)
            *_, kind, size = output[position:end].split(b" ")
            length = int(size) if size.isdigit() else -1
            found.append(output[end + 1 : end + 1 + length] if kind == b"blob" and length >= 0 else None)
            position = end + length + 2
        return found


class Libgit2:
    def __init__(self, root: Path) -> None:
        import pygit2

        self.root = root
        self.repository = pygit2.Repository(str(root), pygit2.enums.RepositoryOpenFlag.NO_SEARCH)

    def head(self) -> str | None:
        return None if self.repository.head_is_unborn else str(self.repository.head.target)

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


def open_history(root: Path) -> History:
    """Not to be shared between threads."""
    import pygit2

    try:
        return Libgit2(root)
    except (pygit2.GitError, OSError, ValueError):  # Reftable, SHA-256, or a safe.directory pattern.
        return GitProgram(root)


def order_in(file: OrderFile, blob: bytes | None) -> Order | None:
    """The order that `blob`, the file's content in HEAD, holds."""
    if blob is None:
        return None
    try:
        if (order := file.parse(blob)).status or order.records:
            return order
    except Unreadable:
        pass
    try:  # A clean filter may have made the blob into something else.
        return file.parse(git.run(file.checkout.root, "cat-file", "--filters", f"HEAD:{file.relative}"))
    except Unreadable:
        return None


def committed(file: OrderFile, history: History | None = None) -> Order | None:
    return order_in(file, (history or GitProgram(file.checkout.root)).blobs([f"HEAD:{file.relative}"])[0])
