"""The supervisor's loop: read the orders, ask the scheduling table, do what it says.

It keeps nothing that it cannot rebuild, so it may be killed at any point.
"""

import time
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import TicketdError
from ticketd.ops import notify, remote
from ticketd.protocol import names
from ticketd.protocol.model import Order, Status
from ticketd.protocol.runs import fits, pauses, scheduling, slots, supervision
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.scheduling import Case, Next, Rules, Step
from ticketd.store import outputs
from ticketd.supervisor import agents, progress, queue, rest
from ticketd.supervisor.alarms import Alarms
from ticketd.supervisor.budget import Budget
from ticketd.supervisor.crew import Crew
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry, Queue, Snapshot
from ticketd.supervisor.steps import (
    assuming,
    claim,
    fitting,
    fleet,
    runs,
    stale,
    tidying,
)
from ticketd.supervisor.steps.stacker import Stacker
from ticketd.supervisor.tasks import TaskFailure, Tasks
from ticketd.supervisor.tower.tower import Tower
from ticketd.workspace.runner import Interrupted

_ENDED_AS = {
    Step.END: Ending.STOPPED,
    Step.PARK: Ending.PARKED,
    Step.END_SILENT: Ending.SILENT,
    Step.END_SPENT: Ending.UNFINISHED,
}
_RUNNING = {Step.WATCH, *_ENDED_AS}
_IN_A_SLOT = {*_RUNNING, Step.START, Step.SETTLE, Step.CHECK}
_NOT_IN_HAND = {Step.LEAVE, Step.HELD_BACK}
_STOP_SECONDS = 20
_SETTINGS_SECONDS = 10  # Only a change to the repository's own file is seen at once.

Show = Callable[[Sequence[progress.ProgressLine]], None]


class NightOutcome(Struct, frozen=True):
    entries: list[Entry]  # The orders of this night's queue, as they ended.
    lines: list[progress.ProgressLine]
    stopped: str | None  # Why, if it was stopped with work left.
    spent: str = ""  # The limit that the night has reached.
    unstacked: list[str] = []  # Their results clash, or wait for `ticketd/next`.


