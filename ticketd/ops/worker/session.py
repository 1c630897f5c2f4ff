"""What ticketd remembers of a worker's session, for its host's hooks."""

from pathlib import Path

from ticketd.channel import sent_log, stall_flags
from ticketd.channel.stall_flags import Need
from ticketd.protocol import notifications
from ticketd.protocol.model import Order, Question
from ticketd.store import files
from ticketd.store.home import Home


def is_moving(home: Home, order_id: str) -> None:
    """The worker has shown a sign of life, so it is stalled no more."""
    stall_flags.clear(home, order_id)


def dialog_mark(home: Home, order_id: str) -> Path:
    """The file that exists while the worker is at a dialog."""
    return stall_flags.path(home, order_id, Need.PERMISSION)


def save_stamp(path: Path, stamp: bytes) -> None:
    files.save_state(path, stamp)


def first_told_blocked(home: Home, session: str, order: Order) -> bool:
    """True once for each time that the order becomes BLOCKED."""
    return _first_time(home, [notifications.status_key(f"session {session}", order)])


def first_objection(
    home: Home, session: str, order: Order, questions: list[Question]
) -> bool:
    """True once for each question and each answer that a session tries to stop on."""
    keys = [
        notifications.question_key(f"stop {session} {each.answer}", order, each)
        for each in questions
    ]
    return _first_time(home, keys)


def _first_time(home: Home, keys: list[str]) -> bool:
    fresh = sent_log.unsent(home, keys)
    sent_log.record(home, fresh)
    return bool(fresh)
