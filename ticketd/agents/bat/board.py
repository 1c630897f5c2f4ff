"""The questions that were sent with `--ask`, in the daemon's memory: BAT's statuses, leases and expiry.

Only the ids and timers live here. A question and its answer are in the order, so a restart loses neither.
"""

import os
import threading
from dataclasses import dataclass, field, replace

from ticketd.agents.bat import texts
from ticketd.agents.bat.environment import TOWER_TERMINAL
from ticketd.agents.bat.texts import Posted, failure
from ticketd.errors import BadInput, Refused
from ticketd.ops.deciding import decide
from ticketd.ops.home import Home
from ticketd.protocol import identity
from ticketd.protocol.model import By, Question, State
from ticketd.protocol.views import Json
from ticketd.protocol.vocabulary import word
from ticketd.store import files
from ticketd.store.checkout import OrderFile

WORKER_PENDING = 8
TOWER_PENDING = 64
_ENDED_SECONDS = 600
_ENDED_KEPT = 64


@dataclass
class Entry:
    id: str
    file: OrderFile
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
    seen: files.Signature | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def expires(self) -> float:
        return self.created + self.post.seconds

    def end(self, status: str, reason: str | None, now: float) -> None:
        self.status, self.reason, self.ended = status, reason, now

    def state(self) -> Json:
        answered = (
            {"answer": self.answer, "answeredAt": _ms(self.ended or 0)}
            if self.answer
            else {}
        )
        return (
            {"questionId": self.id, "status": self.status}
            | ({"endReason": self.reason} if self.reason else {})
            | answered
        )

    def listed(self) -> Json:
        post = self.post
        return {
            **self.state(),
            "workerTerminalId": self.terminal,
            "towerTerminalId": TOWER_TERMINAL,
            "workorder": self.order_id,
            "question": post.question,
            "options": list(post.options),
            "allowFreeText": post.free_text,
            **({"detail": post.detail} if post.detail else {}),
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
    """Timers are applied whenever an entry is looked at, which is the only time that they matter."""

    def __init__(self) -> None:
        self._prefix = (  # An id with another is from before a restart.
            f"q-{os.urandom(4).hex()}-"
        )
        self._entries: dict[str, Entry] = {}
        self._adding = threading.Lock()

    def add(
        self, home: Home, file: OrderFile, order_id: str, post: Posted, terminal: str
    ) -> Entry:
        """A question that is pending already keeps its id, so that sending it again is safe."""
        question = file.read().find(post.number)
        shown = identity.stamp(question.asked) if question else None
        with self._adding:
            pending = [each for each in self._sweep(home) if each.status == "pending"]
            own = [each for each in pending if each.order_id == order_id]
            if same := next(
                (
                    each
                    for each in own
                    if (each.post.number, each.terminal) == (post.number, terminal)
                    and each.shown == shown
                ),
                None,
            ):
                return same
            if len(own) >= WORKER_PENDING or len(pending) >= TOWER_PENDING:
                message = (
                    f"At most {WORKER_PENDING} questions an order, and {TOWER_PENDING}"
                    " in all, may be pending."
                )
                raise failure(
                    "TOO_MANY_QUESTIONS", message, "Mark this one for the file channel."
                )
            entry = Entry(
                self._prefix + os.urandom(8).hex(),
                file,
                order_id,
                post,
                terminal,
                _now(home),
                _now(home),
                shown,
            )
            self._entries[entry.id] = entry
            return entry

    def listing(self, home: Home) -> list[Json]:
        with self._adding:
            return [each.listed() for each in self._sweep(home)]

    def look(
        self, home: Home, question_id: str, terminal: str | None, seconds: float
    ) -> Json:
        """Its state. The asker will wait for `seconds` more, and the lease runs from then."""
        if (entry := self._find(question_id, terminal)) is None:
            return lost(question_id)
        with entry.lock:
            self._update(home, entry)
            entry.polled = max(entry.polled, _now(home) + seconds)
            where = {
                "order": entry.order_id,
                "checkout": str(entry.file.checkout.root),
                "questions": [entry.post.number],
            }
            return entry.state() | {"where": where}

    def cancel(self, home: Home, question_id: str, terminal: str | None) -> Json:
        """The question stays open in its order: the worker goes on in the file, or falls back."""
        if (entry := self._find(question_id, terminal)) is None:
            return lost(question_id) | {"changed": False}
        with entry.lock:
            self._update(home, entry)
            if changed := entry.status == "pending":
                entry.end("cancelled", "worker", _now(home))
            return entry.state() | {"changed": changed}

    def answer(
        self, home: Home, question_id: str, choice: int | None, text: str
    ) -> Json:
        """Commits the answer line. `changed` is false if the question had ended."""
        if (entry := self._find(question_id, None)) is None:
            return lost(question_id) | {"changed": False}
        with entry.lock:
            self._update(home, entry)
            if entry.status != "pending":
                return entry.state() | {"changed": False}
            order, number = entry.file.read(), entry.post.number
            given = texts.decision(
                entry.post, order.question(number).asked, choice, text, order.language
            )
            # The order may be in a checkout that the daemon would not look in by itself.
            there = replace(
                home,
                root=entry.file.checkout.root,
                git_dir=entry.file.checkout.git_dir,
                pinned=True,
                door="bat",
                environ={},
            )
            try:
                given = replace(given, relayed=given.by == By.USER, shown=entry.shown)
                decide.answer(there, entry.file.name, {number: given})
            except Refused:
                self._update(home, entry)  # Another door may have been first.
                if entry.status == "pending":
                    raise
                return entry.state() | {"changed": False}
            entry.answer = ({"choice": choice} if choice else {}) | {"text": text}
            entry.end("answered", None, _now(home))
            return entry.state() | {"changed": True}

    def _find(self, question_id: str, terminal: str | None) -> Entry | None:
        """None if it is lost. `terminal` must be the asker's, if it is known."""
        if not question_id.startswith(self._prefix):
            return None
        if (entry := self._entries.get(question_id)) is None:
            raise failure(
                "NOT_FOUND",
                f"There is no question {question_id}, or it ended long ago.",
            )
        if terminal not in (None, entry.terminal):
            raise failure(
                "NOT_OWNER", f"{question_id} was asked from another terminal."
            )
        return entry

    def _sweep(self, home: Home) -> list[Entry]:
        for entry in self._entries.values():
            with entry.lock:
                self._update(home, entry)
        ended = sorted(
            (each.ended, each.id)
            for each in self._entries.values()
            if each.ended is not None
        )
        for place, (time, question_id) in enumerate(reversed(ended)):
            if place >= _ENDED_KEPT or time < _now(home) - _ENDED_SECONDS:
                del self._entries[question_id]
        return list(self._entries.values())

    def _update(self, home: Home, entry: Entry) -> None:
        """What the order says comes before the timers: an answer that is there counts."""
        if (
            entry.status == "pending"
            and (signature := files.signature(entry.file.path)) != entry.seen
        ):
            self._read(entry, _now(home))
            entry.seen = signature
        lapses = (
            entry.polled + home.settings.lease_seconds
            if entry.post.blocking
            else entry.expires
        )
        if entry.status == "pending" and _now(home) >= (
            due := min(entry.expires, lapses)
        ):
            entry.end(
                "expired", "timeout" if due == entry.expires else "not-polled", due
            )

    def _read(self, entry: Entry, now: float) -> None:
        try:
            order = entry.file.read()
        except BadInput:  # Half saved, or away during a checkout.
            return
        question = order.find(entry.post.number)
        if question and question.answer:
            entry.answer = _from_file(entry.post, question, order.language)
            entry.end("answered", None, now)
        elif question and question.state == State.WITHDRAWN:
            entry.end("cancelled", "worker", now)
        elif order.finished:
            entry.end("cancelled", "worker-exited", now)


def _from_file(post: Posted, question: Question, language: str) -> Json:
    """An answer that came through another door, as a Tower would have sent it."""
    answer = question.answer
    assert answer
    signed = (
        word("(", language) + word(answer.by, language) + word(")", language)
        if answer.by
        else ""
    )
    text = (
        " ".join([*(f"[{letter}]" for letter in answer.choices), answer.text]).strip()
        + signed
    )
    choice = texts.choice_of(post, question.asked, answer.choices)
    return ({"choice": choice} if choice else {}) | {"text": text}
