"""An order as a waiter follows it: through edits, moves and rebases, for as long as its questions are there."""

import time
from collections.abc import Sequence

from ticketd.errors import BadInput, Refused
from ticketd.ops import remote
from ticketd.ops.worker.result import covered
from ticketd.protocol import names
from ticketd.protocol.model import Order, Question
from ticketd.store import files, history
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home

_GRACE_SECONDS = (
    1.5  # An editor or git may take a file away, or half write it, for a moment.
)


class Followed:
    def __init__(self, home: Home, file: OrderFile, numbers: Sequence[int]) -> None:
        self.home = home
        self.file = file
        self.numbers = numbers
        self.committed: set[int] | None = (
            None  # The questions in HEAD, once that has been looked at.
        )
        self._settings = files.signature(home.common_dir / "config")
        self._signature = files.signature(file.path)
        self._head_checked = float("-inf")
        self._trouble_since: float | None = None
        self.order = file.read()
        for number in numbers:
            self.order.question(number)

    @property
    def waiting(self) -> list[Question]:
        return [
            question
            for question in covered(self.order, self.numbers)
            if not question.settled
        ]

    def forget(self) -> None:
        """Makes the next `reread` look at the file and at HEAD, whatever their signatures say."""
        self._signature, self._head_checked = None, float("-inf")

    def adopt(self, order: Order) -> None:
        """Takes the order as this process has just committed it."""
        self.require_same(order, "the file")
        self.order, self.committed = (
            order,
            {question.number for question in order.questions},
        )

    def reread(self, head_seconds: float | None) -> bool:
        """False while the order is not there to be read. If that lasts, it raises and says why.

        HEAD is looked at every `head_seconds`, as a soft reset changes no file.
        """
        try:
            self._relocate()
            remote.refresh(self.home)
            signature = files.signature(self.file.path)
            if signature is None or signature != self._signature:
                order = self.file.read()
                self.require_same(order, "the file")
                if len(order.questions) != len(self.order.questions):
                    self.forget()
                self.order, self._signature = order, signature
            if (
                self.waiting
                and head_seconds
                and time.monotonic() >= self._head_checked + head_seconds
            ):
                self._check_head()
        except (BadInput, Refused) as error:
            # A rebase takes commits away and brings them back.
            if self._trouble_since is None or self.file.checkout.operation():
                self._trouble_since = time.monotonic()
            if time.monotonic() - self._trouble_since < _GRACE_SECONDS:
                return False
            if error.code == "no-such-order":
                self.require_same(None, "HEAD and the work tree")
            raise
        self._trouble_since = None
        return True

    def _relocate(self) -> None:
        """`remote setup` and `remote off` move the order to another checkout, and anyone may rename it."""
        if (
            settings := files.signature(self.home.common_dir / "config")
        ) != self._settings:
            home = self.home.refreshed()
            self.home, self.file = home, home.locate(self.file.id)
            self._settings, self._signature = settings, None
        if not self.file.path.exists():
            renamed = [
                each
                for each in self.file.checkout.files_of(self.file.id)
                if each.id == self.file.id
            ]
            self.file = renamed[0] if len(renamed) == 1 else self.file

    def _check_head(self) -> None:
        in_head = history.committed(self.file)
        present = {each.number for each in in_head.questions} if in_head else set()
        self._refuse(
            [
                each.number
                for each in self.waiting
                if each.number in (self.committed or set()) - present
            ],
            "HEAD",
        )
        self.committed, self._head_checked = present, time.monotonic()

    def require_same(self, order: Order | None, place: str) -> None:
        """After a reset or on another branch, the number may belong to another question, with its own answer."""
        waiting = self.waiting
        there = (
            {_identity(each) for each in order.questions}
            if order and waiting
            else set()
        )
        self._refuse(
            [each.number for each in waiting if _identity(each) not in there], place
        )

    def _refuse(self, gone: list[int], place: str) -> None:
        if gone:
            message = (
                f"{self.order.id} {names.refs(gone)} has left {place}, as after a reset"
                " or a branch switch."
            )
            raise Refused(
                "not-committed", message, "Restore it (see git reflog), or ask again."
            )


def _identity(question: Question) -> tuple[object, ...]:
    return question.number, question.asked.asked_at, question.asked.text
