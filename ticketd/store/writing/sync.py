"""Catching up with the remote when nothing is to be written: the readers' poll."""

import time
from contextlib import suppress
from functools import partial

from ticketd.errors import GitFailure
from ticketd.store import files, lock
from ticketd.store.git import refs
from ticketd.store.home.home import Home
from ticketd.store.remote import code, hand_edits, network, state
from ticketd.store.remote.network import Link
from ticketd.store.settings import Remote
from ticketd.store.writing import commit, transaction
from ticketd.store.writing.commit import FileEdit, Plan

_IDLE_FACTOR = 3
_LONGEST_PAUSE = 30


def synchronise(home: Home, poll: Link | None = None) -> None:
    """Catches up, and pushes what was committed or answered here by hand."""
    transaction.transact(home, home.main, partial(_typed_answers, home), poll)


def _typed_answers(home: Home) -> tuple[list[Plan], None]:
    edits = []
    for path in hand_edits.with_decisions(home.main):
        data = files.read(home.main.root / path) or b""
        edits.append(FileEdit(path, data, data))
    if not edits:
        return [], None
    text = commit.message("answers typed by hand", "hand", "user", home.door)
    return [Plan(edits, text)], None


def seconds_to_poll(home: Home, idle: bool = False) -> float:
    last = state.contact(home)
    since = time.time() - last.tried_at
    if since < 0:  # The clock has been set back.
        return 0
    interval = home.settings.fetch_seconds
    if idle:
        interval *= _IDLE_FACTOR
    after_failures = min(_LONGEST_PAUSE, interval * 1.5 ** min(last.failures, 30))
    return max(interval, after_failures) - since


def poll(home: Home, remote: Remote, now: bool = False, idle: bool = False) -> None:
    """Looks at the remote if that is due, or `now`.

    A failure is recorded and not raised, so that reads work offline.
    """
    with suppress(GitFailure, OSError):
        if now:
            _poll_now(home, remote)
        elif seconds_to_poll(home, idle) <= 0:
            _poll_unless_another_does(home, remote, idle)


def _poll_now(home: Home, remote: Remote) -> None:
    """Someone is waiting to read, so everything together has one time limit."""
    link = Link(home, remote, time.monotonic() + network.LOOK_SECONDS)
    with state.contacting(home):
        if not (home.settings.shares_code or _has_news(link)):
            return
        _await_writers(link)
        synchronise(home, link)


def _await_writers(link: Link) -> None:
    """A writer that hangs in a transfer would hold a reader up for its own minute."""
    seconds = link.seconds_left(network.LOOK_SECONDS)
    held = lock.acquire(link.home.lock_path("write"), seconds)
    if held is None:
        message = f"Another ticketd is still talking to {link.remote.name}."
        raise GitFailure("git-busy", message)
    held.release()


def _poll_unless_another_does(home: Home, remote: Remote, idle: bool) -> None:
    held = lock.acquire(home.lock_path("poll"))
    if held is None:
        return
    with held:
        if seconds_to_poll(home, idle) > 0:
            return
        link = Link(home, remote)
        with state.contacting(home):
            if code.is_due(home) or _has_news(link):
                synchronise(home, link)


def _has_news(link: Link) -> bool:
    checkout = link.home.main
    if link.tip() != refs.commit_of(checkout.root, "HEAD"):
        return True
    return bool(hand_edits.with_decisions(checkout))
