"""All that a transition needs to know besides the order."""

from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec import Struct

from ticketd.protocol.config import Config, timeout_minutes
from ticketd.protocol.model import Order


class Situation(Struct, frozen=True):
    now: datetime
    config: Config
    # From the highest number that the order holds to the highest that it ever held.
    # That reads the history, so it is called only when a question is numbered.
    ever_held: Callable[[int], int] = lambda highest: highest

    def timeout(self, order: Order) -> timedelta:
        return timedelta(minutes=timeout_minutes(order.timeout, self.config))

    def next_number(self, order: Order) -> int:
        return self.ever_held(highest_number(order)) + 1


def highest_number(order: Order) -> int:
    """A stray answer line's number counts, or the line would answer a new question."""
    return max((record.number for record in order.question_records), default=0)
