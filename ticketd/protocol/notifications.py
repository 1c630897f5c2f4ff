"""Who is told what, and when: the table, and `due`, which applies it.

A row looks at an order's state, not at the event that led to it. So a missed event, a
crash and a hand edit need no code of their own: whoever looks next finds what is due.

To add a kind of notice, write a function that lists its subjects, and add a row to
`TABLE`. `spec/notifications.md` prints the table, and `ops/notify.py` does the sending.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ticketd.protocol import (
    chain,
    identity,
    messages,
    names,
    supervision,
    tower_calls,
    transitions,
    vocabulary,
)
from ticketd.protocol.model import SUCCEEDED, Order, Question, Resumption, Status

REVISIONS_IN_A_ROW = 3
_LOOK_AGAIN_SECONDS = 30
FOR_AN_IDLE_WORKER = ("renewed", "news", "resumed")


class Audience(StrEnum):
    TOWER = "tower"
    USER = "user"
    WORKER = "worker"


@dataclass(frozen=True)
class Facts:
    """All that the table needs to know besides the order. Times are in seconds."""

    now: float
    sent_at: Callable[[str], float | None]  # The sent log: when a key was logged.
    patience: float  # How long a question may be left alone before the user hears.
    no_tower: bool = False
    # Whether a running `work --tower` has the order with this ID.
    unattended_tower: Callable[[str], bool] = lambda _: False
    tower_gone: bool = False  # The one that `run --tower` started has ended.
    # What names the order's last run, if that has ended and nobody goes on with it.
    unnoticed_exit: Callable[[Order], str | None] = lambda _: None

    def sent(self, key: str) -> bool:
        return self.sent_at(key) is not None


@dataclass(frozen=True)
class Subject:
    """One thing to tell. Once its key is in the sent log, it is not told again."""

    key: str
    question: Question | None = None
    not_before: float = 0


Finder = Callable[[Order, Facts], Iterable[Subject]]


@dataclass(frozen=True)
class Row:
    audience: Audience
    kind: str
    when: str
    # None for an incident, which the order does not show. Whoever sees one reports it.
    find: Finder | None
    # For the Tower, the name of its fixed line in `vocabulary`.
    phrase: str
    in_status: str = ""  # What `status` says for as long as an incident lasts.


@dataclass(frozen=True)
class Notice:
    row: Row
    order: Order
    subjects: tuple[Subject, ...]
    counts: str = ""  # For a digest. Like the phrases, it has no text of an order's.
    quotes: tuple[str, ...] = ()  # Such text. It is sent only if the user allows that.

    @property
    def keys(self) -> list[str]:
        return [subject.key for subject in self.subjects]

    @property
    def questions(self) -> list[Question]:
        return [each.question for each in self.subjects if each.question]

    @property
    def text(self) -> str:
        order, phrase = self.order, self.row.phrase
        if self.row.audience == Audience.TOWER:
            order_id = names.parse_id(order.id)
            return vocabulary.notification(order_id, phrase, order.language)
        refs = names.refs([question.number for question in self.questions])
        return phrase.format(order=order.id, refs=refs, counts=self.counts)


# Keys


def question_key(what: str, order: Order, question: Question) -> str:
    return f"{what} {order.id} {identity.question_key(question.asked)}"


def woken_key(order: Order, question: Question) -> str:
    """A question that gets its marker is news again: its answer must go in the file."""
    if question.file_channel:
        return question_key("woken-file", order, question)
    return question_key("woken", order, question)


def status_key(what: str, order: Order) -> str:
    """The same for as long as the status stays, and new when it is set again."""
    changes = [event for event in order.events if event.kind == "status"]
    latest = f"{changes[-1].number} {changes[-1].at}" if changes else ""
    return f"{what} {order.id} {order.status} {order.renew_count} {latest}"


def news_keys(order: Order) -> list[str]:
    """One for each answer and message that a worker could go on with, and lacks."""
    if order.finished or order.status in (Status.BLOCKED, Status.PAUSED):
        return []
    # A chain's answers are of use only when it has stopped asking.
    asking = [
        each for each in chain.progress(order) if each.state == chain.Stage.ASKING
    ]
    steps = {step.number for each in asking for step in each.steps}
    keys = [f"news {order.id} {each.ref}" for each in messages.undelivered(order)]
    for question in order.questions:
        if question.answer and question.undelivered and question.number not in steps:
            what = f"news {order.renew_count} {question.answer.revision}"
            keys.append(question_key(what, order, question))
    return keys


def progress_key(order: Order) -> str:
    """New each time that the worker asks, or is sent a message, or is started."""
    return (
        f"{status_key('progress', order)} {len(order.questions)} {len(order.messages)}"
    )


def tower_knows(order: Order, question: Question, facts: Facts) -> bool:
    """Whether the Tower has been woken for the question, on either channel."""
    return any(
        facts.sent(question_key(what, order, question))
        for what in ("woken", "woken-file")
    )


# What the rows look for


def _open_questions(order: Order) -> list[Question]:
    """A BLOCKED order's questions are told of with the order."""
    if order.finished or order.status == Status.BLOCKED:
        return []
    return order.unsettled


