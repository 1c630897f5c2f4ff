"""One call of the unattended Tower, from its record to the answers, on a thread."""

import json
import threading
import time
from pathlib import Path

from msgspec import Struct

from ticketd import drivers
from ticketd.drivers.base import one_line
from ticketd.errors import Refused, TicketdError
from ticketd.guardian import guardian, transcript
from ticketd.protocol import config, names, views
from ticketd.protocol.model import By, Edit, Event, Order, Question
from ticketd.protocol.runs import supervision, supervision_moves, tower_calls
from ticketd.protocol.runs.tower_calls import Reply
from ticketd.protocol.situation import Situation
from ticketd.store import files, run_locks
from ticketd.store.git import work_branches, worktrees
from ticketd.store.run_locks import RunNote
from ticketd.supervisor import sessions, workers
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry
from ticketd.supervisor.tower import tower_sources

_GRACE_SECONDS = 2
_GLANCE_SECONDS = 0.2
_DETAIL_CHARS = 300
_LOST = "The Tower's call was lost: it was killed, or the machine went down."
_FAILURES = {
    drivers.Ending.LIMIT: "The Tower has met a usage limit",
    drivers.Ending.SIGN_IN: "The Tower cannot sign in",
}


def attend(night: Night, entry: Entry) -> None:
    """Makes the call that is due, or sees out one that an earlier `work` has begun."""
    if begun := tower_calls.open_call(entry.order):
        _Call(night, entry, begun).adopt()
        return
    tower = night.options.tower
    assert tower

    def begin(order: Order, at: Situation) -> list[Edit]:
        if supervision.machine(order) != night.machine:
            raise Refused(
                supervision_moves.CHANGED, f"{order.id} has changed meanwhile."
            )
        return tower_calls.begin_call(order, tower.name, at)

    before = tower_calls.waiting(entry.order)
    entry = night.write(entry, "tower", begin, role=By.TOWER)
    _say_outcomes(night, entry.order, before)
    if begun := tower_calls.open_call(entry.order):
        _Call(night, entry, begun).make(tower)


def _say_outcomes(night: Night, order: Order, questions: list[Question]) -> None:
    for question in filter(None, (order.find(each.number) for each in questions)):
        if question.answer and question.cited:
            said = f"is decided by the Tower: {question.answer.text}"
        elif question.escalation and not question.settled:
            said = f"goes to you: {question.escalation.text}"
        else:
            continue
        night.say(order.id, f"{question.ref} {one_line(said, _DETAIL_CHARS)}")


class _Call(Struct, frozen=True):
    night: Night
    entry: Entry
    begun: Event

    @property
    def lock(self) -> run_locks.WorkerLock:
        home, order_id = self.night.home, self.entry.order.id
        name = run_locks.of_order(home, self.entry.file, order_id).name
        return run_locks.named(home, f"tower-{name}", f"The Tower of {order_id}")

    @property
    def view(self) -> Path:
        """A checkout of the base for this call alone, without the worker's files."""
        return worktrees.path_of(self.night.home, f"tower-{self.entry.order.id}")

    def make(self, tower: drivers.Driver) -> None:
        ended = threading.Event()
        try:
            guardian.start(self.lock, self._prepare(tower), ended.set)
        except (TicketdError, OSError) as error:
            cause = one_line(str(error), _DETAIL_CHARS)
            self._conclude(Reply(failure=f"The Tower could not be started: {cause}"))
            return
        batch = tower_calls.batch(self.entry.order, self.begun)
        refs = names.refs([question.number for question in batch])
        self.night.say(self.entry.order.id, f"has called the Tower for {refs}")
        self._conclude(self._await(ended))

    def adopt(self) -> None:
        self._conclude(self._await(threading.Event()))

    def _prepare(self, tower: drivers.Driver) -> guardian.Launch:
        home, order = self.night.home, self.entry.order
        base = tower_sources.first_commit(order, "base") or self.night.options.base
        work_branches.discard(home, self.view)
        worktrees.add_detached(home, self.view, worktrees.base_commit(home, base))
        # A folder of its own, since the host is allowed to read all of it.
        folder = sessions.folder(home, order.id)
        launch = tower.tower(folder / "tower" / "questions.json", self._input())
        for place, content in launch.files.items():
            files.save_state(place, content.encode())
        return guardian.Launch(
            launch.argv,
            self.view,
            workers.environment(home, None, self.view, under_work=True),
            folder / "tower.log",
            launch.stdin.encode(),
            RunNote([tower.program, *tower.words], call=self.begun.number),
        )

    def _input(self) -> str:
        file, order = self.entry.file, self.entry.order
        minutes = config.timeout_minutes(order.timeout, file.checkout.config)
        shown = views.order(order, file.relative, minutes)
        shown["text"] = file.read_with_text()[1]
        questions = map(views.question, tower_calls.batch(order, self.begun))
        given = {"order": shown, "questions": list(questions)}
        # A host's file tool cuts long lines short, so it gets many.
        return json.dumps(given, ensure_ascii=False, indent=1) + "\n"

    def _await(self, ended: threading.Event) -> Reply:
        lock, cut_short = self.lock, ""
        while True:
            run = guardian.look(lock)
            if run is None or run.note.call != self.begun.number:
                return Reply(failure=_LOST)
            if not run.alive:
                return self._read(run, cut_short)
            if not cut_short:
                cut_short = self._why_end(run)
                if cut_short:
                    guardian.stop(lock, _GRACE_SECONDS)
            if ended.wait(_GLANCE_SECONDS):
                ended.clear()

    def _why_end(self, run: guardian.Run) -> str:
        if self.night.interrupt.is_set():
            return "`ticketd work` was stopped before the Tower had decided."
        seconds = self.night.options.tower_time.total_seconds()
        if time.time() - run.started_at > seconds:
            return f"The Tower gave no reply within {seconds / 60:g} minutes."
        return ""

    def _read(self, run: guardian.Run, cut_short: str) -> Reply:
        driver, now = drivers.driver_for(run.note.command), self.night.home.clock()
        printed = transcript.read(Path(run.transcript or ""))[0]
        lines = printed.decode(errors="replace").split("\n")
        reading = driver.read(lines, run.exit_code, now)
        if run.stopped or reading.ending is None:
            return Reply(None, cut_short or _LOST, reading.cost_usd)
        if reading.ending != drivers.Ending.FINISHED:
            what = _FAILURES.get(reading.ending, "The Tower crashed")
            return Reply(None, f"{what}: {reading.detail}", reading.cost_usd)
        found = driver.decisions(lines, now) or {}
        return Reply(found.get("decisions"), "", reading.cost_usd)

    def _conclude(self, reply: Reply) -> None:
        night = self.night
        batch = tower_calls.batch(self.entry.order, self.begun)
        sources = tower_sources.Sources(night.home, self.entry, self.view)
        judged = tower_calls.verdicts(batch, reply, sources.verify)
        advise = night.options.advise

        def end(order: Order, at: Situation) -> list[Edit]:
            return tower_calls.end_call(order, self.begun, reply, judged, advise, at)

        event = "escalate"
        if not advise and any(each.source for each in judged.values()):
            event = "answer"
        order = night.write(self.entry, event, end, role=By.TOWER).order
        night.wake.set()
        _say_outcomes(night, order, batch)
        work_branches.discard(night.home, self.view)
