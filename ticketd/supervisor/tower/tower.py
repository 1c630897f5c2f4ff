"""The unattended Tower's part of the night: which orders it has, and its calls."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ticketd import drivers
from ticketd.drivers import prompts
from ticketd.drivers.events.reading import one_line
from ticketd.errors import Refused, TicketdError
from ticketd.ops import notify
from ticketd.ops.reading import precedents as users_answers
from ticketd.protocol import names, precedents, views
from ticketd.protocol.model import By, Edit, Event, Order, Question
from ticketd.protocol.runs import supervision, tower_calls
from ticketd.protocol.runs.supervision_moves import CHANGED
from ticketd.protocol.runs.tower_calls import Reply
from ticketd.protocol.situation import Situation
from ticketd.supervisor import agents
from ticketd.supervisor.consulting import Consultation, Material
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry
from ticketd.supervisor.tasks import TaskFailure, Tasks
from ticketd.supervisor.tower import tower_sources

_DETAIL_CHARS = 300


class Tower:
    """Its calls take no worker's slot. As many as `--jobs` run beside the workers."""

    def __init__(self, night: Night) -> None:
        self._night = night
        self._calls = Tasks(night.wake.set)

    @property
    def busy(self) -> bool:
        return len(self._calls) > 0

    def collect(self) -> list[TaskFailure]:
        return self._calls.collect()

    def attend(self, entries: Sequence[Entry], stopping: bool) -> None:
        """A call that an earlier `work` began is seen out, even with no `--tower`."""
        night = self._night
        for entry in entries:
            order = entry.order
            if entry.damaged or supervision.machine(order) != night.machine:
                continue
            has_room = not stopping and len(self._calls) < self._most_calls()
            if night.options.budget_usd is not None:
                has_room = has_room and (order.id, "tower") in night.caps
            due = night.options.tower and has_room and tower_calls.waiting(order)
            if due or tower_calls.open_call(order):
                call = partial(_attend, night, entry)
                self._calls.submit(order.id, "tower", call)

    def _most_calls(self) -> int:
        """After a pause, one call tests the host."""
        night, tower = self._night, agents.of_tower(self._night.options)
        pause = night.pauses.get(tower.key) if tower else None
        if pause and pause.holds(night.home.clock()):
            return 0
        return 1 if pause and pause.needs_test else night.options.jobs

    def hand_back(self, entries: Sequence[Entry]) -> None:
        """Once the Tower has gone, somebody else must hear of what it has not seen."""
        for entry in entries:
            if self._night.options.tower and tower_calls.waiting(entry.order):
                with suppress(TicketdError):
                    notify.send_due(self._night.home, entry.file, entry.order)


def _attend(night: Night, entry: Entry) -> None:
    """Makes the call that is due, or sees out one that an earlier `work` has begun."""
    if begun := tower_calls.open_call(entry.order):
        call = _call(night, entry, begun)
        _conclude(call, call.adopt())
        return
    tower = agents.of_tower(night.options)
    assert tower

    def begin(order: Order, at: Situation) -> list[Edit]:
        if supervision.machine(order) != night.machine:
            raise Refused(CHANGED, f"{order.id} has changed meanwhile.")
        return tower_calls.begin_call(order, tower.driver.name, at, tower.name)

    before = tower_calls.waiting(entry.order)
    entry = night.write(entry, "tower", begin, role=By.TOWER)
    _say_outcomes(night, entry.order, before)
    if begun := tower_calls.open_call(entry.order):
        call = _call(night, entry, begun)
        _conclude(call, _make(call, tower.driver))


def _say_outcomes(night: Night, order: Order, questions: list[Question]) -> None:
    for question in filter(None, (order.find(each.number) for each in questions)):
        if question.answer and question.cited:
            said = f"is decided by the Tower: {question.answer.text}"
        elif question.escalation and not question.settled:
            said = f"goes to you: {question.escalation.text}"
        else:
            continue
        night.say(order.id, f"{question.ref} {one_line(said, _DETAIL_CHARS)}")


def _call(night: Night, entry: Entry, begun: Event) -> Consultation:
    return Consultation(night, entry, prompts.TOWER, begun, night.options.tower_time)


def _make(call: Consultation, tower: drivers.Driver) -> Reply:
    order = call.entry.order
    batch = tower_calls.batch(order, call.begun)
    base = tower_sources.first_commit(order, "base") or call.night.options.base
    answered = users_answers.committed(call.night.home, lambda _: True)
    given = {
        "questions": [views.question(each) for each in batch],
        "precedents": precedents.bearing_on([each.asked for each in batch], answered),
    }
    refs = names.refs([question.number for question in batch])
    return call.make(tower, Material(base, given), f"has called the Tower for {refs}")


def _conclude(call: Consultation, reply: Reply) -> None:
    night, entry = call.night, call.entry
    batch = tower_calls.batch(entry.order, call.begun)
    sources = tower_sources.Sources(night.home, entry, call.view)
    judged = tower_calls.verdicts(batch, reply, sources.verify)
    advise = night.options.advise

    def end(order: Order, at: Situation) -> list[Edit]:
        return tower_calls.end_call(order, call.begun, reply, judged, advise, at)

    event = "escalate"
    if not advise and any(each.source for each in judged.values()):
        event = "answer"
    order = night.write(entry, event, end, role=By.TOWER).order
    night.wake.set()
    _say_outcomes(night, order, batch)
    call.tidy()
