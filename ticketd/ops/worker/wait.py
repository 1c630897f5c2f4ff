"""A worker waits. The socket only says when to look: the answer is always read from the file."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from ticketd.channel import tower_routes
from ticketd.channel.client import Link, Lost
from ticketd.errors import GitFailure, Refused
from ticketd.ops import notify, remote
from ticketd.ops.background.silence import report_silence
from ticketd.ops.watcher import Followed
from ticketd.ops.worker.result import (
    Outcome,
    Result,
    covered,
    doubts,
    outcome,
    received_revisions,
)
from ticketd.protocol import chain_moves, names, transitions
from ticketd.protocol.model import Edit, Order, Question, Status
from ticketd.protocol.plan import Move
from ticketd.protocol.situation import Situation
from ticketd.store import commit, orders
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home

_HEAD_SECONDS = 3
_RETRY_SECONDS = 2
_SOCKET_GLANCE_SECONDS = 1


def wait(
    home: Home,
    order_id: str,
    numbers: Sequence[int] = (),
    seconds: float | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Result:
    """Until the questions are settled, an answer is revised, the order is BLOCKED or the seconds pass.

    A wait that is `cancelled` writes no receipt, as nobody would read what it hands over.
    """
    until = time.monotonic() + (float("inf") if seconds is None else seconds)
    remote.refresh(home, now=True)
    waiter = _Waiter(home, home.locate(order_id), numbers, looks_once=seconds == 0)
    try:
        while not cancelled():
            if waiter.look() or time.monotonic() >= until:
                result = waiter.hand_over()
                # What was seen in the file may have been taken back by a commit that failed.
                if (
                    result.status != Outcome.PENDING
                    or result.revisions
                    or time.monotonic() >= until
                ):
                    return result
            waiter.rest(until)
        return waiter.result()
    finally:
        waiter.hang_up()


def after_asking(
    home: Home,
    asked: Result,
    seconds: float | None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Result:
    """Goes on from `ask`, `split` or `resume` to wait for what it asked."""
    if asked.status != Outcome.PENDING or asked.revisions:
        return asked
    numbers = (
        []
        if any(each.asked.step for each in asked.questions)
        else [each.number for each in asked.questions]
    )
    waited = wait(home, asked.order.id, numbers, seconds, cancelled)
    return replace(
        waited,
        warnings=[*asked.warnings, *waited.warnings],
        url=waited.url or asked.url,
    )


class _Waiter(Followed):
    def __init__(
        self, home: Home, file: OrderFile, numbers: Sequence[int], looks_once: bool
    ) -> None:
        super().__init__(home, file, numbers)
        self.looks_once = looks_once
        self.poll = home.settings.poll_seconds
        self.started = home.now()
        self.saw_running = self.order.status == Status.IN_PROGRESS
        self.warnings: list[str] = []
        self.revisions: list[Question] = []
        self.link: Link | None = None
        self.url: str | None = None
        self.on_socket = False
        self.subscribed: list[int] | None = None
        self.next_write = 0.0

    @property
    def over(self) -> bool:
        return outcome(self.order, self.numbers) != Outcome.PENDING or any(
            each.revised for each in self.order.questions
        )

    def look(self) -> bool:
        """Whether there is something to hand over."""
        if not self.reread(
            None if self.looks_once else _HEAD_SECONDS * (10 if self.link else 1)
        ):
            return False
        if not self.over and self.order.finished:
            raise Refused(
                "order-finished",
                f"{self.order.id} is {self.order.status}, so no answer will come.",
            )
        for duty in (self._advance_chains, self._apply_deadline, self._choose_channel):
            if not self.over and time.monotonic() >= self.next_write:
                try:
                    duty()
                except GitFailure as error:
                    self.warnings = list(dict.fromkeys([*self.warnings, str(error)]))
                    self.next_write = time.monotonic() + _RETRY_SECONDS
        if not self.over and not self.link:
            report_silence(self.home, self.order)
        return self.over

    def rest(self, until: float) -> None:
        left = max(
            0.0, min(until - time.monotonic(), remote.seconds_to_poll(self.home))
        )
        if self.link is None:
            time.sleep(min(self.poll, left))
            return
        marked = any(question.file_channel for question in self.waiting)
        try:
            if self.link.receive(
                min(self.poll if marked else _SOCKET_GLANCE_SECONDS, left)
            ):
                self.forget()
        except Lost as cause:
            self._lose_link(cause)

    def hang_up(self) -> None:
        if self.link:
            self.link.connection.close()
        self.link = None

    def _lose_link(self, cause: Exception) -> None:
        self.warnings.append(f"{cause} Using the file instead.")
        self.hang_up()
        self.on_socket = False

    def _write(self, event: str, move: Move) -> orders.Change:
        def checked(order: Order, at: Situation) -> Sequence[Edit]:
            self.require_same(order, "the file")
            return move(order, at)

        change = orders.write(self.home, self.file, event, "worker", checked)
        self.adopt(change.order)
        self.warnings += notify.changed(self.home, change)
        return change

    def _advance_chains(self) -> None:
        """A step that was answered by hand has no next step yet."""
        if self.order.chains and chain_moves.advance(
            self.order, orders.situation(self.home, self.file)
        ):
            self._write("step", lambda *_: [])

    def _apply_deadline(self) -> None:
        at = orders.situation(self.home, self.file)
        timed = [
            question
            for question in self.waiting
            if question.blocks or not self.looks_once
        ]
        late = transitions.overdue(self.order, timed, at)
        if at.now >= self.started + at.timeout(
            self.order
        ):  # For a question that does not say when it was asked.
            late += [
                each.number
                for each in timed
                if transitions.deadline(self.order, each, at) is None
            ]
        if late and self.order.status == Status.IN_PROGRESS:
            cause = (
                "timeout"
                if at.timeout(self.order) or any(each.deadline for each in timed)
                else "no-wait"
            )
            change = self._write(
                "fallback",
                lambda order, at: transitions.fall_back(order, late, cause, at),
            )
            self.saw_running = not change.edits

    def _choose_channel(self) -> None:
        numbers = [question.number for question in self.waiting]
        if self.subscribed is None:
            self.link = notify.open_link(self.home)
        if self.link and numbers != self.subscribed:
            try:
                root = str(self.file.checkout.root)
                reply = self.link.call(
                    "wait", order=self.order.id, checkout=root, questions=numbers
                )
            except (Lost, Refused) as cause:
                self._lose_link(cause)
            else:
                self.url, self.on_socket = reply.get("url"), True
                self.warnings += self.link.warnings
                self.reread(
                    None
                )  # An answer may have come before the daemon knew of this wait.
        self.subscribed = numbers
        unmarked = any(
            not each.file_channel and each.number in (self.committed or ())
            for each in self.waiting
        )
        # With no edits, another waiter was first, and notifies.
        if (
            self.link is None
            and unmarked
            and self._write("channel", lambda order, _: transitions.mark(order)).edits
        ):
            delivery = notify.Delivery(self.order)
            notify.through_file(self.home, self.file, delivery)
            self.order, self.saw_running = (
                delivery.order,
                delivery.order.status == Status.IN_PROGRESS,
            )
            self.warnings += delivery.warnings

    def hand_over(self) -> Result:
        """Logs a receipt for each answer that the result holds. A BLOCKED order's are for the next worker."""

        def receive(order: Order, _: object) -> list[Edit]:
            numbers = [question.number for question in covered(order, self.numbers)]
            return (
                []
                if order.status == Status.BLOCKED
                else transitions.receive(order, numbers)
            )

        blocked = self.order.status == Status.BLOCKED
        if blocked and self.saw_running and tower_routes.needs_file_channel(self.home):
            # The daemon was first at the deadline, and only this process can reach this Tower.
            self.warnings += notify.tower(self.home, self.order, "help")
        stale_flag = (
            not blocked and not self.order.unsettled and transitions.flag(self.order)
        )
        if (
            receive(self.order, None)
            or stale_flag
            or commit.was_interrupted(self.file.checkout)
        ):
            try:
                change = self._write("receipt", receive)
            except (GitFailure, Refused) as error:
                self.warnings.append(f"The receipt is left for later: {error}")
                self.reread(None)
                self.revisions = [
                    question for question in self.order.questions if question.revised
                ]
            else:
                self.revisions = received_revisions(change.before, change.order)
        return self.result()

    def result(self) -> Result:
        questions = covered(self.order, self.numbers)
        warnings = [
            *self.warnings,
            *remote.warnings(self.home),
            *doubts(self.order, questions),
        ]
        if self.committed is not None and (
            unseen := [
                each.number
                for each in self.waiting
                if each.number not in self.committed
            ]
        ):
            message = (
                f"{self.order.id} {names.refs(unseen)} is not committed, so the Tower"
                " cannot see it."
            )
            warnings.append(
                f"{message} Commit it, then run: ticketd notify {self.order.id}"
            )
        if (
            self.subscribed is None
            and questions
            and not any(each.file_channel for each in questions)
        ):
            self.link = notify.open_link(
                self.home
            )  # It ended before a channel was needed.
            self.on_socket = self.link is not None
        marked = any(
            each.file_channel
            for each in questions
            if each.number in (self.subscribed or [each.number])
        )
        channel = "socket" if self.on_socket and not marked else "file"
        return Result(
            self.order,
            outcome(self.order, self.numbers),
            channel,
            questions,
            self.revisions,
            warnings,
            self.url,
        )
