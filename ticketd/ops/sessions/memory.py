"""What ticketd remembers of a worker's session, for its host's hooks."""

from pathlib import Path

from ticketd.channel import sent_log, stall_flags
from ticketd.channel.stall_flags import Need
from ticketd.ops import notify
from ticketd.ops.sessions import idle
from ticketd.protocol import names
from ticketd.protocol.model import Order, Question
from ticketd.protocol.notices import subjects
from ticketd.store import files
from ticketd.store.home.home import Home
from ticketd.store.state import Table

_HOOKED = Table("hooked", bool)  # By the order's ID.


def is_moving(home: Home, order_id: str) -> None:
    """The worker has shown a sign of life, so it is neither stalled nor idle."""
    stall_flags.clear(home, order_id)
    idle.unmark(home, order_id)


def marks(home: Home, order_id: str) -> list[Path]:
    """The files that `is_moving` takes away."""
    stalls = [stall_flags.path(home, order_id, need) for need in Need]
    return [*stalls, idle.mark_path(home, order_id)]


def save_stamp(path: Path, stamp: bytes) -> None:
    files.save_state(path, stamp)


def hooks_are_running(home: Home, order_id: str) -> None:
    _HOOKED.put(home, True, names.parse_id(order_id))


def has_hooks(home: Home, order_id: str) -> bool:
    """If so, its hooks go on with a worker that ends its turn on a question."""
    return bool(_HOOKED.get(home, names.parse_id(order_id)))


def forget(home: Home, order_id: str) -> None:
    """The next session may be on another host, or without hooks."""
    is_moving(home, order_id)
    _HOOKED.delete(home, names.parse_id(order_id))


def ends_turn(home: Home, order: Order) -> None:
    """A chain that was resumed during this turn is no reason to start another."""
    notify.tell_worker(home, order, lambda _: None, ["resumed"])


def first_told_blocked(home: Home, session: str, order: Order) -> bool:
    """True once for each time that the order becomes BLOCKED."""
    return _first_time(home, [subjects.status_key(f"session {session}", order)])


def first_objection(
    home: Home, session: str, order: Order, questions: list[Question]
) -> bool:
    """True once for each open question that a session tries to stop on."""
    what = f"stop {session}"
    keys = [subjects.question_key(what, order, each) for each in questions]
    return _first_time(home, keys)


def first_stop_with_news(home: Home, session: str, order: Order) -> bool:
    """True once for each answer and message that a session has yet to get."""
    keys = [f"stop {session} {key}" for key in subjects.news_keys(order)]
    return _first_time(home, keys)


def first_stop_unfinished(home: Home, session: str, order: Order) -> bool:
    """True once, and again when the worker has asked or been told something."""
    return _first_time(home, [f"stop {session} {subjects.progress_key(order)}"])


def _first_time(home: Home, keys: list[str]) -> bool:
    fresh = sent_log.unsent(home, keys)
    sent_log.record(home, fresh)
    return bool(fresh)
