"""One call of the unattended Tower, from its record to the answers, on a thread."""

from ticketd import drivers
from ticketd.drivers import prompts
from ticketd.drivers.events.reading import one_line
from ticketd.errors import Refused
from ticketd.ops.reading import precedents as users_answers
from ticketd.protocol import names, precedents, views
from ticketd.protocol.model import By, Edit, Event, Order, Question
from ticketd.protocol.runs import supervision, supervision_moves, tower_calls
from ticketd.protocol.runs.tower_calls import Reply
from ticketd.protocol.situation import Situation
from ticketd.supervisor import agents
from ticketd.supervisor.consulting import Consultation, Material
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry
from ticketd.supervisor.tower import tower_sources

_DETAIL_CHARS = 300


def attend(night: Night, entry: Entry) -> None:
    """Makes the call that is due, or sees out one that an earlier `work` has begun."""
    if begun := tower_calls.open_call(entry.order):
        call = _call(night, entry, begun)
        _conclude(call, call.adopt())
        return
    tower = agents.of_tower(night.options)
    assert tower

    def begin(order: Order, at: Situation) -> list[Edit]:
        if supervision.machine(order) != night.machine:
            raise Refused(
                supervision_moves.CHANGED, f"{order.id} has changed meanwhile."
            )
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
