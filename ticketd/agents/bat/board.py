"""The questions that were sent with `--ask`: BAT's statuses, leases and expiry.

Only the ids and timers live here, in the daemon's memory. A question and its answer
are in the order, so a restart loses neither.
"""

import os
import threading

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.agents.bat import texts
from ticketd.agents.bat.environment import TOWER_TERMINAL
from ticketd.agents.bat.texts import Posted, failure
from ticketd.errors import BadInput, Refused
from ticketd.ops.answering import decide
from ticketd.ops.home import Home, OrderFile
from ticketd.ops.watcher import OrderWatcher
from ticketd.protocol import identity
from ticketd.protocol.model import Answer, Asked, By, State
from ticketd.protocol.views import Json
from ticketd.protocol.vocabulary import word

WORKER_PENDING = 8
TOWER_PENDING = 64
_ENDED_SECONDS = 600
_ENDED_KEPT = 64


class Registration(Struct):
    id: str
    watcher: OrderWatcher
    order_id: str
    post: Posted
    terminal: str
    created: float
    polled: float
    shown: str | None  # The stamp that its question had when it was posted.
    status: str = "pending"
    reason: str | None = None
    ended: float | None = None
    answer: Json | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def expires(self) -> float:
        return self.created + self.post.seconds

    @property
    def pending(self) -> bool:
        return self.status == "pending"

    def end(self, status: str, reason: str | None, now: float) -> None:
        self.status, self.reason, self.ended = status, reason, now

    def end_answered(self, choice: int | None, text: str, now: float) -> None:
        if choice:
            self.answer = {"choice": choice, "text": text}
        else:
            self.answer = {"text": text}
        self.end("answered", None, now)

    def state(self) -> Json:
        state: Json = {"questionId": self.id, "status": self.status}
        if self.reason:
            state["endReason"] = self.reason
        if self.answer:
            state |= {"answer": self.answer, "answeredAt": _ms(self.ended or 0)}
        return state

    def listed(self) -> Json:
        post = self.post
        listed = self.state() | {
            "workerTerminalId": self.terminal,
            "towerTerminalId": TOWER_TERMINAL,
            "workorder": self.order_id,
            "question": post.question,
            "options": list(post.options),
            "allowFreeText": post.free_text,
        }
        if post.detail:
            listed["detail"] = post.detail
        return listed | {
            "blocking": post.blocking,
            "createdAt": _ms(self.created),
            "expiresAt": _ms(self.expires),
        }


def _ms(seconds: float) -> int:
    return round(seconds * 1000)


def _now(home: Home) -> float:
    return home.clock().timestamp()


def lost(question_id: str) -> Json:
    return {"questionId": question_id, "status": "lost"}


