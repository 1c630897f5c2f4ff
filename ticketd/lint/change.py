"""One order across one commit, and which of its committed records the commit loses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ticketd.lint.line_rules import look_alike
from ticketd.lint.question_rules import by_number
from ticketd.lint.subject import Subject
from ticketd.protocol.model import Answered, Asked, Escalation, Order, Receipt, Record, Source, Withdrawal

# Whether some version of the order that has this question number passes the test.
Search = Callable[[int, Callable[[Order], bool]], bool]


@dataclass(frozen=True)
class Change:
    """`parents` has the order in each parent of the commit. None stands for no file, there and in `after`."""

    after: Subject | None
    parents: Sequence[Subject | None]
    archived: bool = False
    base: Subject | None = None  # In a merge's common ancestor.
    vets_other_side: bool = False  # What a merge takes from its other parents counts as its own doing.
    message: str = ""
    stale: bool = False  # It is an older version than HEAD's, and the working file is not.
    earlier: Search = lambda number, test: False  # The commit's ancestors.
    elsewhere: Search = lambda number, test: False  # Any commit that does not descend from it.
    shared: Search = lambda number, test: False  # The orders' own branch, if the order has moved there.

    @property
    def merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def given(self) -> Sequence[Subject | None]:
        """The parents whose content is not this commit's doing."""
        return self.parents[:1] if self.vets_other_side else self.parents

    @cached_property
    def records(self) -> dict[int, list[Record]]:
        return records_of(self.after)

    @cached_property
    def lost(self) -> list[Record]:
        """The parents' records that do not stand unchanged any more."""
        sides = [records_of(parent) for parent in self.parents]
        base = records_of(self.base)
        found: dict[Record, None] = {}
        for position, parent in enumerate(self.parents):
            for record in _binding(parent):
                # The side that dropped it since the fork has had the blame already.
                excused = stands(record, base) and not all(stands(record, side) for side in sides)
                if not stands(record, self.records) and not (excused and (position or not self.vets_other_side)):
                    found[record] = None
        return list(found)

    @cached_property
    def added(self) -> list[Record]:
        sides = [records_of(parent) for parent in self.given]
        return [record for record in _binding(self.after) if not any(stands(record, side) for side in sides)]


def records_of(subject: Subject | None) -> dict[int, list[Record]]:
    return by_number(subject.order) if subject and subject.has_records else {}


def _binding(subject: Subject | None) -> Iterator[Record]:
    """The records that are for good. A receipt is one only where it is all that tells of the answer."""
    if subject and subject.has_records:
        order = subject.order
        asked = {question.number for question in order.questions}
        logged = {each.number for each in order.questions if each.answer and each.answer.source == Source.LOG}
        for record in order.records:
            kept = isinstance(record, Asked | Answered | Escalation | Withdrawal) and record.number in asked
            if kept or (isinstance(record, Receipt) and record.number in logged):
                yield record


def stands(record: Record, records: dict[int, list[Record]]) -> bool:
    return any(says_the_same(record, other) for other in records.get(record.number, ()))


def says_the_same(old: Record, new: Record) -> bool:
    """Layout and times may change, and what was left unsaid may be added."""
    if isinstance(old, Asked) and isinstance(new, Asked):
        return _same_question(old, new)
    if isinstance(old, Answered) and isinstance(new, Answered):
        one, other = old.answer, new.answer
        same = (one.revision, one.choices, one.text.split()) == (other.revision, other.choices, other.text.split())
        return same and one.by in (None, other.by)
    if isinstance(old, Receipt) and isinstance(new, Answered | Receipt):
        return old.answer.choices in ((), new.answer.choices)
    return type(old) is type(new)


def _same_question(old: Asked, new: Asked) -> bool:
    def fixed(asked: Asked) -> object:
        options = [(each.letter, each.label.split(), (each.description or "").split()) for each in asked.options]
        return asked.text.split(), options, asked.multi, asked.step, asked.about

    def kept(before: str | None, after: str | None) -> bool:
        # A near miss of an answer is read as part of a field, and mending it takes it out of there.
        lines = (line for line in (before or "").split("\n") if not look_alike().match(line))
        words = iter((after or "").split())
        return all(word in words for line in lines for word in line.split())

    stated = all(
        getattr(old, name) in (None, getattr(new, name)) for name in ("recommended", "blocking", "kind", "key")
    )
    texts = all(kept(getattr(old, name), getattr(new, name)) for name in ("why", "impact", "detail"))
    return fixed(old) == fixed(new) and stated and texts
