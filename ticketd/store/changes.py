"""From git's diffs to what the rules over a change look at: each order, before and after."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property, lru_cache

from ticketd.lint.change import Change, Search
from ticketd.lint.subject import Subject
from ticketd.protocol import names
from ticketd.protocol.model import Order
from ticketd.protocol.vocabulary import REF
from ticketd.store import pointer
from ticketd.store.both_histories import is_import
from ticketd.store.history import Commit, Diff
from ticketd.store.repository import Repository

Version = tuple[str, str]  # A path, and a blob.
_Past = dict[
    str | None, list[tuple[str, Version]]
]  # By order ID, each commit that brought a version.


def id_of(path: str) -> str | None:
    return names.id_of_file(path.rpartition("/")[2])


class Changes:
    """For commits at or below `tips`. `whole` is their whole history, if the caller has walked it anyway."""

    def __init__(
        self,
        repository: Repository,
        tips: Sequence[str],
        now: datetime,
        whole: list[Commit] | None = None,
    ) -> None:
        self.repository = repository
        self.tips = tips
        self.now = now
        self._whole = whole
        self._data: dict[str, bytes | None] = {}
        self._config = cache(
            lambda folder: repository.config(folder, next(iter(tips), None))
        )
        self.subject = lru_cache(256)(self._subject)
        self._numbers = cache(self._numbers_in)

    def is_active(self, path: str) -> bool:
        return (
            path.rpartition("/")[0] in self.repository.folders
            and id_of(path) is not None
        )

    def is_order(self, path: str) -> bool:
        """Active or archived. A report in another subfolder may have the name of one."""
        return self.is_active(path) or (
            "/_archive/" in path and id_of(path) is not None
        )

    def load(self, diffs: Iterable[Diff]) -> None:
        """Reads these diffs' orders with one call, in place of those read before."""
        blobs = {
            blob
            for diff in diffs
            for path, pair in diff.items()
            if id_of(path)
            for blob in pair
            if blob
        }
        self._data = {}
        self._fetch(blobs)

    def _fetch(self, blobs: Iterable[str]) -> None:
        missing = list({blob for blob in blobs if blob not in self._data})
        self._data.update(
            zip(missing, self.repository.history.blobs(missing), strict=True)
        )

    def data(self, version: Version) -> bytes:
        path, blob = version
        self._fetch([blob])
        data = self._data[blob] or b""
        if b"\0" in data[:16] or data.startswith(b"version https://git-lfs"):
            data = self._data[blob] = self.repository.smudged(path, blob) or data
        return data

    def _subject(self, version: Version, twins: tuple[str, ...] = ()) -> Subject:
        folder = next(
            each
            for each in self.repository.folders
            if version[0].startswith(f"{each}/")
        )
        return Subject(
            version[0], self.data(version), self._config(folder), self.now, twins
        )

    def of(
        self,
        commit: str | None,
        parents: Sequence[str],
        diffs: Sequence[Diff],
        message: str = "",
        vets: bool = False,
    ) -> Iterator[Change]:
        """`commit` is None for the index. `vets` is `Change.vets_other_side`."""
        history = self.repository.history
        given = parents[:1] if vets else parents
        origins = [self._origins(diff) for diff in diffs]
        results = {
            path: new
            for diff in diffs
            for path, (_, new) in diff.items()
            if id_of(path)
        }
        moved = {
            old[0]
            for each in origins
            for path, old in each.items()
            if old and old[0] != path
        }
        fork = history.merge_base(*parents[:2]) if len(parents) > 1 else None
        since_fork = (
            self._origins(history.diff(fork, parents[0], self.repository.folders))
            if fork
            else {}
        )

        @cache
        def files_by_id(
            revision: str | None, folder: str
        ) -> dict[str | None, list[str]]:
            found = defaultdict(list)
            for name in (
                history.names(revision, folder)
                if revision
                else self.repository.staged_names(folder)
            ):
                found[names.id_of_file(name)].append(name)
            return found

        @cache
        def stated_id(revision: str | None, folder: str, name: str) -> str:
            path = f"{folder}/{name}"
            data = self.repository.run("show", f"{revision or ':0'}:{path}")
            return Subject(path, data, self._config(folder), self.now).stated_id

        def subject(
            version: Version | None, revision: str | None = None, arrives: bool = False
        ) -> Subject | None:
            if version is None or not arrives or not self.is_active(version[0]):
                return version and self.subject(version)
            folder, _, name = version[0].rpartition("/")
            twins = tuple(
                each
                for each in files_by_id(revision, folder)[id_of(name)]
                if each != name
                and stated_id(revision, folder, each) == self.subject(version).stated_id
            )
            return self.subject(version, twins)

        @cache
        def before(other: str) -> bool:
            # The walk's order rules most commits out, without a call to git.
            position = self._positions
            return position[other] < position.get(
                commit or "", len(position)
            ) and self._leads_to(other, given)

        @cache
        def beside(other: str) -> bool:
            return not (commit and self._leads_to(commit, [other]))

        leaves_pointer = any(map(self._adds_pointer, diffs))

        @cache
        def moved_out() -> bool:
            """Whether the orders have gone to a branch of their own, and not come back."""
            if leaves_pointer:
                return True
            came_back = any(self._leads_to(each, parents) for each in self._imports)
            return bool(self._imports) and not came_back

        @cache
        def apart(other: str) -> bool:
            return moved_out() and not history.merge_base(other, parents[0])

        # A clone that lacks the orders' branch can only take the pointer's word.
        on_trust = leaves_pointer and not any(map(apart, self._imports))

        for path, blob in sorted(results.items()):
            after = (path, blob) if blob else None
            olds = [each.get(path, after) for each in origins]
            if (after is None and path in moved) or not any(
                each and self.is_order(each[0]) for each in (after, *olds)
            ):
                continue
            if after is None and on_trust:
                continue
            # Only a file that is new to some parent can have brought a second use of an ID.
            arrives = any(old is None or old[0] != path for old in olds)
            sides = [
                subject(old, parent, arrives)
                for old, parent in zip(olds, parents, strict=False)
            ]
            first = olds[0][0] if olds[0] else path
            own = after or next(filter(None, olds))
            yield Change(
                subject(after, commit, arrives),
                sides,
                archived=not self.is_active(path),
                base=subject(since_fork.get(first, olds[0])) if fork else None,
                vets_other_side=vets,
                message=message,
                earlier=self._search(path, own, lambda: self._past, before),
                elsewhere=self._search(path, own, lambda: self._everywhere, beside),
                shared=self._search(path, own, lambda: self._everywhere, apart),
            )

    def _adds_pointer(self, diff: Diff) -> bool:
        paths = (f"{folder}/{pointer.NAME}" for folder in self.repository.folders)
        return any(path in diff and diff[path][0] is None for path in paths)

    @cached_property
    def _imports(self) -> list[str]:
        return [each.id for each in self._all_commits if is_import(each)]

    def _origins(self, diff: Diff) -> dict[str, Version | None]:
        """What each changed path was before. An order that is moved, retitled or given a new ID was another path."""
        origins = {
            path: (path, old) if old else None
            for path, (old, _) in diff.items()
            if id_of(path)
        }
        added = {
            path: new
            for path, (old, new) in diff.items()
            if new and not old and id_of(path)
        }
        gone = [
            (path, old)
            for path, (old, new) in diff.items()
            if old and not new and self.is_order(path)
        ]
        keys: list[Callable[[str], object]] = [
            lambda path: path.rpartition("/")[2],
            id_of,
        ]
        for key in keys:
            arrivals = {key(path): path for path in added}
            for old in list(gone):
                if (path := arrivals.pop(key(old[0]), None)) is not None:
                    origins[path] = old
                    gone.remove(old)
                    del added[path]
        by_question = (
            {self._first_question(new): new[0] for new in added.items()} if gone else {}
        )
        for old in gone if by_question else ():
            if (asked := self._first_question(old)) and (
                path := by_question.pop(asked, None)
            ):
                origins[path] = old
        return origins

    def _first_question(self, version: Version) -> tuple[int, str] | None:
        subject = self.subject(version)
        questions = subject.order.questions if subject.has_records else ()
        return (questions[0].number, questions[0].asked.text) if questions else None

    def _leads_to(self, ancestor: str, commits: Sequence[str]) -> bool:
        return any(
            self.repository.history.merge_base(ancestor, each) == ancestor
            for each in commits
        )

    def _index(self, commits: Iterable[Commit]) -> _Past:
        past: _Past = defaultdict(list)
        for commit in commits:
            for path, (_, blob) in commit.diffs[0].items():
                if blob and self.is_order(path):
                    past[id_of(path)].append((commit.id, (path, blob)))
        return past

    @cached_property
    def _commits(self) -> list[Commit]:
        return (
            self.repository.history.walk(self.tips, [], self.repository.folders)
            if self._whole is None
            else self._whole
        )

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {commit.id: position for position, commit in enumerate(self._commits)}

    @cached_property
    def _past(self) -> _Past:
        return self._index(self._commits)

    @cached_property
    def _all_commits(self) -> list[Commit]:
        """With other branches and the reflogs, where the commits that were squashed still are."""
        repository = self.repository
        tips = repository.ids("rev-list", "--no-walk", "--all", "--reflog")
        return repository.history.walk(tips, [], repository.folders)

    @cached_property
    def _everywhere(self) -> _Past:
        return self._index(self._all_commits)

    def was_committed(self, version: Version) -> bool:
        return any(each == version for _, each in self._past[id_of(version[0])])

    def _numbers_in(self, version: Version) -> frozenset[int]:
        text = self.data(version).decode(errors="replace")
        return frozenset(map(int, re.findall(rf"####\s+(?:\*\*)?{REF}", text)))

    def _same_order(self, one: Version, other: Version) -> bool:
        """T0033-A and T0033-B have one ID in their names, and a past each."""
        first, second = self.subject(one), self.subject(other)
        return first.name == second.name or first.stated_id == second.stated_id

    def _search(
        self,
        path: str,
        own: Version,
        past: Callable[[], _Past],
        counts: Callable[[str], bool],
    ) -> Search:
        def search(number: int, test: Callable[[Order], bool]) -> bool:
            versions = past()[id_of(path)]
            self._fetch(blob for _, (_, blob) in versions)
            holding = (each for each in versions if number in self._numbers(each[1]))
            return any(
                counts(commit)
                and self._same_order(version, own)
                and test(self.subject(version).order)
                for commit, version in holding
            )

        return search
