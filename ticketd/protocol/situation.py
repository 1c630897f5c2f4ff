"""All that a transition needs to know besides the order."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from msgspec import Struct

from ticketd.protocol.config import Config, timeout_minutes

if TYPE_CHECKING:  # A warm `list` does without the model.
    from ticketd.protocol.model import Order


class Situation(Struct, frozen=True):
    now: datetime
    config: Config
    highest_ever: int = 0  # The highest question number of any committed version.

    def timeout(self, order: "Order") -> timedelta:
        return timedelta(minutes=timeout_minutes(order.timeout, self.config))

    def next_number(self, order: "Order") -> int:
        return max(self.highest_ever, highest_number(order)) + 1


def highest_number(order: "Order") -> int:
    """A stray answer line's number counts, or the line would answer a new question."""
    return max((record.number for record in order.question_records), default=0)
