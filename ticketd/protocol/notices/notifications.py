"""Who is told what, and when: the table, and `due`, which applies it.

A row looks at an order's state, not at the event that led to it. So a missed event, a
crash and a hand edit need no code of their own: whoever looks next finds what is due.

To add a kind of notice, write a function in `subjects` and add a row to `TABLE`.
`spec/notifications.md` prints the table, and `ops/notify.py` does the sending.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ticketd.protocol import names, vocabulary
from ticketd.protocol.model import Order, Question, Status
from ticketd.protocol.notices import subjects
from ticketd.protocol.notices.subjects import Audience, Facts, Finder, Subject

FOR_AN_IDLE_WORKER = ("renewed", "news", "resumed")


class NoticeRule(Struct, frozen=True):
    audience: Audience
    kind: str
    when: str
    # None for an incident, which the order does not show. Whoever sees one reports it.
    find: Finder | None
    # For the Tower, the name of its fixed line in `vocabulary`.
    phrase: str
    in_status: str = ""  # What `status` says for as long as an incident lasts.


class Notice(Struct, frozen=True):
    row: NoticeRule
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


_FETCH = "Call ticketd's wait tool with seconds 0, or run: ticketd wait {order} --for 0"
_TOWER, _USER, _WORKER = Audience

TABLE = (
    NoticeRule(
        _TOWER, "question", "A question is open", subjects.unannounced, "question"
    ),
    NoticeRule(
        _TOWER,
        "blocked",
        "The order is BLOCKED, and again when it can be renewed",
        subjects.stuck,
        "help",
    ),
    NoticeRule(
        _TOWER,
        "failed",
        "The order is FAILED",
        subjects.has_status(Status.FAILED),
        "help",
    ),
    NoticeRule(
        _TOWER,
        "done",
        "The order is DONE or FIXED, and awaits no check",
        subjects.done,
        "done",
    ),
    NoticeRule(
        _TOWER,
        "partial",
        "The order is PARTIAL",
        subjects.has_status(Status.PARTIAL),
        "partial",
    ),
    # Control Tower pauses at a line that it does not know, so there is no fifth one.
    NoticeRule(
        _TOWER,
        "ready",
        "The order is renewed, and not started",
        subjects.renewed,
        "help",
    ),
    NoticeRule(_TOWER, "worker-exited", "The worker exits in mid-order", None, "help"),
    NoticeRule(
        _TOWER,
        "worker-stopped",
        "The worker ends its turn twice, unfinished and with nothing open",
        None,
        "help",
    ),
    NoticeRule(
        _USER,
        "escalated",
        "A question is the user's to decide",
        subjects.users_own,
        "{order} {refs} needs your decision.",
    ),
    NoticeRule(
        _USER,
        "no-tower",
        "A question is open, and no Tower is there to wake",
        subjects.not_heard,
        "{order} {refs} is waiting, and no Tower is listening.",
    ),
    NoticeRule(
        _USER,
        "silent",
        "The Tower was woken, and has left the question alone",
        subjects.left_alone,
        "The Tower has not answered {order} {refs}.",
    ),
    NoticeRule(
        _USER,
        "blocked",
        "The order is BLOCKED",
        subjects.blocked,
        "{order} is BLOCKED.",
    ),
    NoticeRule(
        _USER,
        "wake-failed",
        "A wake-up fails for the third time",
        None,
        "The Tower cannot be woken for {order}.",
    ),
    NoticeRule(
        _USER,
        "left-head",
        "An open question leaves HEAD",
        None,
        "{order} {refs} is no longer in HEAD: a reset or a branch switch took it away.",
    ),
    NoticeRule(
        _USER,
        "writes-refused",
        "Git stays busy while an order waits",
        None,
        "{order} cannot be written: git has been busy for a minute.",
    ),
    NoticeRule(
        _USER,
        "permission",
        "The worker's host opens a dialog",
        None,
        "The worker of {order} is waiting at a permission dialog.",
        in_status="its worker is waiting at a permission dialog",
    ),
    NoticeRule(
        _USER,
        "worker-exited",
        "The worker has gone in mid-order, and no supervisor has the order",
        subjects.exited,
        "The worker of {order} has exited with the order unfinished.",
        in_status="its worker exited with the order unfinished",
    ),
    NoticeRule(
        _USER,
        "worker-stopped",
        "The worker ends its turn twice, unfinished and with nothing open",
        None,
        "The worker of {order} has stopped without asking or finishing.",
        in_status="its worker has stopped without asking or finishing",
    ),
    NoticeRule(
        _USER,
        "nudge",
        "An idle worker has news, and cannot be woken",
        None,
        "The worker of {order} needs a nudge: tell it to go on.",
        in_status="its worker has news, and needs a nudge: tell it to go on",
    ),
    NoticeRule(
        _USER,
        "queue-paused",
        "Three orders fail alike under the supervisor",
        None,
        "ticketd work starts no more orders: {order} and two others have failed alike.",
    ),
    NoticeRule(
        _USER,
        "usage-limit",
        "The host of the supervisor meets a usage limit",
        None,
        "ticketd work is paused: {order} has met a usage limit.",
    ),
    NoticeRule(
        _USER,
        "outage",
        "A pause for the model's API reaches five minutes",
        None,
        "ticketd work is paused: the model's API fails for {order}. It keeps trying.",
    ),
    NoticeRule(
        _USER,
        "work-stopped",
        "The host of the supervisor cannot sign in or start",
        None,
        "ticketd work has stopped: the agent of {order} cannot sign in or start.",
    ),
    NoticeRule(
        _USER,
        "work-stuck",
        "A step of the supervisor fails four times in a row",
        None,
        "ticketd work cannot go on with {order}. Its output says why.",
    ),
    NoticeRule(
        _USER,
        "clashing",
        "A result clashes, and no fit is coming",
        None,
        "{order} clashes with other work. To try again: ticketd work {order}",
    ),
    NoticeRule(
        _USER,
        "not-stacked",
        "The check fails on the base, or is flaky, so no result can be judged",
        None,
        "{order} cannot be stacked: the check fails on the base, or is flaky.",
    ),
    NoticeRule(
        _USER,
        "digest",
        "The supervisor ends",
        None,
        "ticketd work has ended: {counts}. Run: ticketd digest",
    ),
    NoticeRule(
        _WORKER,
        "renewed",
        "The worker is idle, and its order is renewed or reopened",
        subjects.sent_back,
        "{order} is yours again. Call ticketd's start tool, then its brief tool.",
    ),
    NoticeRule(
        _WORKER,
        "news",
        "The worker is idle, and an answer or a message has no receipt",
        subjects.news,
        "{order} has news. " + _FETCH,
    ),
    NoticeRule(
        _WORKER,
        "resumed",
        "The worker is idle, and a held chain goes on",
        subjects.resumed,
        "{order} has a chain that goes on. " + _FETCH,
    ),
    NoticeRule(
        _WORKER,
        "revision",
        "An answer has changed since the worker received it",
        subjects.revised,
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
) -> Iterable[tuple[NoticeRule, list[Subject]]]:
    for row in TABLE:
        if row.find and row.audience in (audiences or Audience):
            found = row.find(order, facts)
            yield row, [each for each in found if not facts.sent(each.key)]


def incident(
    kind: str, order: Order, occasion: str, questions: Sequence[Question] = ()
) -> list[Notice]:
    """The notices for something that no order shows. Each `occasion` is told once."""
    notices = []
    for row in TABLE:
        if row.kind == kind:
            key = subjects.incident_key(row.audience, kind, order, occasion)
            told = [Subject(key), *(Subject(key, each) for each in questions)]
            notices.append(Notice(row, order, tuple(told)))
    return notices


def passed_on(order: Order, line: str, keys: Iterable[str]) -> Notice:
    """A line for the Tower that somebody else has chosen: a client, or BAT's helper."""
    row = NoticeRule(_TOWER, line, "Somebody asks for it", None, line)
    return Notice(row, order, tuple(map(Subject, keys)))


def lines() -> list[str]:
    """The names of the Tower's fixed lines."""
    return list(dict.fromkeys(row.phrase for row in TABLE if row.audience == _TOWER))


def in_status() -> dict[str, str]:
    return {row.kind: row.in_status for row in TABLE if row.in_status}
