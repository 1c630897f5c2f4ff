"""Every committed version of every order, read from the tip back as far as needed.

The index is a chain of spans. A span lists what the commits between two first parents
did to the orders. That never changes, so nothing is ever invalidated: a span is found
under its newest commit, and one that is missing is read from git again.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from msgspec import Struct

from ticketd.errors import GitFailure
from ticketd.protocol import names
from ticketd.store import lock, repo
from ticketd.store.checkout import ARCHIVE, Checkout
from ticketd.store.git import libgit2, refs, walks
from ticketd.store.git.walks import Tip, WalkedCommit
from ticketd.store.state import Table

# Passes steps on and shows how far they are, given their number and a label.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

_FIRST_COMMITS = 200
_COMMITS_A_SPAN = 2000
_SMALL_SPAN_BYTES = 100_000  # Such a span grows. A larger one gets another on top.
_LOCK_SECONDS = 30
_FEW_ORDERS = 8
_ANY_ID = r"[^@/]+"
_DELETED = "D"
_NEW = "N"


class IndexLine(NamedTuple):
    """What one commit did to one order's file."""

    id: str
    commit: str  # Abbreviated.
    blob: str
    how: str  # Git's letter, or N where `ticketd new` began the order.
    name: str
    renamed_from: str


class _Span(Struct, array_like=True):
    shape: str
    base: str | None  # The first parent below it.
    # Oldest first. A NUL stands before each line, and slashes part its fields. After
    # the lines of each first parent comes `@commit`.
    text: bytes


_SPANS = Table("history", _Span)
_READ_WHOLE = Table("history-read", str)


def short(commit: str) -> str:
    return commit[:12]


def unshown(steps: Iterable[Any], total: int, label: str) -> Iterable[Any]:
    return steps


def tip(checkout: Checkout) -> Tip:
    return walks.tip(checkout.root, checkout.git_dir)


