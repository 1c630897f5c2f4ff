"""Committed orders whose files are no longer where they were: deleted or archived."""

from msgspec import Struct

from ticketd.protocol import names
from ticketd.store.checkout import Checkout
from ticketd.store.git import refs, walks, working
from ticketd.store.git.objects import GitProgram
from ticketd.store.history import versions
from ticketd.store.order_file import OrderFile


class Deleted(Struct, frozen=True):
    file: OrderFile
    blob: str  # Its last committed version.
    committed: bool  # Whether a commit deleted it, or only its working file is gone.

    def data(self) -> bytes:
        return working.content_of(
            self.file.checkout.root, self.blob, self.file.relative
        )


def deleted(checkout: Checkout, order_id: str | None = None) -> list[Deleted]:
    """The orders that the history has and the folder lacks. One that moved is none."""
    tip = versions.tip(checkout).commit
    if tip is None:
        return []
    in_tree = GitProgram(checkout.root).files(tip, [checkout.folder])
    gone = walks.deletions(checkout.root, tip, checkout.folder)
    newest_first = [
        *((path, blob, False) for path, blob in in_tree.items()),
        *((change.path, change.blob, True) for change in gone),
    ]
    present = _present(checkout)
    present_ids = {file.id for file in present if _counts_for_its_id(checkout, file)}
    present_names = {file.name for file in present}
    found: dict[str, Deleted] = {}
    for path, blob, committed in newest_first:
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
    program = GitProgram(checkout.root)
    for branch in walks.branches_with_more(checkout.root, checkout.folder):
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