def _follows_an_answer(order: Order, question: Question) -> bool:
    """Whether it is a chain's step that an answer, not a split or a resume, led to."""
    if not question.asked.step:
        return False
    chain = question.asked.step.partition(".")[0]
    earlier = {
        each.number: each
        for each in order.questions
        if each.number < question.number
        and (each.asked.step or "").startswith(f"{chain}.")
    }
    resumed_after = [
        record.number
        for record in order.records
        if isinstance(record, Resumption) and record.number in earlier
    ]
    start = max(resumed_after, default=0)
    return any(each.answer for each in earlier.values() if each.number > start)


def _is_in_hand(order: Order, question: Question, facts: Facts) -> bool:
    if not order.supervised or question not in tower_calls.waiting(order):
        return False
    return facts.unattended_tower(order.id)


def _about(key: str, order: Order, question: Question, facts: Facts) -> Subject:
    """Nobody is told of a question for as long as the unattended Tower has it.

    Whoever answered a chain's last step already sees the next, so that one waits too.
    """
    if _is_in_hand(order, question, facts):
        return Subject(key, question, facts.now + _LOOK_AGAIN_SECONDS)
    asked_at = question.asked.asked_at
    if asked_at and _follows_an_answer(order, question):
        return Subject(key, question, asked_at.timestamp() + facts.patience)
    return Subject(key, question)


def _unannounced(order: Order, facts: Facts) -> Iterable[Subject]:
    for question in _open_questions(order):
        yield _about(woken_key(order, question), order, question, facts)


def _stuck(order: Order, facts: Facts) -> Iterable[Subject]:
    if order.status != Status.BLOCKED:
        return
    if transitions.holding_up(order):
        stage = "held up"
    elif order.unsettled:
        stage = "renewable"
    else:
        stage = "settled"
    yield Subject(status_key(stage, order))
    for question in order.unsettled:
        yield _about(woken_key(order, question), order, question, facts)


def _has_status(*statuses: Status) -> Finder:
    def find(order: Order, _: Facts) -> Iterable[Subject]:
        if order.status in statuses:
            yield Subject(status_key("finished", order))

    return find


def _done(order: Order, facts: Facts) -> Iterable[Subject]:
    if not supervision.awaits_check(order):
        yield from _has_status(*SUCCEEDED)(order, facts)


def _renewed(order: Order, _: Facts) -> Iterable[Subject]:
    if order.status == Status.PENDING and order.renew_count in order.renews:
        yield Subject(status_key("ready", order))


def _for_the_user(order: Order, question: Question, facts: Facts) -> Subject:
    """Two rows share this key: the user hears once that a question is theirs."""
    return _about(question_key("user", order, question), order, question, facts)


def _users_own(order: Order, facts: Facts) -> Iterable[Subject]:
    if order.finished:
        return
    for question in order.unsettled:
        # A BLOCKED order's notice covers its questions, but for an escalation.
        if question.user_only and (
            order.status != Status.BLOCKED or question.escalation
        ):
            yield _for_the_user(order, question, facts)


def _unheard(order: Order, facts: Facts) -> Iterable[Subject]:
    for question in _open_questions(order):
        unheard = facts.no_tower and not tower_knows(order, question, facts)
        if unheard or facts.tower_gone:
            yield _for_the_user(order, question, facts)


def _exited(order: Order, facts: Facts) -> Iterable[Subject]:
    """`run` reports the exit that it sees under the same key, so it is told once."""
    if order.status == Status.IN_PROGRESS and (run := facts.unnoticed_exit(order)):
        yield Subject(_incident_key(Audience.USER, "worker-exited", order, run))


def _left_alone(order: Order, facts: Facts) -> Iterable[Subject]:
    for question in _open_questions(order):
        woken_at = facts.sent_at(woken_key(order, question))
        if woken_at is None or question.user_only:
            continue
        if _is_in_hand(order, question, facts):
            continue
        if not facts.sent(question_key("user", order, question)):
            key = question_key("silent", order, question)
            yield Subject(key, question, woken_at + facts.patience)


