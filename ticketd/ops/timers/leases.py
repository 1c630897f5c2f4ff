"""Whether anybody still waits for a question that was registered on the socket."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable

Key = tuple[str, int]

# A scan that began before a question was committed does not know of it.
_NEW_SECONDS = 5


class Leases:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._touched: dict[Key, float] = {}
        self._waiters: Counter[Key] = Counter()
        self._lock = threading.Lock()

    def grant(self, keys: Iterable[Key]) -> None:
        with self._lock:
            for key in keys:
                self._touched.setdefault(key, self._clock())

    def hold(self, keys: Iterable[Key]) -> None:
        with self._lock:
            self._waiters.update(keys)

    def let_go(self, keys: list[Key]) -> None:
        with self._lock:
            self._waiters -= Counter(keys)
            self._touched |= {
                key: self._clock() for key in keys if key in self._touched
            }

    def keep(self, still_open: set[Key]) -> None:
        with self._lock:
            recent = self._clock() - _NEW_SECONDS
            self._touched = {
                key: time
                for key, time in self._touched.items()
                if key in still_open or time > recent
            }

    def ends(self, order_id: str, seconds: float) -> dict[int, float]:
        """When each of an order's leases lapses, if nobody holds it."""
        with self._lock:
            return {
                key[1]: time + seconds
                for key, time in self._touched.items()
                if key[0] == order_id and not self._waiters[key]
            }

    def report(self, seconds: float) -> list[dict[str, object]]:
        with self._lock:
            now = self._clock()
            return [
                {
                    "order": key[0],
                    "question": key[1],
                    "waiters": self._waiters[key],
                    "lapsed": not self._waiters[key] and now >= time + seconds,
                }
                for key, time in sorted(self._touched.items())
            ]
