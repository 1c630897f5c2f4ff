"""Wake-ups from a process that stays: each is sent once, beside other work, and retried until it arrives."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from ticketd.channel import notices, sent_log, tower_routes
from ticketd.channel.tower_routes import Notification
from ticketd.errors import GitFailure
from ticketd.protocol.model import Order
from ticketd.store.home import Home

_FAILURES_BEFORE_NOTICE = 3
_MOST_FAILURES = 40
_LONGEST_PAUSE = 60

log = logging.getLogger("ticketd")


@dataclass
class _Job:
    order: Order
    notification: Notification
    keys: frozenset[str]
    failures: int = 0
    due: float | None = None  # None while it is being sent.


def in_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _with_todays_routes(home: Home) -> Home:
    with suppress(GitFailure):  # The repository may have been deleted.
        return home.refreshed()
    return home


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

    def unsent(self, home: Home, keys: Iterable[str]) -> set[str]:
        under_way = {key for job in list(self._jobs) for key in job.keys}
        return {
            key
            for key in keys
            if key not in under_way and sent_log.when(home, key) is None
        }

    def submit(self, home: Home, order: Order, event: str, keys: Iterable[str]) -> bool:
        """False if every key has had its wake-up. Keys are claimed on success, so a crash loses none."""
        with self._lock:
            if not (fresh := self.unsent(home, keys)):
                return False
            job = _Job(
                order, Notification(order.id, event, order.language), frozenset(fresh)
            )
            self._jobs.append(job)
        self._spawn(lambda: self._send(_with_todays_routes(home), job))
        return True

    def retry(self, home: Home, open_keys: set[str]) -> list[float]:
        """Sends again what is due, unless its questions are settled. Returns the times of later retries."""
        now = home.clock().timestamp()
        for job in list(self._jobs):
            if job.due is None or job.due > now:
                continue
            job.due = None
            if job.notification.event == "question" and not job.keys & open_keys:
                self._jobs.remove(job)
            else:
                self._spawn(lambda job=job: self._send(home, job))  # type: ignore[misc]
        return [job.due for job in list(self._jobs) if job.due is not None]

    def _send(self, home: Home, job: _Job) -> None:
        failure = tower_routes.wake(home, job.notification, retry=job.failures > 0)
        job.failures += failure is not None
        log.info("wake %s: %s", job.notification.text, failure or "sent")
        if failure and job.failures == _FAILURES_BEFORE_NOTICE:
            notices.tell_user(home, "wake-failed", job.order, once=min(job.keys))
        if failure and job.failures < _MOST_FAILURES:
            job.due = home.clock().timestamp() + min(
                _LONGEST_PAUSE, 2 ** (job.failures - 1)
            )
        else:
            with self._lock:
                for key in job.keys:
                    sent_log.claim(home, key)
                self._jobs.remove(job)
        self._on_outcome()
