"""What the supervisor does next with each order. `slots` says which may start.

The first row that fits an order's state decides. No row looks at what has just
happened, so a supervisor that starts after a crash needs no rules of its own.
`spec/scheduling.md` prints the table, and `supervisor/supervisor.py` carries it out.
"""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime, timedelta
from enum import StrEnum

from msgspec import Struct, field

from ticketd.protocol.config import Config
from ticketd.protocol.model import SUCCEEDED, Order, Status
from ticketd.protocol.moves import assumptions
from ticketd.protocol.runs import fits, machines, results, reviews, supervision
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.pauses import Pause
from ticketd.protocol.statuses import QUEUED
from ticketd.protocol.text import aware

PARK_AFTER = timedelta(minutes=1)
LONGEST_BACKOFF_SECONDS = 300
MOST_RUNS = 100
MOST_OVERFLOWS = 5


class Step(StrEnum):
    LEAVE = "leave"
    TAKE_OVER = "take over"
    WATCH = "watch"
    PARK = "park"
    END_SILENT = "end silent"
    END_SPENT = "end spent"
    END = "end"
    SETTLE = "settle"
    CHECK = "check"
    REDO = "redo"
    GIVE_BACK = "give back"
    GIVE_UP = "give up"
    ASSUME = "assume"
    PARKED = "parked"
    PAUSED = "paused"
    BACK_OFF = "back off"
    HELD_BACK = "held back"
    READY = "ready"
    START = "start"


class Rules(Struct, frozen=True):
    """What holds for all orders of one `work`."""

    machine: str
    jobs: int = 2
    silence: timedelta = timedelta(minutes=20)
    order_time: timedelta | None = None
    stopping: bool = False
    pauses: Mapping[str, Pause] = field(default_factory=dict)  # By the agent's key.
    crashed_alike: Collection[str] = ()  # The IDs of those orders.


class Case(Struct, frozen=True):
    """An order, and what is known of it outside its text."""

    order: Order
    retries: int = 3
    wanted: bool = True  # It is among the named orders, or none is named.
    handed_over: bool = False  # It is named, and `work` has not taken it since.
    abandoned: bool = False  # Another machine has it, and has left or is silent.
    alive: bool = False  # Its worker's lock is held.
    last_heard: datetime | None = None  # When that worker last printed anything.
    slept: timedelta = timedelta()  # How long the machine slept under its workers.
    spent_at: datetime | None = None  # When nothing more will come of that worker.
    agent: str = ""  # The key of the agent that would run it next.
    reviewer: str = ""  # The key of the night's reviewer.
    no_agent: str = ""  # What it waits for, if it names an unknown one.
    waits_for: tuple[str, ...] = ()  # Why its dependencies hold it back.
    moved: bool = False  # Its branch is no longer at the commit that was checked.
    stale: str = ""  # Why its result is.
    terms: assumptions.Terms | None = None  # With None, nothing is assumed for it now.


class Next(Struct, frozen=True):
    case: Case
    step: Step
    why: str = ""
    look_again: datetime | None = None


