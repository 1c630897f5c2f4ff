"""A worker waits: look, do the duties that are due, hand over, or pause."""

import time
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from ticketd.errors import BadInput, GitFailure, Refused
from ticketd.ops import notify, remote, repair
from ticketd.ops.watcher import Cancelled, OrderWatcher, Patience, never
from ticketd.ops.worker import announce
from ticketd.ops.worker.awaited import Awaited
from ticketd.ops.worker.result import Outcome, Result, covered, doubts, outcome
from ticketd.protocol import chain_moves, messages, names, supervision, transitions
from ticketd.protocol.messages import Incoming
from ticketd.protocol.model import Edit, Order, Question, Status
from ticketd.protocol.plan import Move
from ticketd.protocol.situation import Situation
from ticketd.store import commit, orders
from ticketd.store.home import Home

_HEAD_SECONDS = 3
_RETRY_SECONDS = 2


def wait(
    home: Home,
    order_id: str,
    numbers: Sequence[int] = (),
    seconds: float | None = None,
    cancelled: Cancelled = never,
    past_hold: bool = False,
    receipts: bool = True,
) -> Result:
    """Until the questions are settled, there is other news, or the order is BLOCKED.

    A `cancelled` wait writes no receipt, as nobody would read what it hands over.
    Without `receipts`, the caller writes them once it knows what has arrived.
    """
    patience = Patience(seconds, cancelled)
    remote.refresh(home, now=True)
    file = home.locate(order_id)
    order, warnings = repair.read_intact(home, file)
    with OrderWatcher(home, file, order) as watcher:
        watcher.warnings += warnings
        looks_once = seconds == 0
        return _Waiter(
            watcher, numbers, patience, looks_once, past_hold, receipts
        ).run()


def after_asking(
    home: Home,
    asked: Result,
    seconds: float | None,
    cancelled: Cancelled = never,
    receipts: bool = True,
) -> Result:
    """Goes on from `ask`, `split` or `resume` to wait for what it asked."""
    if not asked.goes_on_waiting:
        return asked
    numbers = [question.number for question in asked.questions]
    if any(question.asked.step for question in asked.questions):
        numbers = []  # A chain's later steps have no numbers yet.
    waited = wait(home, asked.order.id, numbers, seconds, cancelled, receipts=receipts)
    warnings = [*asked.warnings, *waited.warnings]
    return replace(waited, warnings=warnings, url=waited.url or asked.url)


class _Step(Enum):
    LOOK = auto()
    DUTIES = auto()
    HAND_OVER = auto()
    PAUSE = auto()
    END = auto()


