"""Gives the lint rules each order with its records as they were first spelled.

Hooks and audits judge any commit of any repository, bare ones too, so this asks git for
one file's history and keeps no index. Its callers ask only where there is a doubt.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from ticketd.errors import Unreadable
from ticketd.lint.change import Change
from ticketd.lint.subject import Subject
from ticketd.protocol import lineage, spelling, version
from ticketd.protocol.version import Version
from ticketd.store import history
from ticketd.store.repository import Repository
from ticketd.store.versions import ARCHIVE

_LOG = ("log", "--format=%H", "--no-show-signature", "--no-follow", "--root")
_OLDEST_FIRST = ("--full-history", "--topo-order", "--reverse")
_FORMATTED = re.compile(rb"(?m)^[ \t]*(?:[*+] |- __)|\\[\[_*<]")


def looks_formatted(subject: Subject | None) -> bool:
    """Whether it has bullets, emphasis marks or escapes that ticketd does not write."""
    if subject is None or not subject.has_records:
        return False
    return _FORMATTED.search(subject.data) is not None


class FirstSpellings:
    """For the history at and below `tips`."""

    def __init__(self, repository: Repository, tips: Sequence[str]) -> None:
        self._repository = repository
        self._tips = tips
        self._sum = cache(self._add_up)

    def of_change(self, change: Change) -> Change:
        sides = filter(None, [change.after, *change.parents])
        paths = {subject.path for subject in sides}
        return replace(
            change,
            after=change.after and self.of(change.after, paths),
            parents=[each and self.of(each, paths) for each in change.parents],
            base=change.base and self.of(change.base, paths),
        )

    def of(self, subject: Subject, paths: set[str]) -> Subject:
        """`paths` are those that the order has had."""
        active = {path.replace(f"/{ARCHIVE}/", "/") for path in paths}
        language = subject.config.language
        known = self._sum(frozenset(paths | active), subject.name, language)
        if known is None or subject.failure:
            return subject
        try:
            data = spelling.as_first_written(known.with_data(subject.data), known).data
        except Unreadable:
            return subject
        if data == subject.data:
            return subject
        return Subject(subject.path, data, subject.config, subject.now, subject.twins)

    def _add_up(
        self, paths: frozenset[str], name: str, language: str
    ) -> Version | None:
        if not self._tips:
            return None
        asked = (*_LOG, *_OLDEST_FIRST, *history.RAW, *self._tips, "--", *paths)
        diffs = history.read_raw(self._repository.run(*asked))
        blobs = [new for diff in diffs for _, new in diff.values() if new]
        contents = self._repository.history.blobs(blobs)
        versions = [version.of(data, name, language) for data in contents if data]
        if not versions:
            return None
        return lineage.add_up(versions[0], versions)
