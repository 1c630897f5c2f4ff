"""Git's part in `ticketd/next`: many merges in a row, and the refs around it."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import Struct

from ticketd.store.git import merges, program
from ticketd.store.git.merges import Merged

_TRAILER = "Ticketd-Stacked"  # Its value is an order's ID and the tip of its branch.


class Stacked(Struct, frozen=True):
    """A merge commit of `ticketd/next`."""

    order_id: str
    tip: str
    commit: str
    tree: str
    parents: tuple[str, ...]


@lru_cache(maxsize=8)
def read(root: Path, commit: str, base: str) -> tuple[Stacked, ...]:
    """Those that the base lacks, the oldest first."""
    shape = f"--format=%(trailers:key={_TRAILER},valueonly,separator=%x20)|%H %T %P"
    asked = ("log", "--first-parent", "--reverse", shape, f"{base}..{commit}", "--")
    found = []
    for line in program.text(root, *asked).splitlines():
        named, _, hashes = line.rpartition("|")
        if named:
            order_id, _, tip = named.partition(" ")
            made, tree, *parents = hashes.split()
            found.append(Stacked(order_id, tip, made, tree, tuple(parents)))
    return tuple(found)


def commit(
    root: Path, order_id: str, tip: str, tree: str, parents: Sequence[str], subject: str
) -> Stacked:
    message = f"{subject}\n\n{_TRAILER}: {order_id} {tip}\n"
    made = merges.commit(root, tree, list(dict.fromkeys(parents)), message)
    return Stacked(order_id, tip, made, tree, tuple(parents))


def set_refs(root: Path, commits: Mapping[str, str | None]) -> None:
    """All or none. None deletes a ref."""
    lines = [
        f"update {ref} {each}\n" if each else f"delete {ref}\n"
        for ref, each in commits.items()
    ]
    if lines:
        given = os.fsencode("".join(lines))
        program.run(root, *program.NO_HOOKS, "update-ref", "--stdin", stdin=given)


def is_checked_out(root: Path, ref: str) -> bool:
    return bool(program.text(root, "for-each-ref", "--format=%(worktreepath)", ref))


class Merger:
    """Merges with no checkout, under the merge attributes that `base` has."""

    def __init__(self, root: Path, base: str, scratch: Path) -> None:
        self._root = root
        self._base = base
        self._folder = scratch / "files"

    @cached_property
    def _env(self) -> dict[str, str]:
        """`merge-tree` reads attributes from a working folder, so it is given one."""
        self._folder.mkdir()
        env = {
            "GIT_DIR": program.text(self._root, "rev-parse", "--absolute-git-dir"),
            "GIT_WORK_TREE": str(self._folder),
            "GIT_INDEX_FILE": str(self._folder.with_name("index")),
            "GIT_LITERAL_PATHSPECS": "0",
        }

        def git(*args: str, stdin: bytes = b"") -> bytes:
            return program.run(self._folder, *merges.ASIDE, *args, stdin=stdin, env=env)

        git("read-tree", self._base)
        if names := git("ls-files", "-z", ":(glob)**/.gitattributes"):
            git("checkout-index", "-z", "--stdin", stdin=names)
        return env

    def merge(self, ours: str, theirs: str) -> Merged:
        env = self._env
        asked = ("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z")
        done = program.attempt(
            self._folder, *merges.ASIDE, *asked, ours, theirs, env=env
        )
        # An unknown commit exits as a conflict does, and git before 2.38 cannot do it.
        if done.returncode not in (0, 1) or not done.stdout:
            return merges.merge(self._root, ours, theirs)
        tree, *conflicts = program.fields(done.stdout)
        if done.returncode and not conflicts:
            conflicts = ["a renamed folder"]
        return Merged(tree, conflicts)


@contextmanager
def merger(root: Path, base: str) -> Iterator[Merger]:
    with tempfile.TemporaryDirectory(prefix="ticketd-merge-") as scratch:
        yield Merger(root, base, Path(scratch))
