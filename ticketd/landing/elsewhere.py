"""Finds an order's work on the branches of other tools, by its ID."""

import re
from functools import cached_property

from ticketd.landing.base import Base
from ticketd.store.git import worktrees
from ticketd.store.git.branches import LOCAL, REMOTE, Branches
from ticketd.store.git.commits import Commits


def may_be_of(ref: str, order_id: str) -> bool:
    """Other orders' branches and ticketd's own only borrow an order's work."""
    name = ref.removeprefix(LOCAL)
    if ref.startswith(REMOTE):
        name = ref.removeprefix(REMOTE).partition("/")[2]
    if name.startswith("work/"):
        return name == worktrees.branch_of(order_id)
    return not name.startswith("ticketd/")


class Elsewhere:
    def __init__(self, base: Base, branches: Branches, commits: Commits) -> None:
        self._base = base
        self._branches = branches
        self._commits = commits

    def tips(self, order_id: str) -> list[str]:
        """The last commits of its work that the base lacks. Several are rivals."""
        found = [
            commit
            for commit in self._naming(order_id)
            if self._commits.fork(commit, self._base.code)
            and not self._base.evidence(order_id, commit)
        ]
        last: list[str] = []
        for commit in found:
            if not any(self._commits.contains(each, commit) for each in last):
                last = [one for one in last if not self._commits.contains(commit, one)]
                last.append(commit)
        return last

    def name_of(self, commit: str) -> str:
        ref = next(iter(self._branches.holding(commit)), commit[:9])
        return ref.removeprefix(LOCAL).removeprefix(REMOTE)

    def _naming(self, order_id: str) -> list[str]:
        """The branches that have the ID in their name or, if none, such commits."""
        word = re.compile(rf"(?<![a-z0-9]){re.escape(order_id)}(?![a-z0-9])", re.I)
        tips = [
            tip
            for ref, tip in self._branches.tips.items()
            if word.search(ref) and may_be_of(ref, order_id)
        ]
        if tips:
            return list(dict.fromkeys(tips))
        named = [commit for commit, subject in self._unmerged if word.search(subject)]
        if named and self._commits.mentions(self._base.code, order_id):
            return []
        return named

    @cached_property
    def _unmerged(self) -> list[tuple[str, str]]:
        tips = [tip for ref, tip in self._branches.tips.items() if may_be_of(ref, "")]
        return self._commits.subjects(tips, without=self._base.code)