class Supervisor:
    def __init__(self, night: Night, show: Show = lambda _: None) -> None:
        self.night = night
        self.started = night.home.now()
        self.stopping: str | None = None
        self.snapshot = Snapshot.empty(night.home)
        self._show = show
        self._settings_read = time.monotonic()
        self._give_up_at: float | None = None
        self._queue = Queue(night.home)
        self._crew = Crew(night)
        self._budget = Budget(night, self._crew)
        self._spent = ""
        self._tasks = Tasks(night.wake.set)
        self._tower = Tower(night)
        self._handed_over = set(night.options.handed_over)
        self._entries: dict[str, Entry] = {}  # Every order that has been in the queue.
        self._steps: dict[str, Next] = {}
        self._with_others: set[str] = set()  # Those that another `work` here has.
        self._alarms = Alarms(night, self.started)
        self._fleet = fleet.Fleet(night)
        self._stacker = Stacker(night, self._alarms, self._fleet)
        self._sleep = rest.SleepWatch(night.home, self.started)

    def stop(self, why: str, finish_checks: bool = False) -> None:
        """Ends the night gracefully. It may be called from a signal handler."""
        self.stopping = self.stopping or why
        if not finish_checks:
            self.night.interrupt.set()

    def run(self) -> NightOutcome:
        seen = self._round()
        self.send_what_is_due()
        round_seconds = 0.0  # The first round also fills the caches, so it is no guide.
        while not self._is_over():
            self._rest(seen, round_seconds)
            began = time.thread_time()
            seen = self._round()
            round_seconds = time.thread_time() - began
        return self._outcome()

    def _round(self) -> object:
        """Returns a glance at the orders, from before they were read."""
        self.night.wake.clear()
        for failure in [*self._tasks.collect(), *self._tower.collect()]:
            self._note(failure)
        self._stacker.collect()
        seen = None
        try:
            remote.refresh(self.night.home)
            self._refresh_home()
            seen = queue.glance(self.night.home)
            self.snapshot = self._queue.scan(self.night.home, self.night.options.base)
        except TicketdError as error:
            self._alarms.say("", f"warning: the orders cannot be read: {error}")
        self._fleet.look()
        if cause := self._fleet.confine_if_due(self.snapshot):
            self.stop(cause)
        self._name_the_left_out()
        self._apply_limits()
        steps_due = self._budget.share_out(self._plan())
        self._steps = {each.case.order.id: each for each in steps_due}
        for order_id, planned in self._steps.items():
            self._carry_out(self._entries[order_id], planned)
        tonight = [self._entries[order_id] for order_id in self._steps]
        self._tower.attend(tonight, stopping=self.stopping is not None)
        self._stacker.attend(self.snapshot, stopping=self.stopping is not None)
        self._show(self._lines())
        return seen

    def _refresh_home(self) -> None:
        """Reading the settings takes a process, and a busy night has many rounds."""
        home = self.night.home
        if time.monotonic() > self._settings_read + _SETTINGS_SECONDS:
            self.night.home = home.refreshed()
            self._settings_read = time.monotonic()
        else:
            self.night.home = home.refreshed_locally()

    def _name_the_left_out(self) -> None:
        if self.night.options.orders:
            return
        for order_id, why in self.snapshot.left_out().items():
            if order_id not in self._entries:
                self._alarms.say(order_id, f"is left out: {why}")

    # Deciding

    def _apply_limits(self) -> None:
        options = self.night.options
        if options.stop_at and self.night.home.clock() >= options.stop_at:
            self._spent = self._spent or "its time is up"
            self.stop(self._spent)
        self._budget.count(self.snapshot)
        self.night.budget_is_spent = self._budget.is_spent
        if self._budget.is_spent:
            self._spent = f"the budget of ${options.budget_usd:g} is spent"
            self.stop(self._spent, finish_checks=True)
        if self.stopping:
            self._alarms.say("", f"stopping: {self.stopping}")

    def _plan(self) -> list[Next]:
        options, now = self.night.options, self.night.home.clock()
        ours = [
            entry.order
            for entry in self.snapshot.entries
            if supervision.machine(entry.order) == self.night.machine
        ]
        running = self._crew.running()
        self._sleep.note_round(now, [each for each in ours if each.id in running])
        self._note_pauses(ours, now)
        failing = slots.failing_alike(ours, self.started)
        rules = Rules(
            self.night.machine,
            options.jobs,
            options.silence,
            options.order_time,
            stopping=self.stopping is not None,
            pauses=self.night.pauses,
            crashed_alike=failing.to_give_back if failing else (),
        )
        steps = (self._next_step(entry, rules, now) for entry in self.snapshot.entries)
        planned = list(filter(None, steps))
        if failing and failing.for_good and not failing.crashed:
            cause = f"the queue is paused, as orders fail alike: {failing.cause}"
            self._alarms.tell_user("queue-paused", failing.orders[0], cause)
        in_use = sum(each.step in _IN_A_SLOT for each in planned)
        in_use += self._slots_of_the_missing(planned, running)
        planned = slots.plan(planned, rules, in_use, failing)
        if not any(each.step in _IN_A_SLOT for each in planned):
            self._stop_if_hopeless()
        return planned

    def _slots_of_the_missing(self, planned: list[Next], running: list[str]) -> int:
        """Git removes a file before it writes it anew, and a round may look between."""
        seen = {each.case.order.id for each in planned}
        return sum(
            each in running or self._tasks.kind_of(each) in _IN_A_SLOT
            for each in self._missing(seen)
        )

    def _note_pauses(self, ours: Sequence[Order], now: datetime) -> None:
        night = self.night
        night.pauses = pauses.by_agent(ours, self.started, self._crew.answered())
        for key, pause in night.pauses.items():
            in_use = key in agents.keys(night.options)
            if in_use and now < pause.until and not pause.hopeless:
                covered = night.agent_for(pause.order).key not in night.pauses
                self._alarms.paused(key, pause, covered)

    def _stop_if_hopeless(self) -> None:
        """Only once no healthy worker is left."""
        for key, pause in self.night.pauses.items():
            if pause.hopeless and not self.stopping:
                what = "cannot sign in" if pause.ending == Ending.SIGN_IN else "crashes"
                words = outputs.of_last_run(self.night.home, pause.order).reveal()
                self._cannot_go_on(pause.order, f"{key} {what}: {words}")

    def _cannot_go_on(self, order: Order, why: str) -> None:
        cause = why.rstrip(".: ")
        self._alarms.tell_user("work-stopped", order, f"stopping: {cause}")
        self.stop(cause)

    def _next_step(self, entry: Entry, rules: Rules, now: datetime) -> Next | None:
        """None for an order that has no part in this night."""
        order = entry.order
        ours = supervision.machine(order) == rules.machine
        if ours and order.under_way:
            self._handed_over.discard(order.id)
        if under_way := self._tasks.kind_of(order.id):
            self._entries[order.id] = entry
            return Next(Case(order), Step(under_way))
        planned = scheduling.next_step(self._case(entry, ours), rules, now)
        self._with_others.discard(order.id)
        if planned.step == Step.LEAVE:
            self._let_go(entry)
            if order.id not in self._entries and not planned.case.handed_over:
                return None
        elif ours:
            attended = self._crew.attend(entry)
            if not attended:
                self._leave_to_another(order.id)
                return None
        self._entries[order.id] = entry
        return planned

    def _case(self, entry: Entry, ours: bool) -> Case:
        order, named = entry.order, self.night.options.orders
        case = Case(
            order,
            slept=self._sleep.slept(order),
            retries=scheduling.retries(entry.file.checkout.config),
            wanted=queue.is_wanted(entry, named),
            handed_over=order.id in self._handed_over,
        )
        if not case.wanted:
            return case
        if not order.stopped or case.handed_over:
            no_agent = agents.lacking(self.night.options, order)
            case = replace(
                case, agent=self.night.agent_for(order).key, no_agent=no_agent
            )
        if case.handed_over or (ours and supervision.open_run(order)):
            run = self._crew.look(entry)
            case = replace(case, alive=bool(run and run.alive))
            if follower := self._crew.follower(order.id):
                heard = self._sleep.last_heard(follower.last_heard)
                case = replace(
                    case, last_heard=heard, spent_at=follower.reading.spent_at
                )
        taken = ours and not order.finished and not supervision.has_begun(order)
        if case.handed_over or taken or order.status in (Status.PENDING, Status.URGENT):
            case = replace(case, waits_for=self.snapshot.waits_for(entry))
        if ours:
            case = stale.with_result(case, entry, self.snapshot)
            case = replace(case, terms=assuming.terms(self.night, order))
            if reviewer := agents.of_reviewer(self.night.options):
                case = replace(case, reviewer=reviewer.key)
        else:
            case = self._fleet.with_others(case, entry, self.snapshot)
        return case

    def _leave_to_another(self, order_id: str) -> None:
        self._with_others.add(order_id)
        self._entries.pop(order_id, None)
        self._alarms.say(order_id, "is with another `ticketd work` on this machine")

    def _let_go(self, entry: Entry) -> None:
        """If another machine has taken the order over, its worker here must end."""
        order_id = entry.order.id
        if order_id in self._crew.order_ids:
            self._crew.end(order_id, Ending.STOPPED)
            self._crew.let_go(order_id)
            if supervision.machine(entry.order) not in (None, self.night.machine):
                leave = partial(tidying.leave_behind, self.night, entry)
                self._tasks.end_rest(order_id)
                self._tasks.submit(order_id, Step.LEAVE, leave)

    # Acting

    def _carry_out(self, entry: Entry, planned: Next) -> None:
        night, order_id, step = self.night, entry.order.id, planned.step
        if step in _NOT_IN_HAND or self._tasks.kind_of(order_id):
            return
        submit = partial(self._tasks.submit, order_id, step)
        if entry.damaged and step not in _RUNNING:
            submit(partial(runs.mend, night, entry))
        elif step in _ENDED_AS:
            self._crew.end(order_id, _ENDED_AS[step])
        elif step == Step.START and fitting.is_in_vain(entry, self.snapshot):
            submit(partial(fitting.drop, night, entry))
        elif step == Step.START:
            attended = self._crew.attend(entry)
            if attended:
                submit(partial(runs.start, night, entry, self.snapshot))
        elif step == Step.TAKE_OVER:
            named = planned.case.handed_over
            submit(partial(fleet.take_over, night, entry, by_right=named))
        elif step == Step.SETTLE:
            follower = self._crew.follower(order_id)
            ended_as = self._crew.ended_as(order_id)
            submit(partial(runs.settle, night, entry, follower, ended_as))
        elif step == Step.CHECK and not night.interrupt.is_set():
            judge = fitting.judge if fits.unfinished(entry.order) else claim.judge
            submit(partial(judge, night, entry, self.snapshot))
        elif step == Step.REDO:
            submit(partial(stale.send_back, night, entry, planned.why))
        elif step == Step.ASSUME:
            submit(partial(assuming.assume, night, entry))
        elif step == Step.GIVE_BACK:
            submit(partial(runs.give_back, night, entry))
        elif step == Step.GIVE_UP:
            give_up = fitting.give_up if entry.order.fitting else runs.give_up
            submit(partial(give_up, night, entry, planned.why))

    def _note(self, failure: TaskFailure) -> None:
        error, order = failure.error, self._entries[failure.key].order
        if isinstance(error, runs.CannotGoOn):
            self._cannot_go_on(order, str(error))
        elif not isinstance(error, Interrupted):
            self._alarms.step_failed(failure, order)

    def send_what_is_due(self) -> None:
        """A process that is killed between a commit and its notice has told nobody."""
        home = self.night.home
        for entry in self.snapshot.entries:
            order = entry.order
            if supervision.machine(order) != self.night.machine:
                continue
            if order.finished and order.id not in self._entries:
                continue
            with suppress(TicketdError):
                committed = notify.due(home, order) and entry.file.committed()
                if committed:
                    notify.send_due(home, entry.file, committed)

    # Resting and ending

    def _missing(self, seen: Container[str]) -> list[str]:
        """Orders in hand whose files a branch switch, say, has taken away for now."""
        gone = [each for each in self._crew.order_ids if each not in seen]
        archived = self.night.home.main.archived_ids() if gone else set()
        return [each for each in gone if names.without_suffix(each) not in archived]

    def _is_over(self) -> bool:
        steps = {planned.step for planned in self._steps.values()}
        is_busy = self._tasks or self._stacker.busy
        if (is_busy and not self._has_waited_enough()) or self._tower.busy:
            return False
        if self.stopping:
            still_running = bool(steps & _RUNNING)
            for order_id in self._crew.order_ids:
                still_running |= self._crew.end(order_id, Ending.STOPPED)
            return not still_running
        for order_id in self._missing(self._steps):
            self._alarms.say(order_id, "warning: its file is gone. Waiting for it")
            return False
        if self._fleet.holds_the_night(self.snapshot):
            return False
        if Step.HELD_BACK in steps and self._with_others:
            return False
        return steps <= _NOT_IN_HAND and not self.night.options.follow

    def _has_waited_enough(self) -> bool:
        """A stop does not wait for a step that hangs, as on a signing prompt."""
        if not self.night.interrupt.is_set():
            return False
        if self._give_up_at is None:
            self._give_up_at = time.monotonic() + _STOP_SECONDS
        return time.monotonic() > self._give_up_at

    def _rest(self, seen: object, round_seconds: float) -> None:
        stopping = self.stopping
        planned = self._steps.values()
        seconds = rest.longest(self.night, planned, round_seconds, bool(stopping))
        rest.take(
            self.night, seconds, round_seconds, seen, lambda: self.stopping != stopping
        )

    def _lines(self) -> list[progress.ProgressLine]:
        lines = []
        for order_id, planned in sorted(self._steps.items()):
            follower = self._crew.follower(order_id)
            running = follower and planned.step in _RUNNING
            action = follower.reading.action if follower and running else ""
            lines.append(progress.line(planned, action))
        return lines

    def _outcome(self) -> NightOutcome:
        left = any(each.step != Step.LEAVE for each in self._steps.values())
        unstacked = self._stacker.left(self.snapshot)
        stopped = (
            self.stopping if left or unstacked or self._missing(self._steps) else None
        )
        for order_id in self._crew.order_ids:
            self._crew.let_go(order_id)
        entries = [
            entry
            for entry in self._entries.values()
            if supervision.machine(entry.order) in (None, self.night.machine)
        ]
        self._tower.hand_back(entries)
        return NightOutcome(
            entries, self._lines(), stopped, self._spent, unstacked=unstacked
        )
