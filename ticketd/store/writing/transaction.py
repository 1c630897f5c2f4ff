"""The one loop of every write: lock, read, decide, and commit or push."""

import random
import time
from collections.abc import Callable, Sequence
from math import inf
from typing import TypeVar

from msgspec.structs import replace

from ticketd.errors import BadInput, GitFailure
from ticketd.store.checkout import Checkout
from ticketd.store.git.locked import Overtaken
from ticketd.store.history import versions
from ticketd.store.home import own_checkout
from ticketd.store.home.home import Home
from ticketd.store.home.own_checkout import HomeMoved
from ticketd.store.remote.network import Link, RateLimited, RatePause
from ticketd.store.writing import commit, repeats
from ticketd.store.writing.commit import Plan
from ticketd.store.writing.pushing import Branch

T = TypeVar("T")
Decide = Callable[[], tuple[Sequence[Plan], T]]

_FEWEST_ATTEMPTS = 8
_CONTEND_SECONDS = 5
_CONTEND_SECONDS_WITH_REMOTE = 120
_LONGEST_BACK_OFF = 10


def transact(
    home: Home, checkout: Checkout, decide: Decide[T], poll: Link | None = None
) -> T:
    """Makes a commit of each plan.

    `decide` runs under the lock, and again whenever someone else came first. A reader's
    `poll` brings its own deadline, and does not wait for a remote's rate limit.
    Raises `Repeated` if a commit has the home's `write_id`.
    """
    if _is_former_home(home, checkout):
        raise HomeMoved
    remote = home.settings.remote
    link = poll or (Link(home, remote) if remote else None)
    seconds = _CONTEND_SECONDS_WITH_REMOTE if link else _CONTEND_SECONDS
    give_up = time.monotonic() + seconds
    rate_pause = RatePause()
    attempt = 0
    while True:
        attempt += 1
        stamp = own_checkout.bring_back(checkout)
        started = time.monotonic()
        try:
            versions.prepare(checkout)  # In a fresh clone, too slow for the lock.
            with commit.exclusive(home, checkout) as writer:
                started = time.monotonic()  # The wait for the lock does not count.
                target = Branch(writer, link).caught_up() if link else writer
                if repeats.is_committed(home, checkout):
                    raise repeats.Repeated
                plans, result = decide()
                for plan in plans:
                    if plan is plans[-1]:
                        message = plan.message + repeats.trailer(home)
                        plan = replace(plan, message=message)
                    target.carry_out(plan)
                return result
        except RateLimited:
            if poll or rate_pause.is_spent():
                raise
            rate_pause.sleep()
        except (BadInput, GitFailure) as error:
            now = time.monotonic()
            has_tried = attempt >= _FEWEST_ATTEMPTS and now > give_up
            if has_tried or now > (poll.deadline if poll else inf):
                raise
            if isinstance(error, Overtaken):
                _back_off(now - started, attempt)
            elif not own_checkout.was_deleted(checkout, stamp):
                raise


def _is_former_home(home: Home, checkout: Checkout) -> bool:
    if home.settings.branch:
        return checkout.root != home.main.root
    return checkout.root.name == own_checkout.NAME and checkout.root != home.root


def _back_off(attempt_seconds: float, losses: int) -> None:
    """Counting in attempts, not in seconds, suits near and far remotes alike."""
    longest = min(_LONGEST_BACK_OFF, attempt_seconds * 2 ** min(losses, 4))
    time.sleep(random.uniform(0, longest))
