"""The model's API is down for a part of the night, and the supervisor is restarted."""

import time
from datetime import UTC, datetime

from ticketd.protocol.runs import pauses

_QUICK_TESTS = 2  # They come before the pause has grown to a minute.
_LATE_STARTS = 4  # A restart may lose a run that tests the host.


class Outage:
    """It begins once an order is done. The workers see it as the file `down`."""

    def __init__(self, notes, seconds):
        self._flag = notes / "down"
        self._seconds = seconds
        self._began = None
        self._has_restarted = False

    def goes_on(self, orders, restart):
        """Whether the night may be standing still because of it."""
        now = time.monotonic()
        if self._began is None:
            if not self._seconds or not any(order.finished for order in orders):
                return False
            self._began = now
            self._flag.touch()
        if now > self._began + self._seconds / 2 and not self._has_restarted:
            self._has_restarted = True
            restart()
        if now < self._began + self._seconds or not self._is_met():
            return True
        self._flag.unlink(missing_ok=True)
        clock = datetime.now(UTC)
        return any(
            clock < each.until for each in pauses.by_agent(orders, clock).values()
        )

    def _is_met(self):
        """On a busy machine, no worker may start within a short outage."""
        journals = self._flag.parent.glob("*.journal")
        return not self._flag.exists() or any(
            "outage" in each.read_text().splitlines() for each in journals
        )

    def faults(self, night):
        """That no order is BLOCKED for it is checked with each order's ending."""
        failed = sum(night.journal(each).count("outage") for each in night.parts)
        tests = _QUICK_TESTS + self._seconds // pauses.SHORT.total_seconds()
        if self._seconds and not failed:
            yield "no worker has met the outage"
        if failed > 2 * night.jobs + tests + _LATE_STARTS:
            yield f"{failed} runs have met the outage: the host did not pause"
        notices = str(night.service.notices)
        if (
            self._seconds > pauses.LASTING.total_seconds()
            and "API fails" not in notices
        ):
            yield "the user was not told of the outage"
