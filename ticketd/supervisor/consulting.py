"""One call of an agent that may only read: the unattended Tower, or the reviewer.

It runs under a guardian, so a later `work` can see out an earlier one's call.
"""

import json
import threading
import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ticketd import drivers
from ticketd.drivers import events
from ticketd.drivers.events.reading import one_line
from ticketd.drivers.prompts import ORDER_FILE, Role
from ticketd.errors import TicketdError
from ticketd.guardian import guardian, transcript
from ticketd.protocol import config, views
from ticketd.protocol.model import Event
from ticketd.protocol.printed import Printed
from ticketd.protocol.runs.endings import Ending
from ticketd.protocol.runs.tower_calls import Reply
from ticketd.store import files, rulings, run_locks
from ticketd.store.git import work_branches, worktrees
from ticketd.store.run_locks import RunNote
from ticketd.supervisor import jobs, sessions, workers
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry
from ticketd.supervisor.sessions import Follower

_GRACE_SECONDS = 2
_GLANCE_SECONDS = 0.2
_DETAIL_CHARS = 300


class Material(Struct, frozen=True):
    base: str  # It runs in a checkout of this, so no setting of a worker's applies.
    given: views.Json  # Its input, beside the order and the rulings.
    beside: Mapping[str, str] = {}  # Long texts, by the name of their file.


class Consultation(Struct, frozen=True):
    night: Night
    entry: Entry
    role: Role
    begun: Event
    time_limit: timedelta

    @property
    def view(self) -> Path:
        """A checkout of the base for this call alone, without the worker's files."""
        name = f"{self.role.name}-{self.entry.order.id}"
        return worktrees.path_of(self.night.home, name)

    @property
    def _lock(self) -> run_locks.WorkerLock:
        home, order_id = self.night.home, self.entry.order.id
        name = run_locks.of_order(home, self.entry.file, order_id).name
        called = f"{self.role.title} of {order_id}"
        return run_locks.named(home, f"{self.role.name}-{name}", called)

    def make(self, driver: drivers.Driver, material: Material, news: str) -> Reply:
        """`news` is said once the agent runs."""
        ended = threading.Event()
        try:
            guardian.start(self._lock, self._prepare(driver, material), ended.set)
        except (TicketdError, OSError) as error:
            return self._failed("could not be started", Printed(str(error)))
        self.night.say(self.entry.order.id, news)
        return self._await(ended)

    def adopt(self) -> Reply:
        return self._await(threading.Event())

    def tidy(self) -> None:
        work_branches.discard(self.night.home, self.view)

    def _prepare(
        self, driver: drivers.Driver, material: Material
    ) -> guardian.GuardedLaunch:
        home, role = self.night.home, self.role
        if cap := self.night.caps.get((self.entry.order.id, self.begun.kind)):
            driver = driver.with_cap(cap) or driver
        self.tidy()
        commit = worktrees.base_commit(home, material.base)
        worktrees.add_detached(home, self.view, commit)
        logs = sessions.folder(home, self.entry.order.id)
        folder = logs / role.name  # Its own, since the host may read all of it.
        order = self._order()
        # A host's file tool cuts long lines short, so it gets many.
        standing = [each.to_json() for each in rulings.read(home)]
        given = {"order": order, "rulings": standing, **material.given}
        input_text = json.dumps(given, ensure_ascii=False, indent=1) + "\n"
        beside = {ORDER_FILE: order["text"], **material.beside}
        job = jobs.of_call(home, commit, driver, self.view)
        launch = driver.read_only(role, folder / role.input_name, input_text, job)
        long_texts = {folder / name: text for name, text in beside.items()}
        for place, content in {**launch.files, **long_texts}.items():
            files.save_state(place, content.encode())
        return guardian.GuardedLaunch(
            launch.argv,
            self.view,
            workers.environment(home, None, self.view, under_work=True),
            logs / f"{role.name}.log",
            launch.stdin.encode(),
            RunNote([driver.program, *driver.words], call=self.begun.number),
        )

    def _order(self) -> views.Json:
        file, order = self.entry.file, self.entry.order
        minutes = config.timeout_minutes(order.timeout, file.checkout.config)
        shown = views.order(order, file.relative, minutes)
        return shown | {"text": file.read_with_text()[1]}

    def _await(self, ended: threading.Event) -> Reply:
        lock, cut_short, follower = self._lock, "", None
        while True:
            run = guardian.look(lock)
            if run is None or run.note.call != self.begun.number:
                return Reply(failure=self._lost)
            follower = follower or Follower(self.night.home, self.entry.order.id, run)
            follower.run = run
            if not run.alive:
                return self._read(follower, cut_short)
            if not cut_short:
                cut_short = self._why_end(follower)
                if cut_short:
                    guardian.stop(lock, _GRACE_SECONDS)
            if ended.wait(_GLANCE_SECONDS):
                ended.clear()

    @property
    def _lost(self) -> str:
        why = "it was killed, or the machine went down"
        return f"{self.role.title}'s call was lost: {why}."

    def _why_end(self, follower: Follower) -> str:
        title = self.role.title
        follower.catch_up()
        spent_at = follower.reading.spent_at
        if spent_at and spent_at <= self.night.home.clock():
            return f"{title} has failed, and did not exit."
        if self.night.interrupt.is_set():
            return f"`ticketd work` was stopped before t{title[1:]} had decided."
        seconds = self.time_limit.total_seconds()
        if time.time() - follower.run.started_at > seconds:
            return f"{title} gave no reply within {seconds / 60:g} minutes."
        return ""

    def _read(self, follower: Follower, cut_short: str) -> Reply:
        over = follower.exit(None)
        if over.ending in (Ending.STOPPED, Ending.LOST):
            return Reply(None, cut_short or self._lost, over)
        if over.ending not in (Ending.UNFINISHED, Ending.HELD_UP):
            what = "crashed" if over.ending == Ending.CRASHED else "cannot go on"
            failed = self._failed(f"{what}: {over.detail}", over.output)
            return replace(failed, over=over)
        printed = transcript.read(Path(follower.run.transcript or ""))[0]
        lines = printed.decode(errors="replace").split("\n")
        now = self.night.home.clock()
        return Reply(events.reply(self.role, follower.host, lines, now), "", over)

    def _failed(self, what: str, output: Printed) -> Reply:
        """The output may hold a secret. It goes to the terminal, and into no record."""
        failure = f"{self.role.title} {what}"
        shown = one_line(output.reveal(), _DETAIL_CHARS)
        self.night.warn(self.entry.order.id, f"{failure}: {shown}")
        return Reply(None, f"{failure}.")