class Board:
    """An entry's timers are applied when it is looked at. Only then do they matter."""

    def __init__(self) -> None:
        # An id with another prefix is from before a restart.
        self._prefix = f"q-{os.urandom(4).hex()}-"
        self._entries: dict[str, Registration] = {}
        self._adding = threading.Lock()

    def add(
        self, home: Home, file: OrderFile, order_id: str, post: Posted, terminal: str
    ) -> Registration:
        """A question that is pending already keeps its id, so a repeat is safe."""
        watcher = OrderWatcher(_pinned_to(home, file), file)
        question = watcher.order.find(post.number)
        shown = identity.stamp(question.asked) if question else None
        with self._adding:
            pending = [each for each in self._sweep(home) if each.pending]
            own = [each for each in pending if each.order_id == order_id]
            for entry in own:
                same_question = (
                    entry.post.number == post.number and entry.shown == shown
                )
                if same_question and entry.terminal == terminal:
                    return entry
            if len(own) >= WORKER_PENDING or len(pending) >= TOWER_PENDING:
                raise failure(
                    "TOO_MANY_QUESTIONS",
                    f"At most {WORKER_PENDING} questions an order,"
                    f" and {TOWER_PENDING} in all, may be pending.",
                    "Mark this one for the file channel.",
                )
            entry_id, now = self._prefix + os.urandom(8).hex(), _now(home)
            entry = Registration(
                entry_id, watcher, order_id, post, terminal, now, now, shown
            )
            self._entries[entry_id] = entry
            return entry

    def listing(self, home: Home) -> list[Json]:
        with self._adding:
            return [each.listed() for each in self._sweep(home)]

    def look(
        self, home: Home, question_id: str, terminal: str | None, seconds: float
    ) -> Json:
        """Its state. The asker will wait `seconds` more, and its lease starts then."""
        entry = self._find(question_id, terminal)
        if entry is None:
            return lost(question_id)
        with entry.lock:
            _update(home, entry)
            entry.polled = max(entry.polled, _now(home) + seconds)
            where = {
                "order": entry.order_id,
                "checkout": str(entry.watcher.file.checkout.root),
                "questions": [entry.post.number],
            }
            return entry.state() | {"where": where}

    def cancel(self, home: Home, question_id: str, terminal: str | None) -> Json:
        """The question stays open in its order, for the file channel or a fallback."""
        entry = self._find(question_id, terminal)
        if entry is None:
            return lost(question_id) | {"changed": False}
        with entry.lock:
            _update(home, entry)
            was_pending = entry.pending
            if was_pending:
                entry.end("cancelled", "worker", _now(home))
            return entry.state() | {"changed": was_pending}

    def answer(
        self, home: Home, question_id: str, choice: int | None, text: str
    ) -> Json:
        """Commits the answer line. `changed` is false if the question had ended."""
        entry = self._find(question_id, None)
        if entry is None:
            return lost(question_id) | {"changed": False}
        with entry.lock:
            _update(home, entry)
            if not entry.pending:
                return entry.state() | {"changed": False}
            try:
                _commit_answer(home, entry, choice, text)
            except Refused:
                _update(home, entry)  # Another door may have been first.
                if entry.pending:
                    raise
                return entry.state() | {"changed": False}
            entry.end_answered(choice, text, _now(home))
            return entry.state() | {"changed": True}

    def _find(self, question_id: str, terminal: str | None) -> Registration | None:
        """None if it is lost. `terminal` must be the asker's, if it is known."""
        if not question_id.startswith(self._prefix):
            return None
        entry = self._entries.get(question_id)
        if entry is None:
            message = f"There is no question {question_id}, or it ended long ago."
            raise failure("NOT_FOUND", message)
        if terminal not in (None, entry.terminal):
            message = f"{question_id} was asked from another terminal."
            raise failure("NOT_OWNER", message)
        return entry

    def _sweep(self, home: Home) -> list[Registration]:
        """Brings every entry up to date, and forgets those that ended long ago."""
        for entry in self._entries.values():
            with entry.lock:
                _update(home, entry)
        ended = [
            (entry.ended, entry.id)
            for entry in self._entries.values()
            if entry.ended is not None
        ]
        for place, (time, question_id) in enumerate(sorted(ended, reverse=True)):
            if place >= _ENDED_KEPT or time < _now(home) - _ENDED_SECONDS:
                del self._entries[question_id]
        return list(self._entries.values())


def _pinned_to(home: Home, file: OrderFile) -> Home:
    """The order may be in a checkout that the daemon would not look in by itself."""
    return replace(
        home,
        root=file.checkout.root,
        git_dir=file.checkout.git_dir,
        pinned=True,
        door="bat",
        writes_tower_logs=False,
        environ={},
    )


def _commit_answer(
    home: Home, entry: Registration, choice: int | None, text: str
) -> None:
    file, number = entry.watcher.file, entry.post.number
    order = file.read()
    asked = order.question(number).asked
    given = texts.decision(entry.post, asked, choice, text, order.language)
    given = replace(given, relayed=given.by == By.USER, shown=entry.shown)
    decide.answer(_pinned_to(home, file), file.name, {number: given})


def _update(home: Home, entry: Registration) -> None:
    """What the order says comes before the timers: an answer that is there counts."""
    now = _now(home)
    if entry.pending:
        _follow_order(entry, now)
    if not entry.pending:
        return
    lapses = entry.polled + home.settings.lease_seconds
    if entry.post.blocking and lapses < entry.expires:
        if now >= lapses:
            entry.end("expired", "not-polled", lapses)
    elif now >= entry.expires:
        entry.end("expired", "timeout", entry.expires)


def _follow_order(entry: Registration, now: float) -> None:
    try:
        readable = entry.watcher.look()
    except (BadInput, Refused):
        return  # It stays pending until it expires, as the order may come back.
    if not readable:
        return
    order = entry.watcher.order
    question = order.find(entry.post.number)
    if question and question.answer:
        _take_answer(entry, question.asked, question.answer, now)
    elif question and question.state == State.WITHDRAWN:
        entry.end("cancelled", "worker", now)
    elif order.finished:
        entry.end("cancelled", "worker-exited", now)


def _take_answer(entry: Registration, asked: Asked, answer: Answer, now: float) -> None:
    """An answer that came through another door, worded as a Tower would send it."""
    language = entry.watcher.order.language
    letters = [f"[{letter}]" for letter in answer.choices]
    text = " ".join([*letters, answer.text]).strip()
    if answer.by:
        text += word("(", language) + word(answer.by, language) + word(")", language)
    entry.end_answered(texts.choice_of(entry.post, asked, answer.choices), text, now)
