"""The write path with a remote (catch up first, push last), and the poll that readers share."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from os import urandom
from typing import TypeVar

from ticketd.errors import GitFailure
from ticketd.store import commit, files, git, lock
from ticketd.store.commit import FileEdit, Plan
from ticketd.store.home import Home
from ticketd.store.remote import hand_edits, network, state
from ticketd.store.remote.branch import Branch
from ticketd.store.settings import Remote

T = TypeVar("T")

_CONTEND_SECONDS = 120
_IDLE_FACTOR = 3
_LONGEST_PAUSE = 30


@contextmanager
def _recorded(home: Home) -> Iterator[None]:
    """Notes when the remote was last heard from, and why not since."""
    started, before = time.time(), state.contact(home)
    try:
        yield
    except GitFailure as error:
        state.save(
            home,
            replace(
                before,
                tried_at=time.time(),
                failures=before.failures + 1,
                code=error.code,
                error=str(error),
            ),
        )
        raise
    state.save(home, state.Contact(started, started))


def transact(
    home: Home, remote: Remote, decide: Callable[[], tuple[Sequence[Plan], T]]
) -> T:
    """A rejected push means deciding again on the new state."""
    with commit.exclusive(home, home.main) as writer:
        branch = Branch(writer, remote)
        give_up = time.monotonic() + _CONTEND_SECONDS
        losses = 0
        while (started := time.monotonic()) < give_up:
            with _recorded(home):
                level = branch.catch_up()
            if level:
                plans, result = decide()
                if all(_publish(branch, plan) for plan in plans):
                    return result
            # Backing off in units of one's own attempt suits a loopback and an ocean alike.
            losses += 1
            time.sleep(
                min(10, (time.monotonic() - started) * 2 ** min(losses, 4))
                * urandom(1)[0]
                / 256
            )
    raise GitFailure(
        "git-busy",
        f"Other machines kept pushing first for {_CONTEND_SECONDS} s.",
        "Try again.",
    )


def _publish(branch: Branch, plan: Plan) -> bool:
    branch.writer.require_plain_files(plan)
    # Even a decision log with hand edits goes along: its numbers must be unique across machines.
    return branch.publish(
        {edit.path: (edit.old, edit.new) for edit in plan.edits}, plan.message
    )


def synchronise(home: Home, remote: Remote) -> None:
    """Catches up, and pushes what was committed or answered here by hand."""

    def typed() -> tuple[list[Plan], None]:
        contents = {
            path: files.read(home.main.root / path) or b""
            for path in hand_edits.with_decisions(home.main)
        }
        text = commit.message("answers typed by hand", "hand", "user", home.door)
        return (
            [
                Plan(
                    [FileEdit(path, data, data) for path, data in contents.items()],
                    text,
                )
            ]
            if contents
            else []
        ), None

    transact(home, remote, typed)


def seconds_to_poll(home: Home, idle: bool = False) -> float:
    last = state.contact(home)
    interval = home.settings.fetch_seconds * (_IDLE_FACTOR if idle else 1)
    pause = max(interval, min(_LONGEST_PAUSE, interval * 1.5 ** min(last.failures, 30)))
    return (
        min(pause, last.tried_at + pause - time.time())
        if last.tried_at <= time.time()
        else 0
    )


def poll(home: Home, remote: Remote, now: bool = False, idle: bool = False) -> None:
    """Looks at the remote if that is due, or `now`. A failure is recorded, not raised: reads work offline."""
    if not now and seconds_to_poll(home, idle) > 0:
        return
    with suppress(GitFailure, OSError):
        if held := lock.acquire(home.state_dir / "poll.lock", 15 if now else 0):
            with held:
                if now or seconds_to_poll(home, idle) <= 0:
                    _look(home, remote)


def _look(home: Home, remote: Remote) -> None:
    root = home.main.root
    with _recorded(home):
        if network.tip(home, remote) != git.text(
            root, "rev-parse", "HEAD"
        ) or hand_edits.with_decisions(home.main):
            synchronise(home, remote)
