"""A base, and whether it has a commit's work."""

from functools import cached_property

from ticketd.store.git.branches import Branches
from ticketd.store.git.commits import Commits


class Base:
    """Orders that live on the base move it all night. That costs two calls of git."""

    def __init__(
        self, name: str, commit: str, branches: Branches, commits: Commits
    ) -> None:
        self.name = name
        self.commit = commit
        self._branches = branches
        self._commits = commits

    @cached_property
    def code(self) -> str:
        return self._commits.last_of_code(self.commit)

    @cached_property
    def _outside(self) -> frozenset[str]:
        tips = list(self._branches.of_orders.values())
        return self._commits.outside(self.commit, tips)

    def contains(self, commit: str, on_a_work_branch: bool = False) -> bool:
        if on_a_work_branch or commit in self._branches.of_orders.values():
            return commit not in self._outside
        if commit in self._outside:
            return False
        merged_before = self._commits.contains(self.code, commit)
        return merged_before or self._commits.contains(self.commit, commit)

    def evidence(self, order_id: str, commit: str) -> str:
        """How the base has the commit's work. Empty if it does not."""
        if self.contains(commit):
            return f"merged into {self.name}"
        if self._commits.has_trailer(self.code, order_id, commit):
            return f"landed on {self.name}"
        if self._has_squash_of(order_id, commit):
            return f"{self.name} has its change"
        return ""

    def _has_squash_of(self, order_id: str, commit: str) -> bool:
        commits = self._commits
        if not commits.possible_squashes(self.code, commit):
            return False
        if commits.has_squash_of(self.code, commit):
            return True
        # It may have been squashed along with others that changed its lines.
        branches = self._branches
        along = [*branches.offers(order_id, commit), *branches.results_holding(commit)]
        return any(commits.has_squash_of(self.code, tip) for tip in along)
