"""What the rows of `notifications.TABLE` look for in an order, and their keys.

A row's function lists all the subjects that an order's state gives it. Two with the
same key are told only once: `notifications.due` leaves out those that were sent.
"""

from collections.abc import Callable, Iterable
from enum import StrEnum

from msgspec import Struct

from ticketd.protocol import chain, identity, messages
from ticketd.protocol.model import SUCCEEDED, Order, Question, Resumption, Status
from ticketd.protocol.moves import transitions
from ticketd.protocol.runs import supervision, tower_calls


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


def incident_key(audience: str, kind: str, order: Order, occasion: str) -> str:
    return f"{audience} {kind} {order.id} {occasion}"


REVISIONS_IN_A_ROW = 3
_LOOK_AGAIN_SECONDS = 30


class Audience(StrEnum):
    TOWER = "tower"
    USER = "user"
    WORKER = "worker"


class Facts(Struct, frozen=True):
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


class Subject(Struct, frozen=True):
    """One thing to tell. Once its key is in the sent log, it is not told again."""

    key: str
    question: Question | None = None
    not_before: float = 0


Finder = Callable[[Order, Facts], Iterable[Subject]]


def tower_knows(order: Order, question: Question, facts: Facts) -> bool:
    """Whether the Tower has been woken for the question, on either channel."""
    return any(
        facts.sent(question_key(what, order, question))
        for what in ("woken", "woken-file")
    )


def _open_questions(order: Order) -> list[Question]:
    """A BLOCKED order's questions are told of with the order."""
    if order.finished or order.status == Status.BLOCKED:
        return []
    return order.awaited


def _follows_an_answer(order: Order, question: Question) -> bool:
    """Whether it is a chain's step that an answer, not a split or a resume, led to."""
    if not question.asked.step:
        return False
    ref = chain.ref_of(question)
    earlier = {
        each.number: each
        for each in order.questions
        if each.number < question.number and chain.ref_of(each) == ref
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


def unannounced(order: Order, facts: Facts) -> Iterable[Subject]:
    for question in _open_questions(order):
        yield _about(woken_key(order, question), order, question, facts)


def stuck(order: Order, facts: Facts) -> Iterable[Subject]:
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


def has_status(*statuses: Status) -> Finder:
    def find(order: Order, _: Facts) -> Iterable[Subject]:
        if order.status in statuses:
            yield Subject(status_key("finished", order))

    return find


def done(order: Order, facts: Facts) -> Iterable[Subject]:
    if not supervision.awaits_check(order):
        yield from has_status(*SUCCEEDED)(order, facts)


def renewed(order: Order, _: Facts) -> Iterable[Subject]:
    if order.is_renewed:
        yield Subject(status_key("ready", order))


def _for_the_user(order: Order, question: Question, facts: Facts) -> Subject:
    """Two rows share this key: the user hears once that a question is theirs."""
    return _about(question_key("user", order, question), order, question, facts)


def users_own(order: Order, facts: Facts) -> Iterable[Subject]:
    for question in order.inbox:
        # A BLOCKED order's notice covers its questions, but for an escalation.
        if question.user_only and (
            order.status != Status.BLOCKED or question.escalation
        ):
            yield _for_the_user(order, question, facts)


def not_heard(order: Order, facts: Facts) -> Iterable[Subject]:
    for question in _open_questions(order):
        unheard = facts.no_tower and not tower_knows(order, question, facts)
        if unheard or facts.tower_gone:
            yield _for_the_user(order, question, facts)


def exited(order: Order, facts: Facts) -> Iterable[Subject]:
    """`run` reports the exit that it sees under the same key, so it is told once."""
    if order.under_way and (run := facts.unnoticed_exit(order)):
        yield Subject(incident_key(Audience.USER, "worker-exited", order, run))


def left_alone(order: Order, facts: Facts) -> Iterable[Subject]:
    for question in _open_questions(order):
        woken_at = facts.sent_at(woken_key(order, question))
        if woken_at is None or question.user_only:
            continue
        if _is_in_hand(order, question, facts):
            continue
        if not facts.sent(question_key("user", order, question)):
            key = question_key("silent", order, question)
            yield Subject(key, question, woken_at + facts.patience)


def blocked(order: Order, facts: Facts) -> Iterable[Subject]:
    key = status_key("blocked", order)
    if order.status == Status.BLOCKED:
        yield Subject(key)
        # They share the order's key, and are there to be quoted.
        yield from (Subject(key, question) for question in order.unsettled)


def revised(order: Order, facts: Facts) -> Iterable[Subject]:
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


def news(order: Order, _: Facts) -> Iterable[Subject]:
    if order.under_way:
        yield from map(Subject, news_keys(order))


def sent_back(order: Order, _: Facts) -> Iterable[Subject]:
    if order.is_renewed:
        yield Subject(status_key("sent-back", order))


def resumed(order: Order, _: Facts) -> Iterable[Subject]:
    for record in order.records:
        if isinstance(record, Resumption) and order.under_way:
            yield Subject(f"resumed {order.id} {record.number} {record.at}")
