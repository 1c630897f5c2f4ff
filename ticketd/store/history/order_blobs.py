"""Committed orders, as the lint rules see them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache

from ticketd.lint.subject import LintSubject
from ticketd.protocol import names
from ticketd.protocol.config import Config
from ticketd.store.git.objects import Commit, Diff
from ticketd.store.git.repository import Repository

Version = tuple[str, str]  # A path, and a blob.

_COMMITS_A_CALL = 50
_SUBJECTS_KEPT = 64


def id_of(path: str) -> str | None:
    return names.id_of_file(path.rpartition("/")[2])


class OrderBlobs:
    """`tip` gives the team's config where no work tree does."""

    def __init__(self, repository: Repository, tip: str | None, now: datetime) -> None:
        self.repository = repository
        self._tip = tip
        self._now = now
        self._loaded: dict[str, bytes | None] = {}
        self._config = cache(self._read_config)
        self.subject = lru_cache(_SUBJECTS_KEPT)(self._subject)

    def is_active(self, path: str) -> bool:
        folder = path.rpartition("/")[0]
        return folder in self.repository.folders and id_of(path) is not None

    def is_order(self, path: str) -> bool:
        """Active or archived. A report in another subfolder may be named like one."""
        is_archived = "/_archive/" in path and id_of(path) is not None
        return is_archived or self.is_active(path)

    def load(self, diffs: Iterable[Diff]) -> None:
        """Reads these diffs' orders with one call, in place of those read before."""
        pairs = [pair for diff in diffs for path, pair in diff.items() if id_of(path)]
        blobs = list({blob for pair in pairs for blob in pair if blob})
        contents = self.repository.history.blobs(blobs)
        self._loaded = dict(zip(blobs, contents, strict=True))

    def loading(self, commits: Sequence[Commit]) -> Iterator[Commit]:
        """The commits, with their orders read a batch at a time."""
        for start in range(0, len(commits), _COMMITS_A_CALL):
            batch = commits[start : start + _COMMITS_A_CALL]
            self.load(diff for commit in batch for diff in commit.diffs)
            yield from batch

    def data(self, version: Version) -> bytes:
        blob = version[1]
        stored = self._loaded.get(blob) or self.repository.history.blobs([blob])[0]
        return self._unfiltered(version, stored or b"")

    def each_data(self, versions: Sequence[Version]) -> Iterator[bytes]:
        contents = self.repository.history.each_blob([blob for _, blob in versions])
        return map(self._unfiltered, versions, contents)

    def _unfiltered(self, version: Version, data: bytes) -> bytes:
        if b"\0" in data[:16] or data.startswith(b"version https://git-lfs"):
            return self.repository.smudged(*version) or data
        return data

    def _subject(self, version: Version, twins: tuple[str, ...] = ()) -> LintSubject:
        return self.subject_of(version[0], self.data(version), twins)

    def subject_of(
        self, path: str, data: bytes, twins: tuple[str, ...] = ()
    ) -> LintSubject:
        folders = self.repository.folders
        folder = next(each for each in folders if path.startswith(f"{each}/"))
        return LintSubject(path, data, self._config(folder), self._now, twins)

    def _read_config(self, folder: str) -> Config:
        return self.repository.config(folder, self._tip)

    def origins(self, diff: Diff) -> dict[str, Version | None]:
        """What each changed path was before.

        An order that is moved, retitled or given a new ID was another path.
        """
        origins: dict[str, Version | None] = {}
        added, gone = [], []
        for path, (old, new) in diff.items():
            if not id_of(path):
                continue
            origins[path] = (path, old) if old else None
            if new and not old:
                added.append((path, new))
            elif old and not new and self.is_order(path):
                gone.append((path, old))
        for key in (_file_name, _file_id, self._first_question):
            if not gone or not added:
                break
            arrivals = {key(version): version for version in added}
            arrivals.pop(None, None)
            for version in list(gone):
                arrival = arrivals.pop(key(version), None)
                if arrival:
                    origins[arrival[0]] = version
                    gone.remove(version)
                    added.remove(arrival)
        return origins

    def _first_question(self, version: Version) -> object:
        subject = self.subject(version)
        if not subject.has_records or not subject.order.questions:
            return None
        first = subject.order.questions[0]
        return first.number, first.asked.text


def _file_name(version: Version) -> object:
    return version[0].rpartition("/")[2]


def _file_id(version: Version) -> object:
    return id_of(version[0])
