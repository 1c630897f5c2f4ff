"""Committed orders whose files are no longer where they were: deleted or archived."""

import os
import re

from msgspec import Struct

from ticketd.protocol import names
from ticketd.store.checkout import Checkout
from ticketd.store.git import program as git
from ticketd.store.git import refs
from ticketd.store.git.objects import GitProgram
from ticketd.store.history import versions
from ticketd.store.order_file import OrderFile

_DELETIONS = (
    *("log", "--format=", "--raw", "-z", "--no-abbrev", "--diff-filter=D"),
    *("--find-renames", "--diff-merges=first-parent", "--no-show-signature"),
    *("--no-color", "--no-relative", "--no-follow"),
)
_DELETED = re.compile(r":100\d+ \d+ ([0-9a-f]+) [0-9a-f]+ D\0([^\0]*)\0")
_IN_TREE = re.compile(r"100\d+ blob ([0-9a-f]+)\t([^\0]*)\0")


class Deleted(Struct, frozen=True):
    file: OrderFile
    blob: str  # Its last committed version.
    committed: bool  # Whether a commit deleted it, or only its working file is gone.

    def data(self) -> bytes:
        where = f"--path={self.file.relative}"
        root = self.file.checkout.root
        return git.run(root, "cat-file", "--filters", where, self.blob)


def deleted(checkout: Checkout, order_id: str | None = None) -> list[Deleted]:
    """The orders that the history has and the folder lacks. One that moved is none."""
    tip = versions.tip(checkout)
    if tip is None:
        return []
    tree = git.run(checkout.root, "ls-tree", "-z", tip, "--", f"{checkout.folder}/")
    log = git.run(checkout.root, *_DELETIONS, tip, "--", checkout.folder)
    newest_first = [
        *((entry, False) for entry in _IN_TREE.findall(os.fsdecode(tree))),
        *((entry, True) for entry in _DELETED.findall(os.fsdecode(log))),
    ]
    present = _present(checkout)
    present_ids = {file.id for file in present if _counts_for_its_id(checkout, file)}
    present_names = {file.name for file in present}
    found: dict[str, Deleted] = {}
    for (blob, path), committed in newest_first:
        folder, _, name = path.rpartition("/")
        file_id = names.id_of_file(name)
        if folder != checkout.folder or file_id is None:
            continue
        if file_id in present_ids or name in present_names:
            continue
        if order_id is None or _has_id(file_id, order_id):
            found.setdefault(
                file_id, Deleted(OrderFile(checkout, name), blob, committed)
            )
    return [found[file_id] for file_id in sorted(found)]


def archived(checkout: Checkout, order_id: str) -> OrderFile | None:
    """Its file in the archive, if it has one."""
    for file in _present(checkout):
        if _is_archived(checkout, file) and _has_id(file.id, order_id):
            return file
    return None


def branch_with(checkout: Checkout, order_id: str) -> str | None:
    """A local branch that has the order, which HEAD has never had."""
    log = git.query(
        checkout.root,
        *("log", "--format=%S", "--no-show-signature", "--branches", "--not", "HEAD"),
        *("--", checkout.folder),
    )
    program = GitProgram(checkout.root)
    for source in dict.fromkeys(os.fsdecode(log).split()):
        branch = source.removeprefix("refs/heads/")
        there = program.names(refs.of_branch(branch), checkout.folder)
        if any(
            _has_id(each, order_id) for each in map(names.id_of_file, there) if each
        ):
            return branch
    return None


def _has_id(file_id: str, order_id: str) -> bool:
    return names.without_suffix(order_id) in (file_id, names.unprefixed(file_id))


def _present(checkout: Checkout) -> list[OrderFile]:
    """Each file in the folder or below it that has an order's name."""
    found = []
    for path in checkout.directory.rglob("*"):
        if names.id_of_file(path.name):
            folder = path.parent.relative_to(checkout.root).as_posix()
            found.append(OrderFile(Checkout(checkout.root, folder), path.name))
    return found


def _is_archived(checkout: Checkout, file: OrderFile) -> bool:
    return file.relative.startswith(f"{checkout.folder}/_archive/")


def _counts_for_its_id(checkout: Checkout, file: OrderFile) -> bool:
    """A report in another subfolder may have an order's ID in its name."""
    return file.checkout == checkout or _is_archived(checkout, file)
