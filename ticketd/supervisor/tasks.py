"""The steps that are under way, each on a thread, and at most one for each order."""

import threading
import time
from collections.abc import Callable

from msgspec import Struct

_LONGEST_PAUSE = 60


class _Task(Struct):
    kind: str
    done: bool = False
    error: Exception | None = None


class TaskFailure(Struct, frozen=True):
    key: str
    error: Exception
    in_a_row: int


class Tasks:
    """For one thread's use. `on_done` is called on the task's own."""

    def __init__(self, on_done: Callable[[], None]) -> None:
        self._on_done = on_done
        self._running: dict[str, _Task] = {}
        self._failures: dict[str, int] = {}
        self._not_before: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._running)

    def kind_of(self, key: str) -> str | None:
        task = self._running.get(key)
        return task.kind if task else None

    def is_resting(self, key: str) -> bool:
        """After a failure, the next try has to wait."""
        return time.monotonic() < self._not_before.get(key, 0)

    def end_rest(self, key: str) -> None:
        self._not_before.pop(key, None)

    def submit(self, key: str, kind: str, work: Callable[[], object]) -> None:
        if key in self._running or self.is_resting(key):
            return
        task = self._running[key] = _Task(kind)

        def run() -> None:
            try:
                work()
            except Exception as error:  # One order's trouble must not end the night.
                task.error = error
            task.done = True
            self._on_done()

        threading.Thread(target=run, daemon=True).start()

    def collect(self) -> list[TaskFailure]:
        """Forgets the tasks that are over. Call it before reading what they wrote."""
        failures = []
        for key, task in list(self._running.items()):
            if not task.done:
                continue
            del self._running[key]
            in_a_row = self._failures.pop(key, 0) + 1
            if task.error:
                self._failures[key] = in_a_row
                pause = min(2 ** (in_a_row - 1) - 1, _LONGEST_PAUSE)
                self._not_before[key] = time.monotonic() + pause
                failures.append(TaskFailure(key, task.error, in_a_row))
        return failures
