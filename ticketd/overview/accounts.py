"""Accounts for every order: where its worker is, and what would make it go on.

`status`, `digest`, `doctor` and the page all read this.
"""

import os
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ticketd.channel import stall_flags, tower_routes
from ticketd.channel.stall_flags import Need
from ticketd.landing.ledger import Ledger
from ticketd.ops import liveness
from ticketd.ops.sessions import going_on
from ticketd.protocol import names, views
from ticketd.protocol.model import FINISHED, Order, Question, Status, standard_status
from ticketd.protocol.moves import assumptions, transitions
from ticketd.protocol.printed import NOTHING_PRINTED, Printed
from ticketd.protocol.runs import accounting, supervision
from ticketd.protocol.runs.accounting import Activity, Worker
from ticketd.protocol.runs.dependencies import Node, reachable
from ticketd.protocol.runs.results import Result, ResultState
from ticketd.store import nights, outputs, run_locks, supervisors
from ticketd.store.git import branches
from ticketd.store.git.branches import Branches
from ticketd.store.git.commits import Commits
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, Row
from ticketd.supervisor.queue import Snapshot, entry_of
from ticketd.workspace import places

__all__ = ["NOTHING", "Accounts", "Need", "OrderAccount"]


class Holds:
    """It asks the supervisor's own `Snapshot`, so that both give the same reasons."""

    def __init__(self, home: Home, listing: Listing, rows: list[Row]) -> None:
        self._home = home
        self._listing = listing
        self._rows = [row for row in rows if row.heading]
        self._branches = Branches(home)
        self._commits = Commits(home, home.main.folder)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self._home, self._needed, self._branches, self._commits)

    def has_branch(self, row: Row) -> bool:
        return self._may_have_work and row.id in self._branches.of_orders

    def _needed(self, order: Order) -> list[Order]:
        return self._snapshot.needed(order) if order.depends_on else []

    @cached_property
    def _may_have_work(self) -> bool:
        return branches.may_have_work(self._home)

    def on(self, row: Row) -> tuple[str, ...]:
        """A phrase for each reason why the order cannot start yet."""
        if not accounting.is_queued(row.heading["status"]):
            return ()
        if row.in_head and not row.heading["depends_on"]:
            return ()
        return self._snapshot.waits_for(entry_of(row))

    def for_good(self, row: Row) -> bool:
        """Whether it could not start even if the orders before it were finished."""
        if not self.on(row):
            return False
        entry, graph = entry_of(row), self._snapshot.graph
        node = Node.of(entry.order)
        if graph.cycle(node) or graph.unknown(node) or not row.in_head:
            return True
        needed = self._needed(entry.order)
        return all(self._will_not_change(each) for each in needed)

    def _will_not_change(self, order: Order) -> bool:
        if not (Node.of(order).released or self.ledger.releases(order)):
            return False
        result = self.ledger.result(order)
        stale = result is not None and result.state == ResultState.STALE
        return not (stale or self.ledger.dependencies.has_moved(order))

    def behind(self, order_id: str) -> list[str]:
        """The queued orders that wait for this one, directly or through others."""
        found = reachable([order_id], lambda each: self._dependants.get(each, ()))
        return sorted(found - {order_id})

    @cached_property
    def _dependants(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for row in self._rows:
            queued = accounting.is_queued(row.heading["status"])
            if queued and row.heading["depends_on"]:
                for needed in self._snapshot.needs(entry_of(row).order):
                    found.setdefault(needed, set()).add(row.id)
        return found

    @cached_property
    def _depended_on(self) -> set[str]:
        return {name for row in self._rows for name in row.heading["depends_on"]}

    @cached_property
    def _snapshot(self) -> Snapshot:
        """Of thousands of orders, it has only those that can matter to the queue."""
        matter = [
            row
            for row in self._rows
            if row.heading["depends_on"] or not row.in_head or self._is_needed(row)
        ]
        entries = [entry_of(row) for row in matter]
        return Snapshot(
            self._home, self._listing, entries, self._branches, self._commits
        )

    def _is_needed(self, row: Row) -> bool:
        spellings = (row.id, row.heading["id"], names.unprefixed(row.id))
        return not self._depended_on.isdisjoint(spellings)


class OrderAccount(Struct, frozen=True):
    worker: Worker
    waits_for: tuple[str, ...] = ()  # Why a queued order cannot start yet.
    command: str | None = None  # It stands still until somebody runs this.
    transcript: str | None = None
    need: Need | None = None  # What its live worker needs a person for.
    workspace: str | None = None
    kept: str | None = None  # The folder with what its workspace had besides commits.

    def worker_json(self) -> views.Json:
        return self.worker.to_json() | {"workspace": self.workspace}

    @property
    def why(self) -> str:
        if self.need:
            return stall_flags.phrase(self.need)
        return self.worker.why

    @property
    def stalled(self) -> bool:
        """Its worker has gone or is stuck, and only a person can mend that."""
        exited = self.worker.state == Activity.EXITED and self.command is not None
        return exited or self.need is not None


NOTHING = OrderAccount(Worker())


class Accounts:
    """For one look at the orders. It reads only those that have a worker or a queue."""

    def __init__(self, home: Home, listing: Listing, rows: list[Row]) -> None:
        self._rows = rows
        self._home = home
        self.holds = Holds(home, listing, rows)
        self._with_runs = run_locks.ids_with_runs(home)
        self._needs = stall_flags.current(home)
        self._found: dict[str, OrderAccount] = {}

    def of(self, row: Row) -> OrderAccount:
        if row.name not in self._found:
            self._found[row.name] = self._with_places(row, self._find(row))
        return self._found[row.name]

    def not_assumed(self, order: Order, question: Question) -> str | None:
        """Why the order is parked on that question in spite of `--assume`."""
        if not (order.supervised and question in order.awaited and self._last_night):
            return None
        by_agent = self._last_night.terms
        terms = by_agent.get((order.agent or "").lower()) or by_agent.get("")
        if not terms:
            return None
        return assumptions.bar(question, terms) or assumptions.obstacle(order, terms)

    @cached_property
    def _last_night(self) -> nights.SavedNight | None:
        return nights.latest(self._home)

    def _with_places(self, row: Row, account: OrderAccount) -> OrderAccount:
        if row.id not in self._with_runs and not self.holds.has_branch(row):
            return account
        workspace = places.existing(self._home, row.id)
        kept = places.kept(self._home, row.id)
        return replace(
            account,
            workspace=str(workspace) if workspace else None,
            kept=str(kept) if kept else None,
        )

    def _find(self, row: Row) -> OrderAccount:
        status = standard_status(row.heading["status"])
        if status in FINISHED and not row.in_hand:
            return NOTHING
        has_had_worker = row.in_hand or row.id in self._with_runs or self._need(row)
        if status == Status.IN_PROGRESS and not has_had_worker:
            return NOTHING  # Nothing is known of an agent that ticketd did not start.
        if not (row.pickled or has_had_worker):
            return self._untouched(row, status)
        home, file, order = self._home, row.file, row.order()
        run = liveness.last_run(run_locks.of_order(home, file, order.id))
        seen = liveness.seen(home, file, order, run)
        worker = accounting.worker(order, seen)
        if not (run and run.alive) and self.holds.ledger.has_landed(order):
            return NOTHING  # A fit may have been under way when it landed.
        transcript = None
        if run and run.transcript and os.path.exists(run.transcript):
            transcript = run.transcript
        command = None
        if not seen.attended:
            command = self._command(row, order, worker)
        waits_for = self.holds.on(row) if worker.state == Activity.QUEUED else ()
        return OrderAccount(
            worker, waits_for, command, transcript, self._need(row, worker)
        )

    def result(self, row: Row) -> Result | None:
        """With no branch, an order is read only if it is recent. Most are neither."""
        if standard_status(row.heading["status"]) not in FINISHED:
            return None
        if self.holds.has_branch(row) or self._is_recent(row):
            return self.holds.ledger.result(row.order())
        return None

    def _is_recent(self, row: Row) -> bool:
        last = self._night
        return last is not None and row.changed_since(last.started.timestamp())

    def output(self, row: Row) -> Printed:
        """Behind the way in which its last run or check has ended."""
        last = (
            supervision.latest(row.order(), "ended", "check") if row.pickled else None
        )
        if last is None:
            return NOTHING_PRINTED
        return outputs.of_event(self._home, row.order(), last.number)

    def refusals(self, order: Order) -> list[str]:
        return outputs.refusals(self._home, order)

    def is_for_the_user(self, order: Order, question: Question) -> bool:
        return question.user_only or self.no_tower_for(order)

    def no_tower_for(self, order: Order) -> bool:
        if supervisors.has_tower(self._home, order.id):
            return False
        if self._tower_is_gone:
            return True
        # An agent that something else started may have its own way to a Tower.
        started_by_run = order.id in self._with_runs and not self._home.settings.remote
        return (order.supervised or started_by_run) and not self._has_tower

    def who_renews(self, row: Row) -> str:
        at_limit = 0 < row.checkout.config.max_retries <= row.heading["renew_count"]
        if at_limit or row.in_hand or self._tower_is_gone:
            return "user"
        return "tower"

    # Orders one by one

    def _untouched(self, row: Row, status: str | None) -> OrderAccount:
        """An order with no records. There may be thousands, so none is read."""
        if accounting.is_queued(row.heading["status"]):
            worker = Worker(Activity.QUEUED)
            return OrderAccount(worker, self.holds.on(row), self._to_begin(row))
        if status == Status.PENDING:
            return OrderAccount(Worker(), command=going_on.run_command(row.id))
        if status == Status.PAUSED:
            command = going_on.run_command(row.id)
            return OrderAccount(Worker(Activity.PAUSED), command=command)
        if status == Status.BLOCKED:
            return OrderAccount(Worker(), command=self._to_renew(row))
        return NOTHING

    def _need(self, row: Row, worker: Worker | None = None) -> Need | None:
        """A flag outlives a worker that is killed, and then the lock is right."""
        if worker and worker.state not in (Activity.RUNNING, Activity.NONE):
            return None
        return self._needs.get(row.id) or self._needs.get(row.heading["id"])

    def _command(self, row: Row, order: Order, worker: Worker) -> str | None:
        if order.status == Status.BLOCKED:
            return None if transitions.holding_up(order) else self._to_renew(row)
        if worker.state in (Activity.RUNNING, Activity.PARKED, Activity.ELSEWHERE):
            return None
        if worker.state == Activity.NONE and order.status != Status.PENDING:
            return None
        queued = worker.state == Activity.QUEUED
        if queued and self._is_in_the_queue(order.id):
            return None
        if queued and not order.supervised and row.id not in self._with_runs:
            return self._to_begin(row)
        return going_on.command(self._home, order)

    def _to_renew(self, row: Row) -> str:
        return f"ticketd renew {row.id} --by {self.who_renews(row)}"

    def _to_begin(self, row: Row) -> str | None:
        """The command for an order that has never had a worker here."""
        last = self._night
        if self._is_in_the_queue(row.id):
            return None
        if last and last.queue and row.id not in last.queue:
            return last.hint(self._home.clock(), [row.id])
        if last:
            return last.hint(self._home.clock())
        if row.heading["depends_on"] or self._has_a_queue:
            return "ticketd work -- AGENT"
        return going_on.run_command(row.id)

    @cached_property
    def _has_a_queue(self) -> bool:
        """`run` suits a lone order. It would take one of several from the queue."""
        statuses = (row.heading.get("status") for row in self._rows)
        return sum(map(accounting.is_queued, statuses)) > 1

    def _is_in_the_queue(self, order_id: str) -> bool:
        """Whether a `work` that is running here will come to it."""
        if not self._work_is_running:
            return False
        return self._night is None or self._night.takes(order_id)

    # What holds for all of them, found once

    @cached_property
    def _tower_is_gone(self) -> bool:
        return liveness.tower_is_gone(self._home)

    @cached_property
    def _has_tower(self) -> bool:
        return tower_routes.has_tower(self._home)

    @cached_property
    def _work_is_running(self) -> bool:
        return supervisors.any_running(self._home)

    @cached_property
    def _night(self) -> nights.SavedNight | None:
        return nights.latest(self._home)
