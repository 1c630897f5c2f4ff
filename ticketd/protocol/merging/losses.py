"""Which records of an earlier version a later one has deleted or reworded."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from ticketd.protocol import identity
from ticketd.protocol.merging.version import Passage, Version
from ticketd.protocol.model import (
    Answered,
    Asked,
    Assumption,
    Chain,
    Delivery,
    Escalation,
    Event,
    Extension,
    Marker,
    Message,
    Note,
    Order,
    Receipt,
    Record,
    Renewal,
    Report,
    Resumption,
    Source,
    Withdrawal,
)

ACCEPT = "accept"  # The kind of event which says that what is gone was meant to go.

_NAMES: dict[type[Record], str] = {
    Asked: "Q-{}",
    Answered: "the answer to Q-{}",
    Escalation: "the escalation of Q-{}",
    Assumption: "the assumption for Q-{}",
    Withdrawal: "the withdrawal of Q-{}",
    Receipt: "the receipt for Q-{}",
    Marker: "Q-{}",
    Extension: "the new deadline of Q-{}",
    Note: "the note under Q-{}",
    Delivery: "the receipt for a message",
    Chain: "chain D{}",
    Message: "message M-{}",
    Renewal: "Renew #{}",
    Report: "the report",
    Event: "event #{}",
}


class Loss(Struct, frozen=True):
    passage: Passage  # In the earlier version.
    successor: Passage | None  # What has taken its place in the later one.

    @property
    def record(self) -> Record:
        return self.passage.record

    @property
    def reworded(self) -> bool:
        """An older report in a newer one's place is stale, not reworded."""
        if self.successor is None:
            return False
        return self.successor.record.number == self.record.number


class Comparison(Struct, frozen=True):
    losses: list[Loss]
    partners: dict[int, Passage]  # By a kept record's line: where it stands now.
    added: list[Passage]


def compare(earlier: Version, later: Version) -> Comparison:
    waiting: dict[object, list[Passage]] = defaultdict(list)
    for passage in later.passages:
        waiting[_kin(passage.record)].append(passage)
    partners = {}
    missing = []
    for passage in earlier.passages:
        partner = _take_partner(passage.record, waiting[_kin(passage.record)])
        if partner:
            partners[passage.blocks[0].start] = partner
        elif not _is_superseded(passage.record, later.order):
            missing.append(passage)
    added = [passage for group in waiting.values() for passage in group]
    places = {place(passage.record): passage for passage in added}
    losses = []
    for each in missing:
        successor = places.pop(place(each.record), None)
        losses.append(Loss(each, successor))
    return Comparison(losses, partners, added)


def place(record: Record) -> tuple[object, ...]:
    """Of two records with one place, the later is meant to replace the earlier."""
    match record:
        case Answered():
            return Answered, record.number, record.answer.revision, record.renew
        case Receipt():
            return Receipt, record.number, record.answer.revision
        case Resumption():
            return Resumption, record.number, record.revision
        case Report():
            return (Report,)
    return type(record), record.number


def is_binding(record: Record, order: Order) -> bool:
    """Whether a commit that drops this record of `order` is at fault.

    Dropping any other costs at most a repeated delivery or a line of history.
    """
    question = order.find(record.number)
    match record:
        case Asked() | Chain() | Message() | Renewal():
            return True
        case Answered() | Escalation() | Assumption() | Withdrawal():
            return question is not None
        case Receipt() if question and question.answer:
            return question.answer.source == Source.LOG
    return False


def is_missed(loss: Loss, order: Order) -> bool:
    """Whether `repair` brings this back: what is binding, and the order's history."""
    is_history = isinstance(loss.record, Event | Report | Delivery)
    return is_binding(loss.record, order) or (is_history and not loss.reworded)


def accepts(later: Order, earlier: Order) -> bool:
    """Whether `later` is the first to say that what it lacks was meant to go."""
    known = set(earlier.events)
    return any(each.kind == ACCEPT and each not in known for each in later.events)


def name(record: Record) -> str:
    if isinstance(record, Answered) and record.answer.revision > 1:
        return f"revision #{record.answer.revision} of Q-{record.number}"
    if isinstance(record, Event) and record.kind == "status":
        return f"the change of status to {record.value}"
    return _NAMES.get(type(record), "a line of the log").format(record.number)


def names(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(map(name, records)))


def listed(records: Sequence[Record]) -> str:
    """Names a few of the records, without a word of their text."""
    few = names(records)
    if len(few) > 5:
        few[4:] = [f"{len(few) - 4} more records"]
    if len(few) == 1:
        return few[0]
    return f"{', '.join(few[:-1])} and {few[-1]}"


def _kin(record: Record) -> tuple[type, int]:
    return type(record), record.number


def _take_partner(record: Record, candidates: list[Passage]) -> Passage | None:
    for position, candidate in enumerate(candidates):
        if identity.stands_for(record, candidate.record):
            return candidates.pop(position)
    return None


def _is_superseded(record: Record, later: Order) -> bool:
    if not isinstance(record, Report) or later.report is None:
        return False
    return later.report.number > record.number
