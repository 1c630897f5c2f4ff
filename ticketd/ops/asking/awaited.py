"""The questions that a wait is for, and the checks that they are still the same ones.

After a reset or on another branch, a number may belong to another question, which has
an answer of its own.
"""

import time
from collections.abc import Sequence

from ticketd.errors import Refused
from ticketd.ops import handover
from ticketd.ops.asking.result import covered
from ticketd.protocol import identity, names
from ticketd.protocol.model import Order, Question
from ticketd.store.orders import OrderFile


class Awaited:
    def __init__(self, order: Order, numbers: Sequence[int]) -> None:
        """No `numbers` means all of the order's questions, and later ones too."""
        for number in numbers:
            order.question(number)
        self.numbers = numbers
        self.committed: set[int] | None = None  # None until HEAD has been looked at.
        self._head_checked = float("-inf")

    def open_in(self, order: Order) -> list[Question]:
        return [each for each in covered(order, self.numbers) if not each.settled]

    def news(self, file: OrderFile, order: Order) -> handover.Handover:
        numbers = [each.number for each in covered(order, self.numbers)]
        return handover.of(file, order, numbers)

    def require_same(self, old: Order, new: Order | None, place: str) -> None:
        there = set()
        if new:
            there = {identity.question_key(each.asked) for each in new.questions}
        gone = [
            question.number
            for question in self.open_in(old)
            if identity.question_key(question.asked) not in there
        ]
        _refuse_gone(old, gone, place)

    def check_head(self, file: OrderFile, order: Order, every: float) -> None:
        """Looks at HEAD `every` so many seconds: a soft reset changes no file."""
        waiting = {question.number for question in self.open_in(order)}
        if not waiting or time.monotonic() < self._head_checked + every:
            return
        in_head = file.committed()
        present = set()
        if in_head:
            present = {each.number for each in in_head.questions}
        gone = waiting.intersection(self.committed or ()) - present
        _refuse_gone(order, sorted(gone), "HEAD")
        self.committed = present
        self._head_checked = time.monotonic()

    def note_commit(self, order: Order) -> None:
        self.committed = {question.number for question in order.questions}

    def uncommitted_in(self, order: Order) -> list[int]:
        if self.committed is None:
            return []
        waiting = [question.number for question in self.open_in(order)]
        return [number for number in waiting if number not in self.committed]


def _refuse_gone(order: Order, gone: list[int], place: str) -> None:
    if gone:
        raise Refused(
            "not-committed",
            f"{order.id} {names.refs(gone)} has left {place},"
            " as after a reset or a branch switch.",
            f"Restore it (see git reflog), or run: ticketd repair {order.id}",
        )