class _Waiter:
    """Each step is a method that returns the next step."""

    def __init__(
        self,
        watcher: OrderWatcher,
        numbers: Sequence[int],
        patience: Patience,
        looks_once: bool,
        past_hold: bool,
        writes_receipts: bool,
    ) -> None:
        self.watcher = watcher
        self.awaited = Awaited(watcher.order, numbers)
        self.patience = patience
        self.looks_once = looks_once
        self.past_hold = past_hold
        self.writes_receipts = writes_receipts
        self.started = watcher.home.now()
        self.subscribed: list[int] | None = None  # None until a channel is chosen.
        self.next_write = 0.0
        self.revisions: list[Question] = []
        self.messages: list[Incoming] = []

    def run(self) -> Result:
        steps = {
            _Step.LOOK: self._look,
            _Step.DUTIES: self._do_duties,
            _Step.HAND_OVER: self._hand_over,
            _Step.PAUSE: self._pause,
        }
        step = _Step.LOOK
        while step != _Step.END:
            step = steps[step]()
        return self._result()

    @property
    def order(self) -> Order:
        return self.watcher.order

    @property
    def has_news(self) -> bool:
        if any(question.revised for question in self.order.questions):
            return True
        if messages.unseen(self.order):
            return True
        status = outcome(self.order, self.awaited.numbers)
        if self.past_hold and status == Outcome.HELD:
            return not supervision.is_held(self.order)  # Narrow needs the worker.
        return status != Outcome.PENDING

    # The steps

    def _look(self) -> _Step:
        if self.patience.cancelled():
            return _Step.END
        if not self._reread():
            return self._bear_with_trouble()
        if self.has_news:
            return _Step.HAND_OVER
        if self.order.finished:
            message = f"{self.order.id} is {self.order.status}, so no answer will come."
            raise Refused("order-finished", message)
        return _Step.DUTIES

    def _do_duties(self) -> _Step:
        """What a daemon would do too. A waiter cannot count on there being one."""
        duties = (self._advance_chains, self._apply_deadline, self._choose_channel)
        for duty in duties:
            if self.has_news or time.monotonic() < self.next_write:
                break
            try:
                duty()
            except GitFailure as error:
                self.watcher.warnings.append(str(error))
                self.next_write = time.monotonic() + _RETRY_SECONDS
        if self.has_news or self.patience.left == 0:
            return _Step.HAND_OVER
        if not self.watcher.on_socket and not self.awaited.uncommitted_in(self.order):
            notify.tell_user(self.watcher.home, self.order)
        return _Step.PAUSE

    def _hand_over(self) -> _Step:
        """Logs a receipt for each answer. A BLOCKED order's are for the next worker."""
        watcher = self.watcher
        due = self._receipts(self.order, self._situation()) or self._needs_tidying()
        if due and self.writes_receipts:
            self._write_receipts()
        if watcher.trouble and watcher.trouble.code == "damaged-order":
            return self._bear_with_trouble()
        if self.order.status == Status.BLOCKED:
            self._tell_of_the_block()
        # A commit that failed may have taken back what the file showed.
        if self.has_news or self.revisions or self.messages or self.patience.left == 0:
            return _Step.END
        return _Step.PAUSE

    def _pause(self) -> _Step:
        self.watcher.pause(self.patience)
        return _Step.LOOK

    # Looking

    def _reread(self) -> bool:
        try:
            return self.watcher.look(self._check)
        except BadInput as error:
            if error.code == "no-such-order":
                self.awaited.require_same(self.order, None, "HEAD and the work tree")
            raise

    def _check(self, new: Order) -> None:
        self.awaited.require_same(self.order, new, "the file")
        if self.looks_once:
            return
        # The daemon tells of a change to HEAD, and the order is then read anew.
        every = 10 * _HEAD_SECONDS if self.watcher.on_socket else _HEAD_SECONDS
        was_read = new is not self.order
        self.awaited.check_head(self.watcher.file, new, 0 if was_read else every)

    def _bear_with_trouble(self) -> _Step:
        """The order cannot be read. The watcher raises if that outlasts its grace."""
        if self.patience.left > 0:
            return _Step.PAUSE
        if self.watcher.trouble and self.has_news:
            raise self.watcher.trouble  # What was read before may no longer hold.
        if self.watcher.trouble and self.watcher.trouble.code == "damaged-order":
            raise self.watcher.trouble
        return _Step.END

    # Duties

    def _write(self, event: str, move: Move) -> None:
        def checked(order: Order, at: Situation) -> Sequence[Edit]:
            self.awaited.require_same(self.order, order, "the file")
            return move(order, at)

        watcher = self.watcher
        change = orders.write(watcher.home, watcher.file, event, "worker", checked)
        watcher.order = change.order
        self.awaited.note_commit(change.order)
        watcher.warnings += notify.changed(watcher.home, change)

    def _situation(self) -> Situation:
        return orders.situation(self.watcher.home, self.watcher.file)

    def _advance_chains(self) -> None:
        """A step that was answered by hand has no next step yet. Any write adds it."""
        if self.order.chains and chain_moves.advance(self.order, self._situation()):
            self._write("step", lambda *_: [])

    def _apply_deadline(self) -> None:
        order, at = self.order, self._situation()
        if order.supervised:
            return
        timed = self.awaited.open_in(order)
        if self.looks_once:  # A glance does not stop the work for a side question.
            timed = [question for question in timed if question.blocks]
        late = transitions.overdue(order, timed, at)
        if at.now >= self.started + at.timeout(order):
            # These do not say when they were asked, so their time ran from our start.
            late += [
                question.number
                for question in timed
                if transitions.deadline(order, question, at) is None
            ]
        if not late or order.status != Status.IN_PROGRESS:
            return
        had_time = at.timeout(order) or any(question.deadline for question in timed)
        cause = "timeout" if had_time else "no-wait"
        self._write(
            "fallback", lambda now, at: transitions.fall_back(now, late, cause, at)
        )

    def _choose_channel(self) -> None:
        """The socket is tried once. A wait that has lost it stays with the file."""
        watcher = self.watcher
        numbers = [question.number for question in self.awaited.open_in(self.order)]
        if self.subscribed is None:
            watcher.connect()
        if watcher.on_socket and numbers != self.subscribed:
            watcher.subscribe(numbers)
            self._reread()  # An answer may have come before the daemon knew of us.
        self.subscribed = numbers
        unmarked = any(
            not question.file_channel
            and question.number in (self.awaited.committed or ())
            for question in self.awaited.open_in(self.order)
        )
        if unmarked and not watcher.on_socket:
            announced = announce.on_the_file(watcher.home, watcher.file, self.order)
            watcher.warnings += announced.warnings
            if announced.order is self.order:  # Git was busy, and nothing was written.
                self.next_write = time.monotonic() + _RETRY_SECONDS
            self._reread()

    # Handing over

    def _receipts(self, order: Order, at: Situation) -> list[Edit]:
        if order.status == Status.BLOCKED:
            return []
        numbers = [each.number for each in covered(order, self.awaited.numbers)]
        said = [each.ref for each in messages.undelivered(order)]
        return transitions.receive(order, numbers) + messages.deliver(order, said, at)

    def _tell_of_the_block(self) -> None:
        """The daemon may have blocked the order, and be unable to reach this Tower."""
        watcher = self.watcher
        in_head = watcher.file.committed()
        if in_head and in_head.status == Status.BLOCKED:
            sent = notify.send_due(watcher.home, watcher.file, in_head)
            watcher.warnings += sent.warnings

    def _needs_tidying(self) -> bool:
        """Any write clears a flag that is out of date, and finishes a killed write."""
        order = self.order
        if commit.was_interrupted(self.watcher.file.checkout):
            return True
        if order.status == Status.BLOCKED or order.unsettled:
            return False
        return bool(transitions.flag(order))

    def _write_receipts(self) -> None:
        """A push may arrive though its reply is lost, so a failure proves nothing.

        Every revision and message that may have got its receipt is handed over.
        """
        offered: set[int] = set()
        said: set[str] = set()

        def note_news(order: Order) -> None:
            if order.status != Status.BLOCKED:
                offered.update(each.number for each in order.questions if each.revised)
                said.update(each.ref for each in messages.undelivered(order))

        seen = [self.order]

        def receive(order: Order, at: Situation) -> list[Edit]:
            note_news(order)
            seen.append(order)
            return self._receipts(order, at)

        try:
            self._write("receipt", receive)
        except (GitFailure, Refused) as error:
            self.watcher.warnings.append(f"The receipt is left for later: {error}")
            self.watcher.order = seen[-1]
            self.watcher.forget()
            self._reread()
            note_news(self.order)
        self.revisions = [
            question for question in self.order.questions if question.number in offered
        ]
        for_worker = messages.for_worker(self.order)
        self.messages = [each for each in for_worker if each.ref in said]

    def _result(self) -> Result:
        order, watcher = self.order, self.watcher
        questions = covered(order, self.awaited.numbers)
        warnings = [
            *dict.fromkeys(watcher.warnings),
            *remote.warnings(watcher.home),
            *watcher.home.settings.warnings,
            *doubts(order, questions),
        ]
        uncommitted = self.awaited.uncommitted_in(order)
        if uncommitted:
            warnings.append(
                f"{order.id} {names.refs(uncommitted)} is not committed, so the Tower"
                f" cannot see it. Commit it, then run: ticketd notify {order.id}"
            )
        status = outcome(order, self.awaited.numbers)
        channel = self._channel(questions)
        return Result(
            order,
            status,
            channel,
            questions,
            self.revisions,
            warnings,
            watcher.url,
            self.messages,
        )

    def _channel(self, questions: Sequence[Question]) -> str:
        if self.subscribed:
            questions = [each for each in questions if each.number in self.subscribed]
        if any(question.file_channel for question in questions):
            return "file"
        if self.subscribed is None and questions:  # It ended before it needed one.
            self.watcher.connect()
        return "socket" if self.watcher.on_socket else "file"
