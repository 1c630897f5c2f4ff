"""A worker waits: look, do the duties that are due, hand over, or pause."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec.structs import replace

from ticketd.errors import BadInput, Refused
from ticketd.ops import notify, remote
from ticketd.ops.asking import wait_duties
from ticketd.ops.asking.awaited import Awaited
from ticketd.ops.asking.result import AskResult, Outcome, covered, doubts, outcome
from ticketd.ops.asking.wait_duties import Duties
from ticketd.ops.watcher import Cancelled, Deadline, OrderWatcher, never
from ticketd.protocol import messages, names
from ticketd.protocol.model import Order, Question, Status
from ticketd.protocol.runs import supervision
from ticketd.store.home.home import Home
from ticketd.store.orders import get_ready_to_write, locate
from ticketd.store.writing import stranded

_HEAD_SECONDS = 3
_NOTICE_SECONDS = 2


def wait(
    home: Home,
    order_id: str,
    numbers: Sequence[int] = (),
    seconds: float | None = None,
    cancelled: Cancelled = never,
    past_hold: bool = False,
) -> AskResult:
    """Until the questions are settled, there is other news, or the order is BLOCKED.

    It logs no receipt. The caller confirms the result's `shown`, once that is out.
    """
    patience = Deadline(seconds, cancelled)
    remote.refresh(home, now=True)
    file = locate(home, order_id)
    standing = file.standing()
    stranded.require_home(home, file, standing)
    with OrderWatcher(home, file, standing.order) as watcher:
        looks_once = seconds == 0
        return _Waiter(watcher, numbers, patience, looks_once, past_hold).run()


def after_asking(
    home: Home,
    asked: AskResult,
    seconds: float | None,
    cancelled: Cancelled = never,
) -> AskResult:
    """Goes on from `ask`, `split` or `resume` to wait for what it asked."""
    if not asked.goes_on_waiting:
        return asked
    numbers = [question.number for question in asked.questions]
    if any(question.asked.step for question in asked.questions):
        numbers = []  # A chain's later steps have no numbers yet.
    waited = wait(home, asked.order.id, numbers, seconds, cancelled)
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
        patience: Deadline,
        looks_once: bool,
        past_hold: bool,
    ) -> None:
        self.watcher = watcher
        self.awaited = Awaited(watcher.order, numbers)
        self.patience = patience
        self.looks_once = looks_once
        self.past_hold = past_hold
        self.next_notices = Deadline(0)
        self.duties = Duties(watcher, self.awaited, looks_once, self._reread)

    def run(self) -> AskResult:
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
            # After Narrow the wait ends, since the worker has to propose a smaller set.
            return not supervision.is_held(self.order)
        return status != Outcome.PENDING

    # The steps

    def _look(self) -> _Step:
        if self.patience.cancelled():
            return _Step.END
        readable = self._reread()
        if not readable:
            return self._bear_with_trouble()
        if self.has_news:
            return _Step.HAND_OVER
        if self.order.finished:
            message = f"{self.order.id} is {self.order.status}, so no answer will come."
            raise Refused("order-finished", message)
        return _Step.DUTIES

    def _do_duties(self) -> _Step:
        self.duties.do(lambda: self.has_news)
        if self.has_news or self.patience.left == 0:
            return _Step.HAND_OVER
        if not self.watcher.on_socket and not self.awaited.uncommitted_in(self.order):
            self._tell_user()
        return _Step.PAUSE

    def _tell_user(self) -> None:
        """Finding what is due costs more than a look, so it is done less often."""
        if self.next_notices.over:
            notify.tell_user(self.watcher.home, self.order)
            self.next_notices = Deadline(_NOTICE_SECONDS)

    def _hand_over(self) -> _Step:
        watcher = self.watcher
        wait_duties.tidy(watcher, self.awaited, self._reread)
        if watcher.trouble and watcher.trouble.code == "damaged-order":
            return self._bear_with_trouble()
        if self.order.status == Status.BLOCKED:
            self._tell_of_the_block()
        # A commit that failed may have taken back what the file showed.
        if self.has_news or self.patience.left == 0:
            return _Step.END
        return _Step.PAUSE

    def _pause(self) -> _Step:
        get_ready_to_write()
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
        if self.watcher.on_socket:
            every = 10 * _HEAD_SECONDS
        else:
            every = _HEAD_SECONDS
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

    # Handing over

    def _tell_of_the_block(self) -> None:
        """The daemon may have blocked the order, and be unable to reach this Tower."""
        watcher = self.watcher
        in_head = watcher.file.committed()
        if in_head and in_head.status == Status.BLOCKED:
            sent = notify.send_due(watcher.home, watcher.file, in_head)
            watcher.warnings += sent.warnings

    def _result(self) -> AskResult:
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
                f"{order.id} {names.refs(uncommitted)} is not committed,"
                " so the Tower cannot see it."
                f" Commit it, then run: ticketd notify {order.id}"
            )
        status = outcome(order, self.awaited.numbers)
        channel = self._channel(questions)
        result = AskResult(order, status, channel, questions, (), warnings, watcher.url)
        shown = self.awaited.news(watcher.file, order)
        return result.handing_over(shown, wait_duties.situation(watcher))

    def _channel(self, questions: Sequence[Question]) -> str:
        subscribed = self.duties.subscribed
        if subscribed:
            questions = [each for each in questions if each.number in subscribed]
        if any(question.file_channel for question in questions):
            return "file"
        if subscribed is None and questions:  # The wait ended before it chose one.
            self.watcher.connect()
        if self.watcher.on_socket:
            return "socket"
        return "file"
