"""From git's diffs to what the rules see: each order, before and after a commit."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property, partial

from msgspec.structs import replace

from ticketd.lint.change import LintChange
from ticketd.lint.subject import LintSubject
from ticketd.protocol.merging import narrowing
from ticketd.protocol.model import Order
from ticketd.protocol.reading import read
from ticketd.store.checkout import POINTER
from ticketd.store.git.objects import Commit, Diff
from ticketd.store.git.repository import Repository
from ticketd.store.history import both_histories, sums, versions
from ticketd.store.history.order_blobs import OrderBlobs, Version, id_of
from ticketd.store.history.past import Brought, Past


class Changes:
    """For commits at or below `tips`.

    `walked` are those that will be looked at, and `is_whole` says that they are all.
    Finding twins, the files that share a new order's ID, lists the whole folder.
    """

    def __init__(
        self,
        repository: Repository,
        tips: Sequence[str],
        now: datetime,
        walked: Sequence[Commit] = (),
        is_whole: bool = False,
        finds_twins: bool = True,
    ) -> None:
        self.repository = repository
        self.blobs = OrderBlobs(repository, next(iter(tips), None), now)
        self.past = Past(repository, tips, list(walked) if is_whole else None)
        self.positions = {versions.short(each.id): n for n, each in enumerate(walked)}
        self.finds_twins = finds_twins
        self._highest: dict[str, int] = {}  # By blob.

    def of(self, commit: Commit, narrowed: bool = False) -> Iterator[LintChange]:
        """With `narrowed`, a long order lacks the questions that the commit leaves be.

        Such a change breaks a rule if the whole one does, but its line numbers differ.
        """
        return _Step(self, commit, narrowed=narrowed).changes()

    def staged(
        self, parents: Sequence[str], diffs: Sequence[Diff], message: str, vets: bool
    ) -> Iterator[LintChange]:
        """`vets` is `Change.vets_other_side`."""
        unborn = Commit("", tuple(parents), 0, "", message, tuple(diffs))
        return _Step(self, unborn, vets=vets).changes()

    def was_committed(self, version: Version) -> bool:
        return any(each.version == version for each in self.past.of([version[0]]))

    @cached_property
    def imports(self) -> list[str]:
        return both_histories.imports(self.repository)

    def any_version(
        self,
        among: list[Brought],
        own: Version,
        number: int,
        test: Callable[[Order], bool],
        counts: Callable[[str], bool],
    ) -> bool:
        """Whether a version with this question passes, in a commit that counts."""
        possible = self._reaching(number, among, id_of(own[0]) or "")
        contents = self.blobs.each_data([each.version for each in possible])
        for brought, data in zip(possible, contents, strict=True):
            if number not in read.heading_numbers(data) or not counts(brought.commit):
                continue
            subject = self.blobs.subject_of(brought.version[0], data)
            if is_same_order(subject, self.blobs.subject(own)) and test(subject.order):
                return True
        return False

    def _reaching(
        self, number: int, among: list[Brought], order_id: str
    ) -> list[Brought]:
        """Those with a heading whose number is at least this."""
        by_blob = {each.version[1]: each.version for each in among}

        def reader(blobs: list[str]) -> Iterator[bytes]:
            return self.blobs.each_data([by_blob[blob] for blob in blobs])

        if unknown := [blob for blob in by_blob if blob not in self._highest]:
            place = self.repository
            tops = sums.highest_numbers(place, place.shape, order_id, unknown, reader)
            self._highest.update(zip(unknown, tops, strict=True))
        return [each for each in among if self._highest[each.version[1]] >= number]


def is_same_order(one: LintSubject, other: LintSubject) -> bool:
    """T0033-A and T0033-B have one ID in their names, and a past each."""
    return one.name == other.name or one.stated_id == other.stated_id


class _Step:
    """One commit. The one being made has no ID, and its files are the index's."""

    def __init__(
        self,
        changes: Changes,
        commit: Commit,
        vets: bool = False,
        narrowed: bool = False,
    ) -> None:
        self._changes = changes
        self._blobs = changes.blobs
        self._repository = changes.repository
        self._history = changes.repository.history
        self._commit = commit
        self._vets = vets
        self._narrowed = narrowed
        self._files = cache(self._files_in)

    def changes(self) -> Iterator[LintChange]:
        diffs = self._commit.diffs
        origins = [self._blobs.origins(diff) for diff in diffs]
        moved_away = {
            old[0]
            for each in origins
            for path, old in each.items()
            if old and old[0] != path
        }
        results = {path: new for diff in diffs for path, (_, new) in diff.items()}
        for path in sorted(filter(id_of, results)):
            blob = results[path]
            after = (path, blob) if blob else None
            olds = [each.get(path, after) for each in origins]
            sides = [each for each in (after, *olds) if each]
            if not any(self._blobs.is_order(each[0]) for each in sides):
                continue
            if after is None and (path in moved_away or self._moves_out_on_trust):
                continue
            change = self._change(path, after, olds)
            if after is None and self._was_a_copy(change):
                continue
            yield self._with_searches(change, path, own=sides[0])

    def _was_a_copy(self, deletion: LintChange) -> bool:
        """Whether another file has the deleted one's ID, and all of its records."""
        gone = next(filter(None, deletion.parents))
        folder = gone.path.rpartition("/")[0]
        for name in self._files(self._commit.id, folder)[id_of(gone.name)]:
            other = self._subject_at(self._commit.id, f"{folder}/{name}")
            if (
                other.stated_id == gone.stated_id
                and not replace(deletion, after=other).lost
            ):
                return True
        return False

    def _change(
        self, path: str, after: Version | None, olds: list[Version | None]
    ) -> LintChange:
        # Only a file that is new to some parent can have brought a second use of an ID.
        arrives = any(old is None or old[0] != path for old in olds)
        is_plain_edit = len(olds) == 1 and not arrives
        if self._narrowed and is_plain_edit and after and olds[0]:
            pair = narrowing.of(self._blobs.data(olds[0]), self._blobs.data(after))
            if pair:
                old, new = (self._blobs.subject_of(path, data) for data in pair)
                return LintChange(new, [old])
        parents = [
            self._subject(old, parent, arrives)
            for old, parent in zip(olds, self._commit.parents, strict=False)
        ]
        base = None
        if self._since_fork is not None:
            first_path = olds[0][0] if olds[0] else path
            base = self._subject(self._since_fork.get(first_path, olds[0]))
        return LintChange(
            self._subject(after, self._commit.id, arrives), parents, base=base
        )

    @cached_property
    def _since_fork(self) -> dict[str, Version | None] | None:
        """For a merge: what the first parent's files were in the common ancestor."""
        parents = self._commit.parents
        fork = len(parents) > 1 and self._history.merge_base(parents[0], parents[1])
        if not fork:
            return None
        diff = self._history.diff(fork, parents[0], self._repository.folders)
        return self._blobs.origins(diff)

    def _subject(
        self, version: Version | None, revision: str = "", arrives: bool = False
    ) -> LintSubject | None:
        if version is None:
            return None
        subject = self._blobs.subject(version)
        is_new = arrives and self._blobs.is_active(subject.path)
        if not is_new or not self._changes.finds_twins:
            return subject
        folder = subject.path.rpartition("/")[0]
        twins = tuple(
            name
            for name in self._files(revision, folder)[id_of(subject.name)]
            if name != subject.name
            and self._subject_at(revision, f"{folder}/{name}").stated_id
            == subject.stated_id
        )
        return self._blobs.subject(version, twins) if twins else subject

    def _files_in(self, revision: str, folder: str) -> dict[str | None, list[str]]:
        """By ID, the files that may share one with a file that the commit changes."""
        if revision:
            present = self._history.names(revision, folder)
        else:
            present = self._repository.staged_names(folder)
        changed = {id_of(path) for diff in self._commit.diffs for path in diff}
        if len(changed) == 1:
            only_id = changed.pop() or ""
            present = [name for name in present if name.startswith(only_id)]
        found = defaultdict(list)
        for name in present:
            found[id_of(name)].append(name)
        return found

    def _subject_at(self, revision: str, path: str) -> LintSubject:
        data = self._history.blobs([f"{revision or ':0'}:{path}"])[0] or b""
        return self._blobs.subject_of(path, data)

    def _with_searches(self, change: LintChange, path: str, own: Version) -> LintChange:
        changes = self._changes

        def earlier(number: int, test: Callable[[Order], bool]) -> bool:
            among = self._not_later(changes.past.of([path]))
            return changes.any_version(among, own, number, test, self._is_ancestor)

        def anywhere(
            counts: Callable[[str], bool], number: int, test: Callable[[Order], bool]
        ) -> bool:
            among = changes.past.anywhere(path)
            return changes.any_version(among, own, number, test, counts)

        return replace(
            change,
            archived=not self._blobs.is_active(path),
            vets_other_side=self._vets,
            message=self._commit.message,
            earlier=earlier,
            elsewhere=partial(anywhere, self._is_no_descendant),
            shared=partial(anywhere, self._is_in_new_home),
        )

    def _not_later(self, past: list[Brought]) -> list[Brought]:
        """The walk's order rules the later commits out, without a call to git."""
        positions = self._changes.positions
        own = positions.get(versions.short(self._commit.id), len(positions))
        return [each for each in past if positions.get(each.commit, -1) < own]

    def _is_ancestor(self, other: str) -> bool:
        given = self._commit.parents[:1] if self._vets else self._commit.parents
        return any(self._history.leads_to(other, parent) for parent in given)

    def _is_no_descendant(self, other: str) -> bool:
        return not self._commit.id or not self._history.leads_to(self._commit.id, other)

    def _is_in_new_home(self, other: str) -> bool:
        if not self._have_moved_out:
            return False
        return self._history.merge_base(other, self._commit.parents[0]) is None

    @cached_property
    def _leaves_pointer(self) -> bool:
        paths = [f"{folder}/{POINTER}" for folder in self._repository.folders]
        return any(
            path in diff and diff[path][0] is None
            for diff in self._commit.diffs
            for path in paths
        )

    @cached_property
    def _have_moved_out(self) -> bool:
        """Whether the orders have gone to a branch of their own, and not come back."""
        if self._leaves_pointer:
            return True
        imports = self._changes.imports
        came_back = any(
            self._history.leads_to(each, parent)
            for each in imports
            for parent in self._commit.parents
        )
        return bool(imports) and not came_back

    @cached_property
    def _moves_out_on_trust(self) -> bool:
        """A clone that lacks the orders' branch can only take the pointer's word."""
        if not self._leaves_pointer:
            return False
        return not any(map(self._is_in_new_home, self._changes.imports))