def _blocked(order: Order, facts: Facts) -> Iterable[Subject]:
    key = status_key("blocked", order)
    if order.status == Status.BLOCKED:
        yield Subject(key)
        # They share the order's key, and are there to be quoted.
        yield from (Subject(key, question) for question in order.unsettled)


def _revised(order: Order, facts: Facts) -> Iterable[Subject]:
    """A user who keeps changing their mind must not keep the worker from its work.

    So each revision takes a turn, and a new answer gives new turns.
    """
    answered = sum(each.answer is not None for each in order.questions)
    turns = [f"revision {order.id} {answered} {n}" for n in range(REVISIONS_IN_A_ROW)]
    free_turns = [turn for turn in turns if not facts.sent(turn)]
    for question in order.questions:
        if order.finished or not (question.revised and question.answer):
            continue
        key = question_key(f"revised {question.answer.revision}", order, question)
        if free_turns and not facts.sent(key):
            yield Subject(key, question)
            yield Subject(free_turns.pop(0))


def _news(order: Order, _: Facts) -> Iterable[Subject]:
    if order.status == Status.IN_PROGRESS:
        yield from map(Subject, news_keys(order))


def _sent_back(order: Order, _: Facts) -> Iterable[Subject]:
    if order.status == Status.PENDING and order.renew_count in order.renews:
        yield Subject(status_key("sent-back", order))


def _resumed(order: Order, _: Facts) -> Iterable[Subject]:
    for record in order.records:
        if isinstance(record, Resumption) and order.status == Status.IN_PROGRESS:
            yield Subject(f"resumed {order.id} {record.number} {record.at}")


_FETCH = "Call ticketd's wait tool with seconds 0, or run: ticketd wait {order} --for 0"
_TOWER, _USER, _WORKER = Audience

TABLE = (
    Row(_TOWER, "question", "A question is open", _unannounced, "question"),
    Row(
        _TOWER,
        "blocked",
        "The order is BLOCKED, and again when it can be renewed",
        _stuck,
        "help",
    ),
    Row(_TOWER, "failed", "The order is FAILED", _has_status(Status.FAILED), "help"),
    Row(
        _TOWER, "done", "The order is DONE or FIXED, and awaits no check", _done, "done"
    ),
    Row(
        _TOWER,
        "partial",
        "The order is PARTIAL",
        _has_status(Status.PARTIAL),
        "partial",
    ),
    # Control Tower pauses at a line that it does not know, so there is no fifth one.
    Row(_TOWER, "ready", "The order is renewed, and not started", _renewed, "help"),
    Row(_TOWER, "worker-exited", "The worker exits in mid-order", None, "help"),
    Row(
        _TOWER,
        "worker-stopped",
        "The worker ends its turn twice, unfinished and with nothing open",
        None,
        "help",
    ),
    Row(
        _USER,
        "escalated",
        "A question is the user's to decide",
        _users_own,
        "{order} {refs} needs your decision.",
    ),
    Row(
        _USER,
        "no-tower",
        "A question is open, and no Tower is there to wake",
        _unheard,
        "{order} {refs} is waiting, and no Tower is listening.",
    ),
    Row(
        _USER,
        "silent",
        "The Tower was woken, and has left the question alone",
        _left_alone,
        "The Tower has not answered {order} {refs}.",
    ),
    Row(_USER, "blocked", "The order is BLOCKED", _blocked, "{order} is BLOCKED."),
    Row(
        _USER,
        "wake-failed",
        "A wake-up fails for the third time",
        None,
        "The Tower cannot be woken for {order}.",
    ),
    Row(
        _USER,
        "left-head",
        "An open question leaves HEAD",
        None,
        "{order} {refs} is no longer in HEAD: a reset or a branch switch took it away.",
    ),
    Row(
        _USER,
        "writes-refused",
        "Git stays busy while an order waits",
        None,
        "{order} cannot be written: git has been busy for a minute.",
    ),
    Row(
        _USER,
        "permission",
        "The worker's host opens a dialog",
        None,
        "The worker of {order} is waiting at a permission dialog.",
        in_status="its worker is waiting at a permission dialog",
    ),
    Row(
        _USER,
        "worker-exited",
        "The worker has gone in mid-order, and no supervisor has the order",
        _exited,
        "The worker of {order} has exited with the order unfinished.",
        in_status="its worker exited with the order unfinished",
    ),
    Row(
        _USER,
        "worker-stopped",
        "The worker ends its turn twice, unfinished and with nothing open",
        None,
        "The worker of {order} has stopped without asking or finishing.",
        in_status="its worker has stopped without asking or finishing",
    ),
    Row(
        _USER,
        "nudge",
        "An idle worker has news, and cannot be woken",
        None,
        "The worker of {order} needs a nudge: tell it to go on.",
        in_status="its worker has news, and needs a nudge: tell it to go on",
    ),
    Row(
        _USER,
        "queue-paused",
        "Three orders fail alike under the supervisor",
        None,
        "ticketd work starts no more orders: {order} and two others have failed alike.",
    ),
    Row(
        _USER,
        "usage-limit",
        "The host of the supervisor meets a usage limit",
        None,
        "ticketd work is paused: {order} has met a usage limit.",
    ),
    Row(
        _USER,
        "work-stopped",
        "The host of the supervisor cannot sign in or start",
        None,
        "ticketd work has stopped: the agent of {order} cannot sign in or start.",
    ),
    Row(
        _USER,
        "work-stuck",
        "A step of the supervisor fails four times in a row",
        None,
        "ticketd work cannot go on with {order}. Its output says why.",
    ),
    Row(
        _USER,
        "digest",
        "The supervisor ends",
        None,
        "ticketd work has ended: {counts}. Run: ticketd digest",
    ),
    Row(
        _WORKER,
        "renewed",
        "The worker is idle, and its order is renewed or reopened",
        _sent_back,
        "{order} is yours again. Call ticketd's start tool, then its brief tool.",
    ),
    Row(
        _WORKER,
        "news",
        "The worker is idle, and an answer or a message has no receipt",
        _news,
        "{order} has news. " + _FETCH,
    ),
    Row(
        _WORKER,
        "resumed",
        "The worker is idle, and a held chain goes on",
        _resumed,
        "{order} has a chain that goes on. " + _FETCH,
    ),
    Row(
        _WORKER,
        "revision",
        "An answer has changed since the worker received it",
        _revised,
        "{order} {refs} revised. Run: ticketd wait {order} --for 0",
    ),
)


