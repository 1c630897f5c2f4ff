"""One order across one commit, and which of its committed records the commit loses."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ticketd.lint.line_rules import look_alike
from ticketd.lint.question_rules import by_number
from ticketd.lint.subject import Subject
from ticketd.protocol.model import (
    Answered,
    Asked,
    Escalation,
    Order,
    Receipt,
    Record,
    Source,
    Withdrawal,
)

# Whether some version of the order that has this question number passes the test.
Search = Callable[[int, Callable[[Order], bool]], bool]


@dataclass(frozen=True)
class Change:
    """`parents` has the order in each parent of the commit. None stands for no file, there and in `after`."""

    after: Subject | None
    parents: Sequence[Subject | None]
    archived: bool = False
    base: Subject | None = None  # In a merge's common ancestor.
    vets_other_side: bool = (
        False  # What a merge takes from its other parents counts as its own doing.
    )
    message: str = ""
    stale: bool = (
        False  # It is an older version than HEAD's, and the working file is not.
    )
    earlier: Search = lambda number, test: False  # The commit's ancestors.
    elsewhere: Search = lambda number, test: (
        False
    )  # Any commit that does not descend from it.
    shared: Search = lambda number, test: (
        False
    )  # The orders' own branch, if the order has moved there.

    @property
    def merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def given(self) -> Sequence[Subject | None]:
        """The parents whose content is not this commit's doing."""
        return self.parents[:1] if self.vets_other_side else self.parents

    @cached_property
    def records(self) -> dict[int, list[Record]]:
        return (
            by_number(self.after.order) if self.after and self.after.has_records else {}
        )

    @cached_property
    def lost(self) -> list[Record]:
        """The parents' records that do not stand unchanged any more."""
        sides = [_Index(parent) for parent in self.parents]
        base, after = _Index(self.base), _Index(self.after)
        found: dict[Record, None] = {}
        for position, parent in enumerate(self.parents):
            for record in _binding(parent):
                # The side that dropped it since the fork has had the blame already.
                excused = record in base and not all(record in side for side in sides)
                if record not in after and not (
                    excused and (position or not self.vets_other_side)
                ):
                    found[record] = None
        return list(found)

    @cached_property
    def added(self) -> list[Record]:
        sides = [_Index(parent) for parent in self.given]
        return [
            record
            for record in _binding(self.after)
            if not any(record in side for side in sides)
        ]


class _Index:
    """An order's records, by the part of each that may never change."""

    def __init__(self, subject: Subject | None) -> None:
        self.records: dict[object, list[Record]] = defaultdict(list)
        for record in subject.order.records if subject and subject.has_records else ():
            self.records[_core(record)].append(record)
            if isinstance(record, Answered):  # A line may take a receipt's place.
                self.records[Receipt, record.number].append(record)

    def __contains__(self, record: Record) -> bool:
        return any(
            says_the_same(record, other)
            for other in self.records.get(_core(record), ())
        )


def _binding(subject: Subject | None) -> Iterator[Record]:
    """The records that are for good. A receipt is one only where it is all that tells of the answer."""
    if subject and subject.has_records:
        order = subject.order
        asked = {question.number for question in order.questions}
        logged = {
            each.number
            for each in order.questions
            if each.answer and each.answer.source == Source.LOG
        }
        for record in order.records:
            kept = (
                isinstance(record, Asked | Answered | Escalation | Withdrawal)
                and record.number in asked
            )
            if kept or (isinstance(record, Receipt) and record.number in logged):
                yield record


def _core(record: Record) -> object:
    def words(text: str | None) -> str:
        return " ".join((text or "").split())

    if isinstance(record, Asked):
        options = tuple(
            (each.letter, words(each.label), words(each.description))
            for each in record.options
        )
        return (
            record.number,
            words(record.text),
            options,
            record.multi,
            record.step,
            record.about,
        )
    if isinstance(record, Answered):
        return (
            record.number,
            record.answer.revision,
            record.answer.choices,
            words(record.answer.text),
        )
    return type(record), record.number


def says_the_same(old: Record, new: Record) -> bool:
    """Layout and times may change, and what was left unsaid may be added."""
    if isinstance(old, Receipt) and isinstance(new, Answered | Receipt):
        return old.answer.choices in ((), new.answer.choices)
    if _core(old) != _core(new):
        return False
    if isinstance(old, Asked) and isinstance(new, Asked):
        return _fields_kept(old, new)
    return not (
        isinstance(old, Answered) and isinstance(new, Answered)
    ) or old.answer.by in (None, new.answer.by)


def _fields_kept(old: Asked, new: Asked) -> bool:
    def kept(before: str | None, after: str | None) -> bool:
        # A near miss of an answer is read as part of a field, and mending it takes it out of there.
        lines = (
            line for line in (before or "").split("\n") if not look_alike().match(line)
        )
        words = iter((after or "").split())
        return all(word in words for line in lines for word in line.split())

    stated = all(
        getattr(old, name) in (None, getattr(new, name))
        for name in ("recommended", "blocking", "kind", "key")
    )
    texts = all(
        kept(getattr(old, name), getattr(new, name))
        for name in ("why", "impact", "detail")
    )
    return stated and texts
