"""A worker waits. The socket only says when to look: the answer is always read from the file."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from ticketd.channel import notices, told, wakeup
from ticketd.channel.client import Link, Lost
from ticketd.errors import BadInput, GitFailure, Refused
from ticketd.ops import announce, remote
from ticketd.ops.result import Outcome, Result, covered, outcome
from ticketd.protocol import chain_moves, names, transitions
from ticketd.protocol.effective import only
from ticketd.protocol.model import Order, Question, Receipt, State, Status
from ticketd.store import commit, files, history, orders
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home

_GRACE_SECONDS = 1.5  # An editor or git may take a file away, or half write it, for a moment.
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
                if result.status != Outcome.PENDING or result.revisions or time.monotonic() >= until:
                    return result
            waiter.rest(until)
        return waiter.result()
    finally:
        waiter.hang_up()


def after_asking(
    home: Home, asked: Result, seconds: float | None, cancelled: Callable[[], bool] = lambda: False
) -> Result:
    """Goes on from `ask`, `split` or `resume` to wait for what it asked."""
    if asked.status != Outcome.PENDING or asked.revisions:
        return asked
    numbers = [] if any(each.asked.step for each in asked.questions) else [each.number for each in asked.questions]
    waited = wait(home, asked.order.id, numbers, seconds, cancelled)
    return replace(waited, warnings=[*asked.warnings, *waited.warnings], url=waited.url or asked.url)


class _Waiter:
    def __init__(self, home: Home, file: OrderFile, numbers: Sequence[int], looks_once: bool) -> None:
        self.home = home
        self.file = file
        self.numbers = numbers
        self.looks_once = looks_once
        self.poll = home.settings.poll_seconds
        self.started = home.now()
        self.settings_signature = files.signature(home.common_dir / "config")
        self.signature = files.signature(file.path)
        self.order = file.read()
        for number in numbers:
            self.order.question(number)
        self.saw_running = self.order.status == Status.IN_PROGRESS
        self.warnings: list[str] = []
        self.revisions: list[Question] = []
        self.link: Link | None = None
        self.url: str | None = None
        self.on_socket = False
        self.subscribed: list[int] | None = None
        self.committed: set[int] = set()
        self.next_head_check = self.next_write = 0.0
        self.trouble_since: float | None = None

    @property
    def waiting(self) -> list[Question]:
        return [question for question in covered(self.order, self.numbers) if not question.settled]

    @property
    def over(self) -> bool:
        return outcome(self.order, self.numbers) != Outcome.PENDING or any(
            each.revised for each in self.order.questions
        )

    def look(self) -> bool:
        """Whether there is something to hand over."""
        if not self._reread():
            return False
        if not self.over and self.order.finished:
            raise Refused("order-finished", f"{self.order.id} is {self.order.status}, so no answer will come.")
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
        left = max(0.0, min(until - time.monotonic(), remote.seconds_to_poll(self.home)))
        if self.link is None:
            time.sleep(min(self.poll, left))
            return
        marked = any(question.file_channel for question in self.waiting)
        try:
            if self.link.receive(min(self.poll if marked else _SOCKET_GLANCE_SECONDS, left)):
                self.signature, self.next_head_check = None, 0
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

    def _reread(self) -> bool:
        """False while the order is not there to be read. If that lasts, the wait ends and says why."""
        try:
            self._follow_the_home()
            remote.refresh(self.home)
            signature = files.signature(self.file.path)
            if signature is None or signature != self.signature:
                order = self.file.read()
                self._require_present(order, {question.number for question in self.waiting}, "the file")
                if len(order.questions) != len(self.order.questions):
                    self.next_head_check = 0
                self.order, self.signature = order, signature
            if not self.over and not self.looks_once and time.monotonic() >= self.next_head_check:
                in_head = history.committed(self.file)
                self._require_present(in_head, self.committed & {each.number for each in self.waiting}, "HEAD")
                self.committed = {each.number for each in in_head.questions} if in_head else set()
                self.next_head_check = time.monotonic() + _HEAD_SECONDS * (10 if self.link else 1)
        except (BadInput, Refused) as error:
            # A rebase takes commits away and brings them back.
            if self.trouble_since is None or self.file.checkout.operation():
                self.trouble_since = time.monotonic()
            if time.monotonic() - self.trouble_since < _GRACE_SECONDS:
                return False
            if error.code == "no-such-order":
                self._require_present(None, {question.number for question in self.waiting}, "HEAD and the work tree")
            raise
        self.trouble_since = None
        return True

    def _follow_the_home(self) -> None:
        """`remote setup` and `remote off` move the order to another checkout, and anyone may rename it."""
        if (settings := files.signature(self.home.common_dir / "config")) != self.settings_signature:
            home = self.home.refreshed()
            self.home, self.file = home, home.locate(self.file.id)
            self.settings_signature, self.signature = settings, None
        if not self.file.path.exists() and len(renamed := self.file.checkout.files_of(self.file.id)) == 1:
            self.file = renamed[0] if renamed[0].id == self.file.id else self.file

    def _require_present(self, order: Order | None, numbers: set[int], place: str) -> None:
        if gone := sorted(number for number in numbers if not (order and order.find(number))):
            message = f"{self.order.id} {names.refs(gone)} has left {place}, as after a reset or a branch switch."
            raise Refused("not-committed", message, "Restore it (see git reflog), or ask again.")

    def _adopt(self, change: orders.Change) -> None:
        self.order = change.order
        self.committed = {question.number for question in change.order.questions}
        self.warnings += announce.changed(self.home, change)

    def _advance_chains(self) -> None:
        """A step that was answered by hand has no next step yet."""
        if self.order.chains and chain_moves.advance(self.order, orders.situation(self.home, self.file)):
            self._adopt(orders.write(self.home, self.file, "step", "worker", lambda *_: []))

    def _apply_deadline(self) -> None:
        at = orders.situation(self.home, self.file)
        timed = [question for question in self.waiting if question.blocks or not self.looks_once]
        late = transitions.overdue(self.order, timed, at)
        if at.now >= self.started + at.timeout(self.order):  # For a question that does not say when it was asked.
            late += [each.number for each in timed if transitions.deadline(self.order, each, at) is None]
        if late and self.order.status == Status.IN_PROGRESS:
            cause = "timeout" if at.timeout(self.order) or any(each.deadline for each in timed) else "no-wait"
            change = announce.fall_back(self.home, self.file, late, cause)
            self.order, self.saw_running = change.order, not change.edits
            self.warnings += change.warnings

    def _choose_channel(self) -> None:
        numbers = [question.number for question in self.waiting]
        if self.subscribed is None:
            self.link = announce.open_link(self.home)
        if self.link and numbers != self.subscribed:
            try:
                reply = self.link.call(
                    "wait", order=self.order.id, checkout=str(self.file.checkout.root), questions=numbers
                )
                self.url, self.on_socket = reply.get("url"), True
                self.warnings += self.link.warnings
                self.signature = None  # An answer may have come before the daemon knew of this wait.
                self._reread()
            except (Lost, Refused) as cause:
                self._lose_link(cause)
        self.subscribed = numbers
        unmarked = any(not each.file_channel and each.number in self.committed for each in self.waiting)
        if self.link is None and unmarked:
            self._fall_to_file()

    def _fall_to_file(self) -> None:
        change = orders.write(self.home, self.file, "channel", "worker", lambda order, _: transitions.mark(order))
        delivery = announce.Delivery(change.order)
        if change.edits:  # Else another waiter was first, and notifies.
            announce.through_file(self.home, self.file, delivery)
        self.order, self.saw_running = delivery.order, delivery.order.status == Status.IN_PROGRESS
        self.warnings += [*change.warnings, *delivery.warnings]

    def hand_over(self) -> Result:
        """Logs a receipt for each answer that the result holds. A BLOCKED order's are for the next worker."""

        def receive(order: Order, _: object) -> list[Receipt]:
            numbers = [question.number for question in covered(order, self.numbers)]
            return [] if order.status == Status.BLOCKED else only(Receipt, transitions.receive(order, numbers))

        if self.saw_running and self.order.status == Status.BLOCKED and wakeup.needs_file_channel(self.home):
            # The daemon was first at the deadline, and only this process can reach this Tower.
            self.warnings += announce.tower(self.home, self.order, "help")
        stale_flag = self.order.flagged and not self.order.unsettled and transitions.flag(self.order)
        to_tidy = (stale_flag and self.order.status != Status.BLOCKED) or commit.was_interrupted(self.file.checkout)
        if receive(self.order, None) or to_tidy:
            try:
                change = orders.write(self.home, self.file, "receipt", "worker", receive)
            except (GitFailure, Refused) as error:
                self.warnings.append(f"The receipt is left for later: {error}")
                with suppress(BadInput):
                    self.order = self.file.read()
                self.revisions = [question for question in self.order.questions if question.revised]
            else:
                self._adopt(change)
                received = {each.number for each in only(Receipt, change.edits)}
                revised = (each.number for each in change.before.questions if each.revised and each.number in received)
                self.revisions = [change.order.question(number) for number in revised]
        return self.result()

    def result(self) -> Result:
        questions = covered(self.order, self.numbers)
        warnings = [*self.warnings, *remote.warnings(self.home)]
        if conflicts := [each.number for each in questions if each.state == State.CONFLICT]:
            warnings.append(
                f"{self.order.id} {names.refs(conflicts)} is in conflict and has no answer. Run: ticketd lint"
            )
        unseen = [each.number for each in self.waiting if each.number not in self.committed]
        if unseen and self.next_head_check and self.order.status != Status.BLOCKED:
            message = f"{self.order.id} {names.refs(unseen)} is not committed, so the Tower cannot see it."
            warnings.append(f"{message} Commit it, then run: ticketd notify {self.order.id}")
        if self.subscribed is None and questions and not any(each.file_channel for each in questions):
            self.link = announce.open_link(self.home)  # It ended before a channel was needed.
            self.on_socket = self.link is not None
        marked = any(each.file_channel for each in questions if each.number in (self.subscribed or [each.number]))
        channel = "socket" if self.on_socket and not marked else "file"
        return Result(
            self.order, outcome(self.order, self.numbers), channel, questions, self.revisions, warnings, self.url
        )


def report_silence(home: Home, order: Order) -> list[float]:
    """Tells the user of questions that the Tower was woken for and has left alone. Returns when to look again."""
    now, patience = home.clock().timestamp(), home.settings.silent_seconds
    woken = {each: told.when(home, told.woken_key(order, each)) for each in order.unsettled if not each.user_only}
    due = {question: time + patience for question, time in woken.items() if time is not None}
    late = [
        question
        for question, time in due.items()
        if time <= now and told.when(home, told.key("user", order, question)) is None
    ]
    if late and order.status != Status.BLOCKED:
        notices.tell_user(home, "silent", order, late)
    return [time for time in due.values() if time > now]
