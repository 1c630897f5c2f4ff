"""What every step of one `work` shares."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.landing.ledger import Ledger
from ticketd.ops import notify
from ticketd.protocol.model import Edit, Order
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.runs import results, supervision_moves
from ticketd.protocol.situation import Situation
from ticketd.store import orders
from ticketd.store.git.branches import Branches
from ticketd.store.home.home import Home
from ticketd.supervisor import sessions, workers
from ticketd.supervisor.options import Options
from ticketd.supervisor.queue import Entry, Snapshot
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

    def write(
        self, entry: Entry, event: str, *moves: Move, role: str = "supervisor"
    ) -> Entry:
        change = orders.write(self.home, entry.file, event, role, *moves)
        for warning in notify.changed(self.home, change):
            self.say(entry.order.id, f"warning: {warning}")
        return Entry(change.file, change.order, committed=True)

    def write_if_unchanged(self, entry: Entry, event: str, *moves: Move) -> Entry:
        def require(order: Order, _: Situation) -> list[Edit]:
            supervision_moves.require_unchanged(order, entry.order)
            return []

        return self.write(entry, event, require, *moves)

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
        options, logs = self.options, sessions.folder(self.home, name)
        limit = options.chore_time
        return Recipe(
            options.setup, options.check, environ, limit, logs, self.interrupt
        )

    def environment(self, entry: Entry, directory: Path) -> dict[str, str]:
        return dict(self.recipe(entry).runner(self.home, directory).environ)
