"""What every step of one `work` shares."""

import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.confinement.bounds import Bounds
from ticketd.drivers import Driver
from ticketd.errors import Refused
from ticketd.landing.ledger import Ledger
from ticketd.ops import notify
from ticketd.protocol.model import Edit, Order
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.printed import Printed
from ticketd.protocol.runs import results, supervision, supervision_moves
from ticketd.protocol.runs.pauses import Pause
from ticketd.protocol.situation import Situation
from ticketd.store import orders, outputs
from ticketd.store.git.branches import Branches
from ticketd.store.home.home import Home
from ticketd.supervisor import agents, sessions, workers
from ticketd.supervisor.options import Options
from ticketd.supervisor.queue import Entry, Snapshot
from ticketd.workspace import leaks
from ticketd.workspace.check import Recipe

Say = Callable[[str, str], None]  # An order's ID, or none, and what has happened.


def warning(texts: Sequence[str]) -> Move:
    """Records them for the digest."""
    return lambda order, at: results.warn(order, texts, at)


class Night(Struct):
    home: Home
    options: Options
    machine: str
    say: Say
    interrupt: threading.Event = field(default_factory=threading.Event)
    wake: threading.Event = field(default_factory=threading.Event)  # To look again.
    # By order, and by the kind of event that begins the run.
    caps: Mapping[tuple[str, str], float] = field(default_factory=dict)
    budget_is_spent: bool = False
    has_confined_work: bool = False  # Any result may come to hold a confined worker's.
    pauses: Mapping[str, Pause] = field(default_factory=dict)  # As of the last round.

    def agent_for(self, order: Order) -> agents.Agent:
        """For its next run."""
        return agents.for_next_run(self.options, order, self.pauses, self.home.clock())

    def write(
        self, entry: Entry, event: str, *moves: Move, role: str = "supervisor"
    ) -> Entry:
        def require_not_lost(order: Order, _: Situation) -> list[Edit]:
            was_ours = supervision.machine(entry.order) == self.machine
            if was_ours and supervision.machine(order) not in (None, self.machine):
                raise Refused(supervision_moves.CHANGED, f"{order.id} is taken over.")
            return []

        moves = require_not_lost, *moves
        change = orders.write(self.home, entry.file, event, role, *moves)
        for text in notify.changed(self.home, change):
            self.warn(entry.order.id, text)
        return Entry(change.file, change.order, committed=True)

    def write_if_unchanged(self, entry: Entry, event: str, *moves: Move) -> Entry:
        def require(order: Order, _: Situation) -> list[Edit]:
            supervision_moves.require_unchanged(order, entry.order)
            return []

        return self.write(entry, event, require, *moves)

    def keeping(self, output: Printed) -> Move:
        """Keeps it on this machine, for the event that the next move records."""

        def keep(order: Order, _: Situation) -> list[Edit]:
            outputs.save(self.home, order, output)
            return []

        return keep

    def warn(self, order_id: str, text: str) -> None:
        self.say(order_id, f"warning: {text}")

    def ledger(self, snapshot: Snapshot) -> Ledger:
        """With the branches as they are now, which a step may just have moved."""
        branches = snapshot.branches
        if not branches.are_current():
            branches = Branches(self.home)
        return replace(snapshot, branches=branches, base=self.options.base).ledger

    def recipe(self, entry: Entry | None) -> Recipe:
        """For an order's workspace and its check or, with none, for the base."""
        file, name = (entry.file, entry.order.id) if entry else (None, "base")
        environ = workers.environment(self.home, file, under_work=True)
        environ["TICKETD_ROLE"] = "worker"
        if entry:
            environ["TICKETD_ORDER"] = name
        return Recipe(
            self.options.setup,
            self.options.check,
            environ,
            self.options.chore_time,
            sessions.folder(self.home, name),
            self.interrupt,
            self.confines_chores(entry),
        )

    def confines_chores(self, entry: Entry | None) -> bool:
        """The set-up, the check and git, which run what the workers have written."""
        options = self.options
        if entry and supervision.was_confined(entry.order):
            return not options.unconfined
        is_due = self.has_confined_work or any(map(options.confines, options.agents))
        return is_due and not options.unconfined

    def bounds(self, entry: Entry, directory: Path, agent: Driver) -> Bounds | None:
        """For the worker that is about to start. None if it is not confined."""
        if not self.options.confines(agent):
            return None
        self.has_confined_work = True
        return self.recipe(entry).runner(self.home, directory).bounds

    def environment(
        self, entry: Entry, directory: Path, agent: Driver
    ) -> dict[str, str]:
        home, recipe = self.home, self.recipe(entry)
        if self.options.confines(agent):
            return leaks.for_host(home, recipe.environ, directory)
        return leaks.environment(home, recipe.environ, directory, bool(recipe.setup))
