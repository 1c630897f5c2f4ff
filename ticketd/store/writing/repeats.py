"""A write that has an ID is committed once, however often it is asked for.

The ID is a trailer of the commit, so no crash can part the two. A write of several
commits has a part for each (`Repo.part`), and its repeat makes those that are missing.
"""

from contextlib import suppress

from ticketd.errors import GitFailure
from ticketd.store import lock
from ticketd.store.checkout import Checkout
from ticketd.store.git import walks
from ticketd.store.home.home import Home
from ticketd.store.writing import commit

_TRAILER = "Ticketd-Write"
_DAYS = 7  # Every write with an ID searches this far back.


class Repeated(Exception):
    """This part of the write is in HEAD already."""


def trailer(home: Home) -> str:
    return f"{_TRAILER}: {home.write_id}\n" if home.write_id else ""


def _ids(checkout: Checkout) -> list[str]:
    return walks.recent_trailers(checkout.root, _TRAILER, _DAYS)


def is_committed(home: Home, checkout: Checkout) -> bool:
    return bool(home.write_id) and home.write_id in _ids(checkout)


def parts(home: Home) -> set[str]:
    """The names of the write's parts that have a commit."""
    if not home.write_id:
        return set()
    prefix, found = f"{home.write_id}/", set()
    for checkout in home.checkouts():
        _end_interrupted(home, checkout)
        own = (each for each in _ids(checkout) if each.startswith(prefix))
        found |= {each.removeprefix(prefix).partition("/")[0] for each in own}
    return found


def _end_interrupted(home: Home, checkout: Checkout) -> None:
    """A writer that was killed may have changed the file, and not yet committed it."""
    if commit.was_interrupted(checkout) and not lock.is_held(home.lock_path("write")):
        with suppress(GitFailure), commit.exclusive(home, checkout):
            pass