class History:
    """At and below one commit, by default the tip."""

    def __init__(self, checkout: Checkout, at: Tip | None = None) -> None:
        self.checkout = checkout
        self.tip = at or tip(checkout)
        self.common_dir = libgit2.common_dir(checkout.git_dir)
        self.shape = self.tip.shape
        # An archive shares the index of the folder that it is in.
        self._path = checkout.folder.removesuffix(f"/{ARCHIVE}")

    def at(self, commit: str | None) -> "History":
        return History(self.checkout, Tip(commit, self.tip.shape))

    def blobs(self, file_names: Sequence[str]) -> list[list[str]]:
        """Each file's versions, oldest first, through its renames."""
        ids = _ANY_ID
        if len(file_names) <= _FEW_ORDERS:
            ids = "|".join(re.escape(names.id_of_file(n) or "") for n in file_names)
        found: list[list[str]] = [[] for _ in file_names]
        following: dict[str, list[list[str]]] = {}
        for name, blobs in zip(file_names, found, strict=True):
            following.setdefault(name, []).append(blobs)
        for line in self._lines(ids) if following else ():
            if line.how == _DELETED or line.name not in following:
                continue
            for blobs in following[line.name]:
                blobs.append(line.blob)
            if line.how == _NEW:
                del following[line.name]
            elif line.renamed_from:
                moved = following.pop(line.name)
                following.setdefault(line.renamed_from, []).extend(moved)
            if not following:
                break
        return [blobs[::-1] for blobs in found]

    def lines_of_id(self, order_id: str) -> list[IndexLine]:
        """Oldest first, the versions of every file that has had the ID."""
        lines = self._lines(re.escape(order_id))
        return [line for line in lines if line.how != _DELETED][::-1]

    def blobs_of_id(self, order_id: str) -> list[str]:
        """With those of the orders' earlier homes, whose numbers stay used."""
        lines = (line for each in self._homes() for line in each.lines_of_id(order_id))
        return list(dict.fromkeys(line.blob for line in lines))

    def commits_without(self, order_id: str) -> set[str]:
        """Those that changed orders, but none with this ID, under any prefix."""
        every, own = set(), set()
        for text in self._texts():
            every.update(re.findall(rf"\0{_ANY_ID}/(\w+)", text))
            own.update(re.findall(rf"{re.escape(order_id)}/(\w+)/", text))
        return every - own

    def order_ids(self) -> set[str]:
        """Every ID that was ever committed: here, or on another branch."""
        if self.tip.commit is None:
            return set()
        beside = walks.on_other_branches(self.checkout.root, self._path)
        found = {line.id for step in beside for line in self._lines_of(step)}
        for each in self._homes():
            for text in each._texts():
                found.update(re.findall(rf"\0({_ANY_ID})/", text))
        return found

    def touched_since(self, old: Tip) -> set[str] | None:
        """The names of the files whose history was another then. None for all."""
        if old.shape != self.tip.shape or None in (old.commit, self.tip.commit):
            return None
        if old.commit == self.tip.commit:
            return set()
        # For each side, how many lines lie above each of its first parents.
        depths: tuple[dict[str, int], ...] = ({}, {short(old.commit or ""): 0})
        lines: tuple[list[str], ...] = ([], [])
        with suppress(GitFailure):  # The old commit may have been collected.
            for side, text in _in_turns(self._texts(), self.at(old.commit)._texts()):
                for entry in reversed(text.split("\0")[1:]):
                    if not entry.startswith("@"):
                        lines[side].append(IndexLine(*entry.split("/")).name)
                        continue
                    depths[side][entry[1:]] = len(lines[side])
                    if (depth := depths[1 - side].get(entry[1:])) is not None:
                        return {*lines[side], *lines[1 - side][:depth]}
        return None

    def read_whole(self) -> None:
        for each in self._homes():
            for _ in each._texts():
                pass

    def _homes(self) -> list["History"]:
        former = (refs.commit_of(self.checkout.root, ref) for ref in self.tip.former)
        return [self, *map(self.at, former)]

    def _lines(self, ids: str) -> Iterator[IndexLine]:
        """Newest first."""
        pattern = re.compile(rf"\0((?:{ids})/[^\0]*)")
        for text in self._texts():
            for line in reversed(pattern.findall(text)):
                yield IndexLine(*line.split("/"))

    def _texts(self) -> Iterator[str]:
        """The spans, newest first. Only one is in memory at a time."""
        commit = self.tip.commit
        while commit:
            span = self._saved([commit]).get(commit) or self._read(commit)
            yield os.fsdecode(span.text)
            commit = span.base

    def _saved(self, among: Sequence[str]) -> dict[str, _Span]:
        keys = {self._key(commit): commit for commit in among}
        found = _SPANS.get_all(self, keys).items()
        return {keys[key]: span for key, span in found if span.shape == self.shape}

    def _key(self, commit: str) -> str:
        return f"{commit} {self._path}"

    def _read(self, commit: str) -> _Span:
        root = self.checkout.root
        is_tip = commit == self.tip.commit
        if is_tip:  # Mostly, there is just one new commit.
            [step] = walks.steps(root, [commit], self._path)
            if not step.parents:
                return self._save([step], [commit], None, None)
            if len(step.parents) == 1 and (below := self._saved(step.parents)):
                return self._save([step], [commit], *below.popitem())
        with ExitStack() as stack:
            with suppress(OSError):  # A sandbox may allow no lock, and no saving.
                path = repo.lock_path(self.common_dir, "history")
                if held := lock.acquire(path, _LOCK_SECONDS):
                    stack.enter_context(held)
            return self._read_down(
                commit, _FIRST_COMMITS if is_tip else _COMMITS_A_SPAN
            )

    def _read_down(self, commit: str, most: int) -> _Span:
        """As far as the next span, but no more than `most` first parents."""
        root = self.checkout.root
        line = walks.first_parents(root, commit, most + 1)
        saved = self._saved(line)
        if commit in saved:  # Whoever had the lock has read it.
            return saved[commit]
        base = next((each for each in line if each in saved), None)
        if base is None and len(line) > most:
            base = line[-1]
        steps = walks.steps(root, walks.between(root, base, commit), self._path)
        return self._save(steps, line, base, saved.get(base or ""))

    def _save(
        self,
        steps: list[WalkedCommit],
        first_parents: list[str],
        base: str | None,
        below: _Span | None,
    ) -> _Span:
        main_line = set(first_parents)
        entries: list[str] = []
        for step in steps:
            is_main = step.commit in main_line
            entries += map("/".join, self._lines_of(step, is_main))
            if is_main:
                entries.append(f"@{short(step.commit)}")
        span = _Span(self.shape, base, os.fsencode("\0".join(["", *entries])))
        is_tip = first_parents[0] == self.tip.commit
        outgrown = []
        if is_tip and base and below and len(below.text) < _SMALL_SPAN_BYTES:
            span = _Span(self.shape, below.base, below.text + span.text)
            outgrown.append(self._key(base))
        # A fetch may have changed the clone's depth while git was reading.
        if self.shape.startswith(walks.cuts(self.checkout.git_dir)):
            _SPANS.put(self, span, self._key(first_parents[0]))
            _SPANS.delete_all(self, outgrown)
        return span

    def _lines_of(
        self, step: WalkedCommit, is_main: bool = False
    ) -> Iterator[IndexLine]:
        directories = (self._path, f"{self._path}/{ARCHIVE}")
        changed = []
        for how, path, blob, _ in step.changes:
            directory, _, name = path.rpartition("/")
            if directory in directories and (order_id := names.id_of_file(name)):
                changed.append(
                    IndexLine(order_id, short(step.commit), blob, how, name, "")
                )
        deleted = {line.id: line.name for line in changed if line.how == _DELETED}
        for line in changed:
            if line.how != "A":
                yield line
            elif deleted.get(line.id, line.name) != line.name:
                yield line._replace(renamed_from=deleted[line.id])
            elif is_main and _creates(step.subject, line.id):
                # It chose an ID that the history did not have, so nothing lies below.
                yield line._replace(how=_NEW)
            else:
                yield line


def _in_turns(*sides: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Each text with the number of its side. None is read before it is needed."""
    left = dict(enumerate(sides))
    while left:
        for side, texts in list(left.items()):
            if (text := next(texts, None)) is None:
                del left[side]
            else:
                yield side, text


def prepare(checkout: Checkout) -> None:
    """Reads the whole history, unless that has been done. Then it starts no git."""
    place = History(checkout, Tip(None, walks.cuts(checkout.git_dir)))
    key = str(checkout.root / checkout.folder)
    if _READ_WHOLE.get(place, key) != place.shape:
        History(checkout).read_whole()
        _READ_WHOLE.put(place, place.shape, key)


def order_ids(checkout: Checkout) -> set[str]:
    return History(checkout).order_ids()


def _creates(subject: str, order_id: str) -> bool:
    """Whether ticketd has chosen an unused ID in that commit, alone or with others."""
    several = re.fullmatch(r"ticketd: \S+\.\.\S+ new", subject)
    return subject == f"ticketd: {order_id} new" or several is not None
