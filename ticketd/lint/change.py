"""One order across one commit, and which of its committed records the commit loses."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from ticketd.lint.question_rules import by_number
from ticketd.lint.subject import LintSubject
from ticketd.protocol import identity
from ticketd.protocol.merging import losses
from ticketd.protocol.model import Answered, Chain, Order, Receipt, Record

# Whether some version of the order that has this question number passes the test.
Search = Callable[[int, Callable[[Order], bool]], bool]


def _nowhere(number: int, test: Callable[[Order], bool]) -> bool:
    return False


class LintChange(Struct, frozen=True, dict=True):
    """`parents` has the order in each parent of the commit. None stands for no file."""

    after: LintSubject | None
    parents: Sequence[LintSubject | None]
    archived: bool = False
    base: LintSubject | None = None  # In a merge's common ancestor.
    # What a merge takes from its other parents counts as its own doing.
    vets_other_side: bool = False
    message: str = ""
    stale: bool = False  # It is older than HEAD's version, and the working file is not.
    earlier: Search = _nowhere  # The commit's ancestors.
    elsewhere: Search = _nowhere  # Any commit that does not descend from it.
    shared: Search = _nowhere  # The orders' own branch, if the order has moved there.

    @property
    def merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def given(self) -> Sequence[LintSubject | None]:
        """The parents whose content is not this commit's doing."""
        if self.vets_other_side:
            return self.parents[:1]
        return self.parents

    @cached_property
    def records(self) -> dict[int, list[Record]]:
        if self.after and self.after.has_records:
            return by_number(self.after.order)
        return {}

    @cached_property
    def accepts_loss(self) -> bool:
        """Whether it records, as `repair --accept` does, that a loss was meant."""
        if not self.after or not self.after.has_records:
            return False
        after = self.after.order
        return any(losses.accepts(after, each.order) for each in self.parents if each)

    @cached_property
    def lost(self) -> list[Record]:
        """The parents' records that do not stand unchanged any more."""
        if self.accepts_loss:
            return []
        sides = [_Index(parent) for parent in self.parents]
        base, after = _Index(self.base), _Index(self.after)
        found: dict[Record, None] = {}
        for position, parent in enumerate(self.parents):
            blamed_anyway = position == 0 and self.vets_other_side
            for record in _binding(parent):
                # The side that dropped it since the fork has had the blame already.
                dropped = record in base and not all(record in side for side in sides)
                if record not in after and (blamed_anyway or not dropped):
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
    """An order's records, for asking whether one of them stands for a given one."""

    def __init__(self, subject: LintSubject | None) -> None:
        self._records: dict[int, list[Record]] = defaultdict(list)
        if subject and subject.has_records:
            for record in subject.order.records:
                self._records[record.number].append(record)

    def __contains__(self, record: Record) -> bool:
        return any(_replaces(record, each) for each in self._records[record.number])


def _replaces(old: Record, new: Record) -> bool:
    if isinstance(old, Receipt) and isinstance(new, Answered):
        return old.answer.choices in ((), new.answer.choices)
    return identity.stands_for(old, new)


def _binding(subject: LintSubject | None) -> Iterator[Record]:
    """The records that are for good. Chains have a rule of their own."""
    if subject is None or not subject.has_records:
        return
    order = subject.order
    for record in order.records:
        if losses.is_binding(record, order) and not isinstance(record, Chain):
            yield record