# Applying the table


def due(order: Order, facts: Facts, *audiences: Audience) -> list[Notice]:
    """What is to be sent now: to these audiences, else to all."""
    notices = []
    taken: set[str] = set()
    for row, unsent in _unsent(order, facts, audiences):
        ripe = tuple(
            each
            for each in unsent
            if each.not_before <= facts.now and each.key not in taken
        )
        if ripe:
            notices.append(Notice(row, order, ripe))
            taken.update(each.key for each in ripe)
    return notices


def later(order: Order, facts: Facts) -> list[float]:
    """The times at which more becomes due, if nothing changes."""
    return [
        subject.not_before
        for _, unsent in _unsent(order, facts, ())
        for subject in unsent
        if subject.not_before > facts.now
    ]


def _unsent(
    order: Order, facts: Facts, audiences: Sequence[Audience]
) -> Iterable[tuple[Row, list[Subject]]]:
    for row in TABLE:
        if row.find and row.audience in (audiences or Audience):
            subjects = row.find(order, facts)
            yield row, [each for each in subjects if not facts.sent(each.key)]


def incident(
    kind: str, order: Order, occasion: str, questions: Sequence[Question] = ()
) -> list[Notice]:
    """The notices for something that no order shows. Each `occasion` is told once."""
    notices = []
    for row in TABLE:
        if row.kind == kind:
            key = _incident_key(row.audience, kind, order, occasion)
            subjects = [Subject(key), *(Subject(key, each) for each in questions)]
            notices.append(Notice(row, order, tuple(subjects)))
    return notices


def _incident_key(audience: Audience, kind: str, order: Order, occasion: str) -> str:
    return f"{audience} {kind} {order.id} {occasion}"


def passed_on(order: Order, line: str, keys: Iterable[str]) -> Notice:
    """A line for the Tower that somebody else has chosen: a client, or BAT's helper."""
    row = Row(_TOWER, line, "Somebody asks for it", None, line)
    return Notice(row, order, tuple(map(Subject, keys)))


def lines() -> list[str]:
    """The names of the Tower's fixed lines."""
    return list(dict.fromkeys(row.phrase for row in TABLE if row.audience == _TOWER))


def in_status() -> dict[str, str]:
    return {row.kind: row.in_status for row in TABLE if row.in_status}
