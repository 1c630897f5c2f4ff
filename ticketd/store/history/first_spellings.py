"""Gives the lint rules each order with its records as they were first spelled.

That takes the whole history of the order, so callers ask only where there is a doubt.
"""

import re
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from ticketd.errors import Unreadable
from ticketd.lint.change import LintChange
from ticketd.lint.subject import LintSubject
from ticketd.protocol.merging import spelling
from ticketd.protocol.merging.version import Version
from ticketd.store.git.repository import Repository
from ticketd.store.history import sums
from ticketd.store.history.past import Past

_FORMATTED = re.compile(rb"(?m)^[ \t]*(?:[*+] |- __)|\\[\[_*<]")


def looks_formatted(subject: LintSubject | None) -> bool:
    """Whether it has bullets, emphasis marks or escapes that ticketd does not write."""
    if subject is None or not subject.has_records:
        return False
    return _FORMATTED.search(subject.data) is not None


class FirstSpellings:
    """For the history at and below `tips`."""

    def __init__(
        self, repository: Repository, tips: Sequence[str], past: Past | None = None
    ) -> None:
        self._repository = repository
        self._past = past or Past(repository, tips)
        self._sum = cache(self._add_up)

    def of_change(self, change: LintChange) -> LintChange:
        sides = filter(None, [change.after, *change.parents])
        paths = {subject.path for subject in sides}
        return replace(
            change,
            after=change.after and self.of(change.after, paths),
            parents=[each and self.of(each, paths) for each in change.parents],
            base=change.base and self.of(change.base, paths),
        )

    def of(self, subject: LintSubject, paths: set[str]) -> LintSubject:
        """`paths` are those that the order has had."""
        language = subject.config.language
        known = self._sum(frozenset(paths), subject.name, language)
        if known is None or subject.failure:
            return subject
        try:
            data = spelling.as_first_written(known.with_data(subject.data), known).data
        except Unreadable:
            return subject
        if data == subject.data:
            return subject
        return LintSubject(
            subject.path, data, subject.config, subject.now, subject.twins
        )

    def _add_up(
        self, paths: frozenset[str], name: str, language: str
    ) -> Version | None:
        file_names = {path.rpartition("/")[2] for path in paths}
        blobs = [
            blob
            for _, (path, blob) in self._past.of(paths)
            if path.rpartition("/")[2] in file_names
        ]
        repository = self._repository
        total = sums.Sum(repository, repository.shape, name, language, blobs)
        whole = total.add_up(repository.history.each_blob(total.wanted))
        if whole or not blobs:
            return whole
        return total.version(next(repository.history.each_blob(blobs)))
