"""What every step of one `work` shares."""

import threading
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, field

from ticketd.ops import notify
from ticketd.protocol.moves.plan import Move
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.supervisor import workers
from ticketd.supervisor.chores import Chores
from ticketd.supervisor.options import Options
from ticketd.supervisor.queue import Entry

Say = Callable[[str, str], None]  # An order's ID, or none, and what has happened.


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

    def environment(self, entry: Entry, directory: Path) -> dict[str, str]:
        environ = workers.environment(self.home, entry.file, directory, under_work=True)
        return environ | {"TICKETD_ORDER": entry.order.id}

    def chores(self, entry: Entry, directory: Path) -> Chores:
        environ = self.environment(entry, directory)
        limit = self.options.chore_time
        return Chores(self.home, entry.order.id, environ, limit, self.interrupt)
