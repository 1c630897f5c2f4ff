"""The branch that the orders move to: whether it can hold them, and their import."""

from collections.abc import Iterable

from ticketd.errors import Refused, bad_input
from ticketd.store.checkout import CONTROL_TOWER_FOLDER, folder_in
from ticketd.store.git import checkouts, refs, searches, trees
from ticketd.store.home.home import Home
from ticketd.store.moving.contents import Moved
from ticketd.store.writing import commit

_FOLDER_TRAILER = "Ticketd-Folder"


def require_usable(home: Home, branch: str, hint: str) -> None:
    """`hint` says how to choose another name."""
    ref = refs.of_branch(branch)
    if "`" in branch or not checkouts.can_name_a_branch(home.root, branch):
        raise bad_input(f"{branch!r} is not a valid branch name.")
    require_free_name(branch, refs.below(home.root, "refs/heads/"), "This clone", hint)
    if refs.merge_base(home.main_root, "HEAD", ref):
        message = (
            f"The branch {branch} shares its history with the one checked out here."
        )
        raise Refused("not-orders-branch", message, hint)
    for root, checked_out in home.worktrees:
        if checked_out == ref and root != home.own_checkout(branch).root:
            message = f"The branch {branch} is checked out in {root}."
            raise Refused("in-the-way", message, "Switch that to another branch.")


def require_free_name(branch: str, taken: Iterable[str], where: str, hint: str) -> None:
    """Git cannot have both `ticketd` and `ticketd/orders`."""
    for ref in taken:
        other = ref.removeprefix("refs/heads/")
        if branch.startswith(f"{other}/") or other.startswith(f"{branch}/"):
            message = f"{where} has a branch {other}, so git cannot make {branch}."
            raise Refused("in-the-way", message, hint)


def folder_on(home: Home, branch: str, tip: str, default: str, hint: str) -> str:
    """The folder that holds the orders at `tip`. Refuses a branch that holds code."""
    root = home.main_root
    named = searches.first_trailer(root, tip, _FOLDER_TRAILER)
    folder = folder_in(root, named or default)
    paths = trees.entries(root, tip)
    holds_more = any(not path.startswith(f"{folder}/") for path in paths)
    if refs.merge_base(root, "HEAD", tip) or (holds_more and not named):
        message = f"{branch} holds code, and the orders need a branch of their own."
        raise Refused("not-orders-branch", message, hint)
    if paths and all(path.startswith(f"{CONTROL_TOWER_FOLDER}/") for path in paths):
        return CONTROL_TOWER_FOLDER  # The language was chosen after the branch began.
    return folder


def import_commit(
    writer: commit.Writer, tip: str | None, folder: str, moved: Moved
) -> str:
    """`tip` with the moved files in it. With no tip, it starts the branch."""
    if tip and not moved.taken:
        return tip
    entries: dict[str, trees.TreeEntry | None] = {}
    entries |= {f"{folder}/{path}": None for path in moved.renamed}
    entries |= {f"{folder}/{path}": entry for path, entry in moved.taken.items()}
    message = commit.message("take the orders in", "import", "user", writer.home.door)
    message += f"{_FOLDER_TRAILER}: {folder}\n"
    return writer.build(tip, entries, message)


def keep_old_branch(home: Home, branch: str, tip: str) -> None:
    """Names a local branch's commits anew, if pointing it at `tip` would lose them."""
    old = refs.commit_of(home.root, refs.of_branch(branch))
    if old and not refs.contains(home.root, tip, old):
        names = refs.of_branch(f"{branch}-{old[:7]}"), refs.FORMER_BRANCH
        refs.update(home.root, dict.fromkeys(names, old))


def set_folder(writer: commit.Writer, branch: str, folder: str) -> None:
    own = writer.home.own_checkout(branch)
    if folder != folder_in(own.root, writer.home.settings.text("dir")):
        writer.git.configure("ticketd.dir", folder)
    (own.root / folder).mkdir(parents=True, exist_ok=True)
