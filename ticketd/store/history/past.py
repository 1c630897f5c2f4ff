"""The committed versions of one order, found without walking the whole history."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ticketd.store.checkout import Checkout, folder_in
from ticketd.store.git import program
from ticketd.store.git.objects import Commit
from ticketd.store.git.repository import Repository
from ticketd.store.history import versions
from ticketd.store.history.order_blobs import Version, id_of


class Brought(NamedTuple):
    """A version, and the commit that brought it."""

    position: int  # It rises from parent to child.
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
        self._paths: dict[str, str] = {}

    def of(self, paths: Collection[str]) -> list[Brought]:
        """Oldest first, the versions of every file that has the ID of one of these."""
        found = {each for path in paths for each in self._of_id(path)}
        return sorted(found)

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
        if (
            repository.settings.branch
            and (root / program.OWN_CHECKOUT / ".git").exists()
        ):
            root /= program.OWN_CHECKOUT
        return Checkout(root, folder_in(root, repository.settings.text("dir")))

    @cached_property
    def _indexes(self) -> list[versions.Index]:
        assert self._checkout
        return [versions.index_at(self._checkout, tip) for tip in self._tips]

    def _from_index(self, checkout: Checkout, order_id: str) -> list[Brought]:
        found: dict[tuple[str, str], Brought] = {}
        for index in self._indexes:
            for line in index.lines_of_id(order_id):
                if line.file not in self._paths:
                    name = versions.file_name(checkout, order_id, line)
                    self._paths[line.file] = f"{checkout.folder}/{name}"
                version = self._paths[line.file], line.blob
                brought = Brought(line.position, line.commit, version)
                found.setdefault((line.commit, line.blob), brought)
        return list(found.values())

    @cached_property
    def _walked(self) -> _ById:
        if self._whole is not None:
            return self._by_id(self._whole)
        return self._by_id(self._walk(self._tips, []))

    @cached_property
    def _beside(self) -> _ById:
        others = self._repository.ids("rev-list", "--no-walk", "--all", "--reflog")
        return self._by_id(self._walk(others, self._tips))

    def _walk(self, include: Sequence[str], exclude: Sequence[str]) -> list[Commit]:
        repository = self._repository
        return repository.history.walk(include, exclude, repository.folders)

    def _by_id(self, commits: Iterable[Commit]) -> _ById:
        found: _ById = defaultdict(list)
        for position, commit in enumerate(commits):
            for path, (_, blob) in commit.diffs[0].items():
                is_active = path.rpartition("/")[0] in self._repository.folders
                if blob and (is_active or "/_archive/" in path):
                    brought = Brought(position, versions.short(commit.id), (path, blob))
                    found[id_of(path)].append(brought)
        return found
