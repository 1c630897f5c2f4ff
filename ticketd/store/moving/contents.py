"""What a folder of orders holds, and which of its files another home should take.

Every path here is relative to the folder of orders.
"""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, field

from ticketd.errors import BadInput, Refused
from ticketd.protocol import names
from ticketd.store import current
from ticketd.store.checkout import ARCHIVE, Checkout
from ticketd.store.git import refs, searches, trees, working
from ticketd.store.git.trees import TreeEntry
from ticketd.store.home import pointer
from ticketd.store.order_file import OrderFile
from ticketd.store.writing import kept


class Contents(Struct):
    files: dict[str, TreeEntry] = field(default_factory=dict)
    past: set[str] = field(default_factory=set)  # Every blob that it has committed.

    def without_drafts(self) -> "Contents":
        """Kept drafts are this clone's own. On the branch, all would get them."""
        files = {
            path: each for path, each in self.files.items() if not kept.holds(path)
        }
        return Contents(files, self.past)


class Moved(Struct):
    taken: dict[str, TreeEntry] = field(default_factory=dict)
    # The target's files that a taken one replaces under another name.
    renamed: list[str] = field(default_factory=list)
    clashes: list[str] = field(default_factory=list)


def identity(path: str) -> str:
    """An order is the same one under another title, and in the archive."""
    directory, _, name = path.rpartition("/")
    if directory in ("", ARCHIVE):
        return names.id_of_file(name) or path
    return path


def working_paths(checkout: Checkout) -> list[str]:
    """The files in the folder that git does not ignore."""
    found = []
    for entry in working.not_ignored(checkout.root, checkout.folder):
        file = checkout.root / entry
        path = entry.removeprefix(f"{checkout.folder}/")
        # A link may lead out of the folder, to what was never meant to be pushed.
        if file.is_file() and not file.is_symlink() and path != pointer.NAME:
            found.append(path)
    return found


def store(checkout: Checkout, paths: Sequence[str]) -> dict[str, TreeEntry]:
    """Writes these working files into git's objects."""
    filters = _filters(checkout, paths)
    # The orders' branch has no .gitattributes that would send a file through LFS.
    in_lfs = [path for path in paths if filters.get(path) == "lfs"]
    others = [path for path in paths if filters.get(path) != "lfs"]
    return _store(checkout, others, True) | _store(checkout, in_lfs, False)


def require_readable_elsewhere(checkout: Checkout, paths: Sequence[str]) -> None:
    """A filter that the code's branch sets, such as git-crypt, would stay behind."""
    if ".gitattributes" in paths:
        return
    for path, name in _filters(checkout, paths).items():
        if name != "lfs":
            raise Refused(
                "unwritable",
                f"{checkout.folder}/{path} goes through the git filter {name},"
                " which would not apply on the orders' own branch.",
                f"Set the filter in {checkout.folder}/.gitattributes, which moves too.",
            )


def _filters(checkout: Checkout, paths: Sequence[str]) -> dict[str, str]:
    found = working.filters(checkout.root, _from_root(checkout, paths))
    return {path: name for path, name in zip(paths, found, strict=True) if name}


def _store(
    checkout: Checkout, paths: Sequence[str], filtered: bool
) -> dict[str, TreeEntry]:
    stored = trees.store_files(checkout.root, _from_root(checkout, paths), filtered)
    return dict(zip(paths, stored, strict=True))


def _from_root(checkout: Checkout, paths: Sequence[str]) -> list[str]:
    return [f"{checkout.folder}/{path}" for path in paths]


def of_checkout(checkout: Checkout) -> Contents:
    """With uncommitted edits, and what a file or a commit has lost of its order."""
    files = store(checkout, working_paths(checkout))
    head = refs.commit_of(checkout.root, "HEAD")
    present = set(map(identity, files))
    at_tip = files_of(checkout.root, head, checkout.folder)
    orders = list(filter(is_active_order, at_tip))
    for path, known in zip(orders, current.committed(checkout, orders), strict=True):
        entry = at_tip[path]
        if files.get(path) == entry and not (known and known.lost):
            continue
        if path in files:
            files[path] = _whole_order(checkout, path)
        elif identity(path) not in present:
            files[path] = entry
    return Contents(
        files, searches.objects_ever(checkout.root, "HEAD", checkout.folder)
    )


def data_of(checkout: Checkout, path: str, entry: TreeEntry) -> bytes:
    """The entry's content as it would be checked out there."""
    return working.content_of(checkout.root, entry.blob, f"{checkout.folder}/{path}")


def is_active_order(path: str) -> bool:
    return "/" not in path and names.id_of_file(path) is not None


def _whole_order(checkout: Checkout, name: str) -> TreeEntry:
    file = OrderFile(checkout, name)
    try:
        standing = file.standing()
    except BadInput:  # It moves as it is, and can be mended there.
        return store(checkout, [name])[name]
    if standing.union.reworded:
        kept.keep(checkout, name, standing.file.data)
    data = standing.in_own_spelling(standing.union.version)
    return trees.store(checkout.root, file.relative, data)


def of_commit(root: Path, commit: str | None, folder: str) -> Contents:
    if commit is None:
        return Contents()
    return Contents(
        files_of(root, commit, folder), searches.objects_ever(root, commit, folder)
    )


def files_of(root: Path, commit: str | None, folder: str) -> dict[str, TreeEntry]:
    if commit is None:
        return {}
    found = trees.entries(root, commit, folder)
    return {path.removeprefix(f"{folder}/"): entry for path, entry in found.items()}


def compare(source: Contents, target: Contents) -> Moved:
    """A file moves if the target lacks it, or has an earlier version of it.

    If each side has a version that the other never had, they clash.
    """
    moved = Moved()
    by_identity = {identity(path): path for path in target.files}
    for path, entry in source.files.items():
        twin = path if path in target.files else by_identity.get(identity(path))
        if twin is None:
            if entry.blob not in target.past:  # Else the target has deleted it.
                moved.taken[path] = entry
            continue
        theirs = target.files[twin].blob
        is_newer = theirs != entry.blob and theirs in source.past
        was_archived = theirs == entry.blob and path != twin and ARCHIVE in path
        if is_newer or was_archived:
            moved.taken[path] = entry
            if twin not in source.files:
                moved.renamed.append(twin)
        elif entry.blob not in target.past:
            moved.clashes.append(path)
    return moved
