"""The committed versions of one order, found without walking the whole history."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property, cmp_to_key
from typing import NamedTuple

from ticketd.store.checkout import OWN_CHECKOUT, Checkout, folder_in
from ticketd.store.git.objects import Commit
from ticketd.store.git.repository import Repository
from ticketd.store.history import versions
from ticketd.store.history.order_blobs import Version, id_of


class Brought(NamedTuple):
    """A version, and the commit that brought it."""

    commit: str  # Abbreviated, as the index of versions has it.
    version: Version


_ById = dict[str | None, list[Brought]]


class Past:
    """At and below `tips`. `whole` is that history, if the caller has walked it."""

    def __init__(
        self,
        repository: Repository,
        tips: Sequence[str],
        whole: list[Commit] | None = None,
    ) -> None:
        self._repository = repository
        self._tips = tips
        self._whole = whole
        self._of_id = cache(self._look_up)

    def of(self, paths: Collection[str]) -> list[Brought]:
        """Oldest first, the versions of every file that has the ID of one of these."""
        # An order that was given a new ID has two runs of versions.
        by_id = {id_of(path): found for path in paths if (found := self._of_id(path))}
        oldest_first = sorted(by_id.values(), key=cmp_to_key(self._compare))
        return [each for found in oldest_first for each in found]

    def _compare(self, one: list[Brought], other: list[Brought]) -> int:
        history = self._repository.history
        return -1 if history.leads_to(one[0].commit, other[0].commit) else 1

    def anywhere(self, path: str) -> list[Brought]:
        """With other branches and the reflogs, where squashed commits still are."""
        return self.of([path]) + self._beside.get(id_of(path), [])

    def _look_up(self, path: str) -> list[Brought]:
        checkout = self._checkout
        if checkout and path.startswith(f"{checkout.folder}/"):
            return self._from_index(checkout, id_of(path) or "")
        return self._walked.get(id_of(path), [])

    @cached_property
    def _checkout(self) -> Checkout | None:
        """The one whose index of versions is nearest. A bare repository has none."""
        repository = self._repository
        if self._whole is not None or not (repository.root / ".git").exists():
            return None
        root = repository.root
        if repository.settings.branch and (root / OWN_CHECKOUT / ".git").exists():
            root /= OWN_CHECKOUT
        return Checkout(root, folder_in(root, repository.settings.text("dir")))

    @cached_property
    def _histories(self) -> list[versions.History]:
        assert self._checkout
        own = versions.History(self._checkout)
        return [own.at(tip) for tip in self._tips]

    def _from_index(self, checkout: Checkout, order_id: str) -> list[Brought]:
        found: dict[tuple[str, str], Brought] = {}
        for history in self._histories:
            for line in history.lines_of_id(order_id):
                version = f"{checkout.folder}/{line.name}", line.blob
                brought = Brought(line.commit, version)
                found.setdefault((line.commit, line.blob), brought)
        return list(found.values())

    @cached_property
    def _walked(self) -> _ById:
        if self._whole is not None:
            return self._by_id(self._whole)
        return self._by_id(self._walk(self._tips, []))

    @cached_property
    def _beside(self) -> _ById:
        others = self._repository.tips("--all", "--reflog")
        return self._by_id(self._walk(others, self._tips))

    def _walk(self, include: Sequence[str], exclude: Sequence[str]) -> list[Commit]:
        repository = self._repository
        return repository.history.walk(include, exclude, repository.folders)

    def _by_id(self, commits: Iterable[Commit]) -> _ById:
        found: _ById = defaultdict(list)
        for commit in commits:
            for path, (_, blob) in commit.diffs[0].items():
                is_active = path.rpartition("/")[0] in self._repository.folders
                if blob and (is_active or "/_archive/" in path):
                    brought = Brought(versions.short(commit.id), (path, blob))
                    found[id_of(path)].append(brought)
        return found
