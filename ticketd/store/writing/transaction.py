"""Where every write starts: lock, decide and commit. With a remote, push too."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ticketd.errors import GitFailure
from ticketd.store.checkout import Checkout
from ticketd.store.git import program, refs
from ticketd.store.home import own_checkout
from ticketd.store.home.home import Home, HomeMoved
from ticketd.store.remote import sync
from ticketd.store.writing import commit
from ticketd.store.writing.commit import Plan, Writer

T = TypeVar("T")
Decide = Callable[[], tuple[Sequence[Plan], T]]

_ATTEMPTS = 8


def transact(home: Home, checkout: Checkout, decide: Decide[T]) -> T:
    """Makes a commit of each plan.

    `decide` runs under the lock, and again if a file changes under it.
    """
    if _is_former_home(home, checkout):
        raise HomeMoved
    return checkout.steadily(lambda: _commit(home, checkout, decide))


def _is_former_home(home: Home, checkout: Checkout) -> bool:
    if home.settings.branch:
        return checkout.root != home.main.root
    return checkout.root.name == own_checkout.NAME and checkout.root != home.root


def _commit(home: Home, checkout: Checkout, decide: Decide[T]) -> T:
    if remote := home.settings.remote:
        return sync.transact(home, remote, decide)
    with commit.exclusive(home, checkout) as writer:
        for _ in range(_ATTEMPTS):
            plans, result = decide()
            written = writer.carry_out_all(plans)
            if written:
                _take_back_deletion(writer, plans)
                return result
    message = "The file keeps changing while ticketd writes it."
    raise GitFailure("git-busy", message, "Try again.")


def _take_back_deletion(writer: Writer, plans: Sequence[Plan]) -> None:
    """If a file goes just before git reads it, git commits that it is gone."""
    home, branch = writer.home, writer.home.settings.branch
    if branch is None:
        return
    paths = [edit.path for plan in plans for edit in plan.edits if edit.commit]
    if all((writer.checkout.root / path).exists() for path in paths):
        return
    ref = refs.of_branch(branch)
    deletions = ("diff-tree", "-r", "--name-only", "--diff-filter=D", "--no-commit-id")
    if program.run(home.main_root, *deletions, ref, "--", *paths):
        refs.update(home.main_root, ref, f"{ref}~")
        message = f"{paths[0]} was deleted while ticketd wrote it."
        raise GitFailure("git-busy", message, "Try again.")
