"""The supervisor's surroundings in memory: orders, processes, the sent log, a clock.

Every decision comes from the real tables in `protocol/`. The loop that carries them out
is a model of `supervisor/`, which `night.py` runs for real.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from types import SimpleNamespace

from tests.reliability.promises import require
from tests.reliability.supervisor_code import Code
from tests.support import Clock
from ticketd.errors import Refused
from ticketd.landing import starts
from ticketd.protocol.config import Config
from ticketd.protocol.model import Status
from ticketd.protocol.moves import assumptions, plan
from ticketd.protocol.notices import notifications
from ticketd.protocol.notices.notifications import Audience, Facts
from ticketd.protocol.runs import (
    accounting,
    pauses,
    results,
    scheduling,
    slots,
    supervision,
    supervision_moves,
)
from ticketd.protocol.runs.dependencies import Graph, Node
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.scheduling import Case, Next, Rules, Step
from ticketd.protocol.runs.supervision_moves import Exit
from ticketd.protocol.situation import Situation
from ticketd.supervisor.steps import stale

MACHINE = "here"
HOST = "claude"
RETRIES = 2
_PATIENCE_SECONDS = 600
_ENDED_AS = {
    Step.END: Ending.STOPPED,
    Step.PARK: Ending.PARKED,
    Step.END_SILENT: Ending.SILENT,
}
_IN_A_SLOT = {Step.WATCH, *_ENDED_AS, Step.START, Step.SETTLE, Step.CHECK}


@dataclass
class Process:
    event: int
    started: datetime
    last_heard: datetime
    alive: bool = True
    answered: bool = False  # By the model.
    stuck: bool = False  # It will never print or exit of its own accord.
    exit: Exit | None = None  # None while it lives, and if nobody saw it end.


def occasions(order, questions=()):
    """What a notice tells of: these questions, and the status as it was last set."""
    status = supervision.latest(order, "status")
    found = {(order.id, order.status, status and status.number)}
    return found | {(order.id, each.number) for each in questions}


class World:
    def __init__(self, orders, jobs):
        self.clock = Clock()
        self.orders = {order.id: order for order in orders}
        self.jobs = jobs
        self.code = Code(MACHINE)
        self.processes = {}
        self.supervisor_since = None  # None while no supervisor runs.
        self.under_way = {}  # By order, the step and the rest of its work.
        self.sent_log = {}
        self.has_tower = True
        self.terms = None  # What may be assumed.
        self.broken_routes = set()
        self.bad_work = set()  # The orders whose check would fail.
        self.told = {audience: set() for audience in Audience}
        self.knows_of_pause = False
        self.has_stopped = False  # The user is told, and `work` exits.
        self.api_is_down = False
        self.happened = Counter()

    def write(self, order_id, *moves, notify=True):
        """Without `notify`, the writer is killed between its commit and the notice."""
        order = self.orders[order_id]
        edits = plan.edits_of(order, moves, Situation(self.clock(), Config()))
        self.orders[order_id] = plan.after(order, edits)
        if notify:
            self.send_due(order_id)

    # Notices

    def facts(self, later=0):
        now = self.clock().timestamp() + later
        return Facts(now, self.sent_log.get, _PATIENCE_SECONDS, not self.has_tower)

    def due(self, order, later=0):
        audiences = [Audience.USER]
        if self.has_tower:
            audiences.append(Audience.TOWER)
        return notifications.due(order, self.facts(later), *audiences)

    def send_due(self, order_id):
        for notice in self.due(self.orders[order_id]):
            self._send(notice)

    def _send(self, notice):
        audience, order = notice.row.audience, notice.order
        if audience in self.broken_routes:
            self.happened["failed send"] += 1
            return
        if notice.row.kind == "done":
            check = supervision.latest(order, "check")
            passed = check and check.value == "passed"
            require(6, passed, f"{order.id} is announced as done before its check")
        self.sent_log |= dict.fromkeys(notice.keys, self.clock().timestamp())
        self.told[audience] |= occasions(order, notice.questions)
        self.happened[f"told {audience} {notice.row.kind}"] += 1

    # What the tables are given

    def is_alive(self, order_id):
        return order_id in self.processes and self.processes[order_id].alive

    def account(self, order):
        known = None
        if process := self.processes.get(order.id):
            ended = process.exit and process.exit.at
            known = accounting.Process(
                process.alive, process.started, ended, process.last_heard, process.event
            )
        attended = order.supervised and self.supervisor_since is not None
        seen = accounting.Seen(self.clock(), MACHINE, known, attended)
        return accounting.worker(order, seen)

    def rules(self):
        orders = list(self.orders.values())
        since = self.supervisor_since or self.clock()
        answered = [name for name, each in self.processes.items() if each.answered]
        failing = slots.failing_alike(orders, since)
        return Rules(
            MACHINE,
            self.jobs,
            pauses=pauses.by_agent(orders, since, answered),
            crashed_alike=failing.to_give_back if failing else (),
        )

    def next_steps(self):
        """What the table says of each order, before the slots are given out."""
        now, orders = self.clock(), list(self.orders.values())
        rules = self.rules()
        graph = Graph([Node.of(order) for order in orders])
        ledger = self.code.ledger(self.orders)

        def waits_for(entry):
            unfinished = graph.holding_back(Node.of(entry.order))
            return tuple(unfinished or ledger.holding_back(entry.order))

        snapshot = SimpleNamespace(ledger=ledger, waits_for=waits_for)
        steps = []
        for order in orders:
            entry = SimpleNamespace(order=order)
            process = self.processes.get(order.id)
            case = Case(
                order,
                RETRIES,
                alive=self.is_alive(order.id),
                last_heard=process and process.last_heard,
                agent=HOST,
                terms=self.terms,
                waits_for=waits_for(entry),
            )
            case = stale.with_result(case, entry, snapshot)
            steps.append(scheduling.next_step(case, rules, now))
        return steps

    # The supervisor

    def start_supervisor(self):
        self.supervisor_since = self.clock()
        for order_id in self.orders:
            self.send_due(order_id)

    def kill_supervisor(self):
        self.supervisor_since = None
        self.under_way.clear()

    def round(self):
        """Begins the steps that are due, and returns the plan."""
        steps = []
        for each in self.next_steps():
            if task := self.under_way.get(each.case.order.id):
                each = Next(each.case, task[0])
            steps.append(each)
        orders = list(self.orders.values())
        failing = slots.failing_alike(orders, self.supervisor_since)
        if failing and (failing.for_good or failing.crashed):
            self.knows_of_pause = True
            self.happened["queue paused"] += 1
        in_use = sum(each.step in _IN_A_SLOT for each in steps)
        rules = self.rules()
        planned = slots.plan(steps, rules, in_use, failing)
        pause = rules.pauses.get(HOST)
        if pause and pause.needs_test:
            starts = [each for each in planned if each.step == Step.START]
            new = [each for each in starts if each.case.order.id not in self.under_way]
            require(6, len(new) <= 1, "several runs test the host at once")
            require(6, not new or self.clock() >= pause.until, "a run breaks a pause")
            self.happened["tests of the host"] += len(new)
        self.has_stopped = bool(pause and pause.hopeless and not in_use)
        new = {e.step for e in planned if e.case.order.id not in self.under_way}
        if Step.ASSUME in new:
            in_use = sum(each.step in _IN_A_SLOT for each in planned)
            require(6, in_use < self.jobs, "an assumption is made with no slot idle")
        for each in planned:
            self._begin(each)
        return planned

    def _begin(self, planned):
        order, step = planned.case.order, planned.step
        if order.id in self.under_way:
            return
        self.happened[f"step {step}"] += 1
        tasks = {
            Step.START: self._start,
            Step.SETTLE: self._settle,
            Step.CHECK: self._check,
            Step.REDO: partial(self._redo, planned.why),
            Step.ASSUME: self._assume,
            Step.GIVE_BACK: self._give_back,
            Step.GIVE_UP: partial(self._give_up, planned.why),
        }
        if step in _ENDED_AS:
            self.end(order.id, Exit(_ENDED_AS[step], at=self.clock()))
        elif step in tasks:
            self.under_way[order.id] = step, tasks[step](order)
        if step == Step.START and order.status != Status.IN_PROGRESS:
            for needed in order.depends_on:
                sound = self.is_sound(needed)
                require(7, sound, f"{order.id} starts on unchecked or stale {needed}")
        if step == Step.START:
            resets = map(supervision.limit_reset, self.orders.values())
            limited = any(reset and self.clock() < reset for reset in resets)
            require(6, not limited, f"{order.id} starts during a known usage limit")

    def is_sound(self, order_id):
        """It has passed, with the present work of all below it. No table is asked."""
        order = self.orders[order_id]
        check = supervision.latest(order, "check")
        if order.status != Status.DONE or not check or check.value != "passed":
            return False
        tips = self.code.of_orders
        return check.fact("commit") == tips[order_id] and all(
            self.is_sound(each) and self.code.contains(tips[order_id], tips[each])
            for each in order.depends_on
        )

    def advance(self, order_id):
        """A step goes on to its next `yield`, where anything else may happen."""
        try:
            next(self.under_way[order_id][1])
        except (StopIteration, Refused):
            del self.under_way[order_id]

    def end(self, order_id, how):
        process = self.processes[order_id]
        process.alive, process.exit = False, how

    def _record(self, seen, move):
        supervision_moves.require_unchanged(self.orders[seen.id], seen)
        self.write(seen.id, move, notify=False)
        return self.orders[seen.id]

    def _start(self, seen):
        seen = self._record(
            seen, lambda order, at: supervision_moves.take(order, MACHINE, at)
        )
        yield
        start = starts.of(self.code.ledger(self.orders), seen)
        self.code.of_orders[seen.id] = start.begin
        for step in start.steps:
            self.code.commit(seen.id, step.commit)
        seen = self._record(
            seen, lambda order, at: results.build_on(order, start.footing, at)
        )
        yield from self._launch(seen)

    def _launch(self, seen):
        seen = self._record(
            seen, lambda order, at: supervision_moves.begin_run(order, HOST, at)
        )
        yield
        require(6, not self.is_alive(seen.id), f"{seen.id} has two workers")
        event = supervision.open_run(seen).number
        self.processes[seen.id] = Process(event, self.clock(), self.clock())

    def _settle(self, seen):
        process, over = self.processes.get(seen.id), Exit(Ending.LOST)
        if process and process.event == supervision.open_run(seen).number:
            over = process.exit or over

        def end(order, at):
            return supervision_moves.end_run(order, over, at)

        self.write(seen.id, end, notify=False)
        ending = supervision.latest(self.orders[seen.id], "ended").value
        self.happened[f"ended {ending}"] += 1
        yield
        self.send_due(seen.id)

    def _check(self, seen):
        tip = self.code.of_orders[seen.id]

        def verdict(order, at):
            if seen.id in self.bad_work:
                return supervision_moves.fail_check(order, tip, "a test fails", at)
            return supervision_moves.pass_check(order, tip, True, at)

        self._record(seen, verdict)
        yield
        self.send_due(seen.id)

    def _redo(self, why, seen):
        self._record(seen, lambda order, at: results.redo(order, why, [], at))
        yield
        self.send_due(seen.id)

    def _assume(self, seen):
        self._record(seen, lambda order, at: assumptions.assume(order, self.terms, at))
        yield
        self.send_due(seen.id)

    def _give_back(self, seen):
        self._record(seen, supervision_moves.give_back)
        yield

    def _give_up(self, why, seen):
        self._record(seen, lambda order, at: supervision_moves.give_up(order, why, at))
        yield
        self.send_due(seen.id)
