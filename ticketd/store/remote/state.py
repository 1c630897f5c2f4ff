"""What this machine remembers of the remote. All of it is disposable."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.errors import GitFailure
from ticketd.store.repo import Repo
from ticketd.store.state import Table


class Contact(Struct, frozen=True):
    tried_at: float = 0
    synced_at: float | None = None
    failures: int = 0
    code: str | None = None
    error: str | None = None


class Pushed(Struct, frozen=True):
    """The last commit that was pushed. It may have arrived although no reply did."""

    commit: str = ""
    # The checksum of each working file that went into the commit.
    absorbed: dict[str, int] = field(default_factory=dict)


_CONTACT = Table("remote-contact", Contact)
_SENT = Table("remote-sent", Pushed)
_FETCHED = Table("remote-fetched", str)


def contact(repo: Repo) -> Contact:
    return _CONTACT.get(repo) or Contact()


@contextmanager
def contacting(repo: Repo) -> Iterator[None]:
    """Notes when the remote was last heard from, and why not since."""
    started, before = time.time(), contact(repo)
    try:
        yield
    except GitFailure as error:
        failed = replace(
            before,
            tried_at=time.time(),
            failures=before.failures + 1,
            code=error.code,
            error=str(error),
        )
        _CONTACT.put(repo, failed)
        raise
    _CONTACT.put(repo, Contact(started, started))


def sent(repo: Repo) -> Pushed:
    return _SENT.get(repo) or Pushed()


def note_sent(repo: Repo, sent: Pushed) -> None:
    _SENT.put(repo, sent)


def note_fetched(repo: Repo, name: str, old_blob: str) -> None:
    """Any command may fetch another machine's change. The timers announce it."""
    _FETCHED.add(repo, old_blob, name)


def take_fetched(repo: Repo) -> dict[str, str]:
    """Each changed order's file name, and its blob from before."""
    return _FETCHED.take(repo)