class _View(Struct, frozen=True):
    """The conditions of the table's rows."""

    case: Case
    rules: Rules
    now: datetime

    @property
    def order(self) -> Order:
        return self.case.order

    @property
    def ours(self) -> bool:
        return supervision.machine(self.order) == self.rules.machine

    def to_take_over(self) -> bool:
        case, order = self.case, self.order
        if self.ours or not (case.wanted and order.supervised):
            return False
        if case.alive or case.no_agent or case.waits_for or self.rules.stopping:
            return False
        if case.handed_over and (order.under_way or supervision.awaits_check(order)):
            return True
        is_due = case.moved or (case.stale and results.may_redo(order, case.stale))
        return case.abandoned and bool(is_due or machines.has_work_left(order))

    def not_for_us(self) -> bool:
        if not self.case.wanted or self.order.status == Status.PROPOSED:
            return True
        if self.ours:
            return False
        if self.case.alive:
            return True
        if self.case.handed_over:
            return False
        queued = self.order.written_status in QUEUED
        return self.order.supervised or not queued

    def must_end(self) -> bool:
        paused = self.order.status in (Status.PAUSED, Status.ABANDONED)
        return self.case.alive and (
            self.rules.stopping
            or paused
            or supervision.has_lost_its_fit(self.order)
            or self.overran()
        )

    def spent(self) -> bool:
        return self.case.alive and self._past(self.case.spent_at)

    def waits_in_vain(self) -> bool:
        return self.case.alive and self._past(self.park_at())

    def silent(self) -> bool:
        return self.case.alive and self._past(self.silent_at())

    def alive(self) -> bool:
        return self.case.alive

    def just_ended(self) -> bool:
        return self.ours and supervision.open_run(self.order) is not None

    def claims_done(self) -> bool:
        return self.ours and (self.case.moved or supervision.has_a_claim(self.order))

    def review_is_put_off(self) -> bool:
        order, pause = self.order, self.rules.pauses.get(self.case.reviewer)
        if not (pause and pause.holds(self.now)) or reviews.open_call(order):
            return False
        return self.claims_done() and not fits.unfinished(order)

    def stale(self) -> bool:
        if not (self.ours and self.case.stale) or self.rules.stopping:
            return False
        return self.order.status in SUCCEEDED and results.may_redo(
            self.order, self.case.stale
        )

    def stale_and_held_back(self) -> bool:
        return self.stale() and bool(self.case.waits_for)

    def crashed_like_others(self) -> bool:
        order = self.order
        if order.id not in self.rules.crashed_alike:
            return False
        last = supervision.latest(order, "ended", "given-back")
        goes_on = order.under_way or supervision.why_blocked(order)
        return bool(goes_on) and last is not None and last.kind == "ended"

    def at_rest(self) -> bool:
        if self.order.stopped:
            return True
        if self.order.fitting:
            return False
        going_on = (Status.IN_PROGRESS, Status.PENDING, Status.URGENT)
        return self.order.status not in going_on and not self.case.handed_over

    def parked(self) -> bool:
        running = self.ours and self.order.under_way
        return running and supervision.is_parked(self.order)

    def may_assume(self) -> bool:
        """Not for a fit, which would then fit others' results to an assumption."""
        order, terms = self.order, self.case.terms
        if not (terms and self.parked() and order.status == Status.IN_PROGRESS):
            return False
        could_not_start = self.past_a_bound() or self.held_back() or self.paused()
        if could_not_start or supervision.is_held(order):
            return False
        return bool(assumptions.due(order, terms))

    def past_a_bound(self) -> bool:
        return self.bound_reached() is not None

    def paused(self) -> bool:
        pause = self.rules.pauses.get(self.case.agent)
        return pause is not None and pause.holds(self.now)

    def backing_off(self) -> bool:
        retry_at = self.retry_at()
        return retry_at is not None and not self._past(retry_at)

    def held_back(self) -> bool:
        begun = self.ours and supervision.has_begun(self.order)
        return bool(self.case.no_agent or (self.case.waits_for and not begun))

    def overran(self) -> bool:
        most = self.rules.order_time
        seconds = supervision.seconds_run(self.order, self.now)
        return most is not None and seconds >= (most + self.case.slept).total_seconds()

    def bound_reached(self) -> str | None:
        if not self.ours or not self.order.under_way:
            return None
        faults = supervision.faults(self.order)
        if len(faults) > self.case.retries:
            return f"after {len(faults)} tries, {supervision.cause(faults[-1])}"
        if self.rules.order_time and self.overran():
            minutes = self.rules.order_time.total_seconds() / 60
            return f"it has run for {minutes:g} minutes, the most that one order may"
        attempt = supervision.current_attempt(self.order)
        if sum(event.value == Ending.OVERFLOW for event in attempt) >= MOST_OVERFLOWS:
            return f"it has filled the model's context {MOST_OVERFLOWS} times"
        if supervision.runs(attempt) >= MOST_RUNS:
            return f"it is unfinished after {MOST_RUNS} runs"
        return None

    def park_at(self) -> datetime | None:
        run = supervision.open_run(self.order)
        if not (run and run.at and supervision.is_parked(self.order)):
            return None
        asked = [each.asked.asked_at for each in self.order.awaited if each.blocks]
        times = [aware(time, self.now) for time in (run.at, *asked) if time]
        return max(times) + PARK_AFTER

    def silent_at(self) -> datetime | None:
        heard = self.case.last_heard
        if not heard:
            return None
        return heard + self.rules.silence

    def retry_at(self) -> datetime | None:
        outcome = supervision.last_outcome(self.order)
        if not (self.ours and outcome and outcome.at and supervision.is_fault(outcome)):
            return None
        seconds = min(2 ** len(supervision.faults(self.order)), LONGEST_BACKOFF_SECONDS)
        # The fault's time is rounded down to the second.
        return aware(outcome.at, self.now) + timedelta(seconds=seconds + 1)

    def _past(self, time: datetime | None) -> bool:
        return time is not None and time <= self.now


