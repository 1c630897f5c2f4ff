"""The write path with a remote (catch up first, push last), and the readers' poll."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from ticketd.errors import GitFailure
from ticketd.store import files, lock
from ticketd.store.git import program
from ticketd.store.home.home import Home
from ticketd.store.remote import hand_edits, network, state
from ticketd.store.remote.branch import Branch
from ticketd.store.remote.network import Link
from ticketd.store.settings import Remote
from ticketd.store.writing import commit
from ticketd.store.writing.commit import FileEdit, Plan

T = TypeVar("T")

_CONTEND_SECONDS = 120
_LONGEST_BACK_OFF = 10
_IDLE_FACTOR = 3
_LONGEST_PAUSE = 30


@contextmanager
def _recorded(home: Home) -> Iterator[None]:
    """Notes when the remote was last heard from, and why not since."""
    started, before = time.time(), state.contact(home)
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
        state.save(home, failed)
        raise
    state.save(home, state.Contact(started, started))


def transact(
    home: Home, remote: Remote, decide: Callable[[], tuple[Sequence[Plan], T]]
) -> T:
    return network.patiently(partial(_transact, Link(home, remote), decide))


def _transact(link: Link, decide: Callable[[], tuple[Sequence[Plan], T]]) -> T:
    """A push that loses a race means deciding again, on the new state."""
    home = link.home
    with commit.exclusive(home, home.main) as writer:
        branch = Branch(writer, link)
        give_up = time.monotonic() + link.seconds_left(_CONTEND_SECONDS)
        losses = 0
        while True:
            started = time.monotonic()
            with _recorded(home):
                level = branch.catch_up()
            if level:
                plans, result = decide()
                published = _publish_all(branch, plans)
                if published:
                    return result
            if time.monotonic() > give_up:
                message = "Other machines kept pushing first."
                raise GitFailure("git-busy", message, "Try again.")
            losses += 1
            _back_off(time.monotonic() - started, losses)


def _publish_all(branch: Branch, plans: Sequence[Plan]) -> bool:
    """Stops at the first plan that could not be pushed."""
    return all(map(branch.publish, plans))


def _back_off(attempt_seconds: float, losses: int) -> None:
    """Counting in attempts, not in seconds, suits near and far remotes alike."""
    longest = min(_LONGEST_BACK_OFF, attempt_seconds * 2 ** min(losses, 4))
    time.sleep(random.uniform(0, longest))


def synchronise(home: Home, remote: Remote) -> None:
    """Catches up, and pushes what was committed or answered here by hand."""
    transact(home, remote, partial(_typed_answers, home))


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
    with _recorded(home):
        if not _has_news(link):
            return
        _await_writers(link)
        _transact(link, partial(_typed_answers, home))


def _await_writers(link: Link) -> None:
    """A writer that hangs in a transfer would hold a reader up for its own minute."""
    seconds = link.seconds_left(network.LOOK_SECONDS)
    held = lock.acquire(link.home.state_dir / "write.lock", seconds)
    if held is None:
        message = f"Another ticketd is still talking to {link.remote.name}."
        raise GitFailure("git-busy", message)
    held.release()


def _poll_unless_another_does(home: Home, remote: Remote, idle: bool) -> None:
    held = lock.acquire(home.state_dir / "poll.lock")
    if held is None:
        return
    with held:
        if seconds_to_poll(home, idle) > 0:
            return
        link = Link(home, remote)
        with _recorded(home):
            if _has_news(link):
                _transact(link, partial(_typed_answers, home))


def _has_news(link: Link) -> bool:
    checkout = link.home.main
    if link.tip() != program.text(checkout.root, "rev-parse", "HEAD"):
        return True
    return bool(hand_edits.with_decisions(checkout))
