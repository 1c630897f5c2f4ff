"""What a folder of orders holds, and which of its files another home should take.

Every path here is relative to the folder of orders.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, field

from ticketd.errors import BadInput, Refused
from ticketd.protocol import names
from ticketd.store.checkout import ARCHIVE, Checkout
from ticketd.store.git import program, refs, trees
from ticketd.store.git.trees import Entry, entry_for
from ticketd.store.home import pointer
from ticketd.store.order_file import OrderFile
from ticketd.store.writing import kept

_PATHS_A_CALL = 200


class Contents(Struct):
    files: dict[str, Entry] = field(default_factory=dict)
    past: set[str] = field(default_factory=set)  # Every blob that it has committed.


class Moved(Struct):
    taken: dict[str, Entry] = field(default_factory=dict)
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
    options = ("-z", "--cached", "--others", "--exclude-standard")
    listed = program.run(checkout.root, "ls-files", *options, "--", checkout.folder)
    found = []
    for entry in dict.fromkeys(program.fields(listed)):
        file = checkout.root / entry
        path = entry.removeprefix(f"{checkout.folder}/")
        # A link may lead out of the folder, to what was never meant to be pushed.
        if file.is_file() and not file.is_symlink() and path != pointer.NAME:
            found.append(path)
    return found


def store(checkout: Checkout, paths: Sequence[str]) -> dict[str, Entry]:
    """Writes these working files into git's objects."""
    filters = _filters(checkout, paths)
    # The orders' branch has no .gitattributes that would send a file through LFS.
    in_lfs = [path for path in paths if filters.get(path) == "lfs"]
    others = [path for path in paths if filters.get(path) != "lfs"]
    return _hash(checkout, others) | _hash(checkout, in_lfs, "--no-filters")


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
    asked = os.fsencode("".join(f"{checkout.folder}/{path}\0" for path in paths))
    listed = program.run(
        checkout.root, "check-attr", "-z", "--stdin", "filter", stdin=asked
    )
    values = program.fields(listed)[2::3]
    return {
        path: value
        for path, value in zip(paths, values, strict=True)
        if value not in ("unspecified", "unset", "set")
    }


def _hash(checkout: Checkout, paths: Sequence[str], *options: str) -> dict[str, Entry]:
    found = {}
    for start in range(0, len(paths), _PATHS_A_CALL):
        some = paths[start : start + _PATHS_A_CALL]
        in_root = [f"{checkout.folder}/{path}" for path in some]
        blobs = program.text(
            checkout.root, "hash-object", "-w", *options, "--", *in_root
        )
        for path, blob in zip(some, blobs.split(), strict=True):
            found[path] = entry_for(checkout.directory / path, blob)
    return found


def of_checkout(checkout: Checkout) -> Contents:
    """With uncommitted edits, but without what a stale or deleted file would lose."""
    files = store(checkout, working_paths(checkout))
    head = refs.commit_of(checkout.root, "HEAD")
    present = set(map(identity, files))
    for path, entry in files_of(checkout.root, head, checkout.folder).items():
        if not is_active_order(path) or files.get(path) == entry:
            continue
        if path in files:
            files[path] = _whole_order(checkout, path)
        elif identity(path) not in present:
            files[path] = entry
    return Contents(files, _blobs_ever(checkout.root, "HEAD", checkout.folder))


def data_of(checkout: Checkout, path: str, entry: Entry) -> bytes:
    """The entry's content as it would be checked out there."""
    where = f"--path={checkout.folder}/{path}"
    return program.run(checkout.root, "cat-file", "--filters", where, entry.blob)


def is_active_order(path: str) -> bool:
    return "/" not in path and names.id_of_file(path) is not None


def _whole_order(checkout: Checkout, name: str) -> Entry:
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
    return Contents(files_of(root, commit, folder), _blobs_ever(root, commit, folder))


def files_of(root: Path, commit: str | None, folder: str) -> dict[str, Entry]:
    if commit is None:
        return {}
    files = {}
    for line in program.fields(
        program.run(root, "ls-tree", "-r", "-z", commit, "--", folder)
    ):
        facts, _, path = line.partition("\t")
        mode, _, blob = facts.split()
        files[path.removeprefix(f"{folder}/")] = Entry(mode, blob)
    return files


def _blobs_ever(root: Path, revision: str, folder: str) -> set[str]:
    """With trees and commits among them. Before the first commit there are none."""
    options = ("--objects", "--no-object-names", "--full-history", "--ignore-missing")
    return set(program.text(root, "rev-list", *options, revision, "--", folder).split())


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