class SchedulingRow(Struct, frozen=True):
    when: str
    fits: Callable[[_View], bool]
    step: Step


TABLE = (
    SchedulingRow(
        "Another has it, and has gone, or it is named",
        _View.to_take_over,
        Step.TAKE_OVER,
    ),
    SchedulingRow(
        "It is not in the queue, or another runs it", _View.not_for_us, Step.LEAVE
    ),
    SchedulingRow(
        "Its worker runs, and the night or its time is over", _View.must_end, Step.END
    ),
    SchedulingRow(
        "Its worker lingers, or only retries the API", _View.spent, Step.END_SPENT
    ),
    SchedulingRow("Its worker has waited for a minute", _View.waits_in_vain, Step.PARK),
    SchedulingRow("Its worker has long been silent", _View.silent, Step.END_SILENT),
    SchedulingRow("Its worker runs", _View.alive, Step.WATCH),
    SchedulingRow(
        "Its worker has gone, and that is not recorded", _View.just_ended, Step.SETTLE
    ),
    SchedulingRow("Its reviewer is paused", _View.review_is_put_off, Step.PAUSED),
    SchedulingRow(
        "It is DONE or FIXED, and not checked", _View.claims_done, Step.CHECK
    ),
    SchedulingRow(
        "It is stale, and must wait", _View.stale_and_held_back, Step.HELD_BACK
    ),
    SchedulingRow("It is stale", _View.stale, Step.REDO),
    SchedulingRow(
        "It has crashed as others have", _View.crashed_like_others, Step.GIVE_BACK
    ),
    SchedulingRow("It is finished, BLOCKED or PAUSED", _View.at_rest, Step.LEAVE),
    SchedulingRow(
        "It waits only for what may be assumed", _View.may_assume, Step.ASSUME
    ),
    SchedulingRow(
        "It waits for an answer, with nothing new", _View.parked, Step.PARKED
    ),
    SchedulingRow(
        "Its tries, time or runs are used up", _View.past_a_bound, Step.GIVE_UP
    ),
    SchedulingRow(
        "It lacks a dependency, or its agent", _View.held_back, Step.HELD_BACK
    ),
    SchedulingRow("Its agent is paused, or being tested", _View.paused, Step.PAUSED),
    SchedulingRow("Its last try failed just now", _View.backing_off, Step.BACK_OFF),
    SchedulingRow("Otherwise", lambda _: True, Step.READY),
)


def retries(config: Config) -> int:
    """To Control Tower, 0 means no limit. Nobody watches here, so there is one."""
    return config.max_retries or Config().max_retries


def next_step(case: Case, rules: Rules, now: datetime) -> Next:
    view = _View(case, rules, now)
    step = next(row.step for row in TABLE if row.fits(view))
    match step:
        case Step.WATCH:
            times = filter(None, [view.park_at(), view.silent_at(), case.spent_at])
            return Next(case, step, look_again=min(times, default=None))
        case Step.GIVE_UP:
            return Next(case, step, view.bound_reached() or "")
        case Step.REDO:
            return Next(case, step, case.stale)
        case Step.PARKED if case.terms:
            return Next(case, step, assumptions.obstacle(case.order, case.terms) or "")
        case Step.HELD_BACK:
            return Next(case, step, case.no_agent or "; ".join(case.waits_for))
        case Step.PAUSED:
            agent = case.reviewer if view.review_is_put_off() else case.agent
            pause = rules.pauses[agent]
            until = pause.until if now < pause.until else None
            return Next(case, step, pause.why, until)
        case Step.BACK_OFF:
            why = supervision.cause(supervision.faults(case.order)[-1])
            return Next(case, step, why, view.retry_at())
    return Next(case, step)
