"""Sending from a process that stays: beside other work, and again after a failure."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from msgspec import Struct

from ticketd.channel import sent_log
from ticketd.errors import GitFailure, TicketdError
from ticketd.store.home.home import Home

_MOST_FAILURES = 40
_LONGEST_PAUSE = 60

# Given the number of failures so far, it tries once and says whether that worked.
Attempt = Callable[[Home, int], bool]


class _Job(Struct, eq=False):
    keys: frozenset[str]
    attempt: Attempt
    lapses: bool  # It is about questions, and is dropped once none of them is open.
    failures: int = 0
    due: float | None = None  # None while it is being sent.


def in_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


class RetryQueue:
    def __init__(
        self,
        spawn: Callable[[Callable[[], None]], None] = in_thread,
        on_outcome: Callable[[], None] = lambda: None,
    ) -> None:
        self._spawn = spawn
        self._on_outcome = on_outcome
        self._jobs: list[_Job] = []
        self._lock = threading.Lock()

    def under_way(self) -> set[str]:
        return {key for job in list(self._jobs) for key in job.keys}

    def submit(
        self, home: Home, keys: Iterable[str], attempt: Attempt, lapses: bool = False
    ) -> bool:
        """False if all of the keys are under way already."""
        with self._lock:
            fresh = frozenset(keys) - self.under_way()
            if not fresh:
                return False
            job = _Job(fresh, attempt, lapses)
            self._jobs.append(job)
        self._spawn(partial(self._run, home, job))
        return True

    def retry(self, home: Home, open_keys: set[str]) -> list[float]:
        """Tries again what is due. Returns the times of later tries."""
        now = home.clock().timestamp()
        for job in list(self._jobs):
            if job.due is None or job.due > now:
                continue
            job.due = None
            if job.lapses and job.keys.isdisjoint(open_keys):
                self._jobs.remove(job)
            else:
                self._spawn(partial(self._run, home, job))
        return [job.due for job in list(self._jobs) if job.due is not None]

    def _run(self, home: Home, job: _Job) -> None:
        with suppress(GitFailure):  # The repository may have been deleted.
            home = home.refreshed()  # The routes may have been set a moment ago.
        is_sent = False
        with suppress(TicketdError):  # As while the orders' checkout is off its branch.
            is_sent = job.attempt(home, job.failures)
        if is_sent:
            self._jobs.remove(job)
        else:
            self._put_off(home, job)
        self._on_outcome()

    def _put_off(self, home: Home, job: _Job) -> None:
        pause = min(_LONGEST_PAUSE, 2**job.failures)
        job.failures += 1
        if job.failures < _MOST_FAILURES:
            job.due = home.clock().timestamp() + pause
            return
        # The user has been told. Without this, the timers would start it all over.
        sent_log.record(home, job.keys)
        self._jobs.remove(job)
