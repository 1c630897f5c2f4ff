"""Where every write starts: lock, decide and commit. With a remote, push too."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ticketd.errors import GitFailure
from ticketd.store import commit
from ticketd.store.checkout import Checkout
from ticketd.store.commit import Plan
from ticketd.store.home import Home
from ticketd.store.remote import sync

T = TypeVar("T")

_ATTEMPTS = 8


def transact(
    home: Home, checkout: Checkout, decide: Callable[[], tuple[Sequence[Plan], T]]
) -> T:
    """Makes a commit of each plan.

    `decide` runs under the lock, and again if a file changes under it.
    """
    if remote := home.settings.remote:
        return sync.transact(home, remote, decide)
    with commit.exclusive(home, checkout) as writer:
        for _ in range(_ATTEMPTS):
            plans, result = decide()
            if writer.carry_out_all(plans):
                return result
    message = "The file keeps changing while ticketd writes it."
    raise GitFailure("git-busy", message, "Try again.")
