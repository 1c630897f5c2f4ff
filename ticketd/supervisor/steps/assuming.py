"""`--assume`: a slot that would be idle goes to a parked order."""

from ticketd.drivers import Driver
from ticketd.protocol import views
from ticketd.protocol.model import Edit, Order
from ticketd.protocol.moves import assumptions
from ticketd.protocol.moves.assumptions import Terms
from ticketd.protocol.runs import tower_calls
from ticketd.protocol.situation import Situation
from ticketd.supervisor.night import Night
from ticketd.supervisor.options import Options
from ticketd.supervisor.queue import Entry


def terms(night: Night, order: Order) -> Terms | None:
    """None while nothing of the order may be assumed."""
    options = night.options
    if not (options.assume and order.awaited):
        return None
    if tower_calls.open_call(order) or (options.tower and tower_calls.waiting(order)):
        return None
    return _terms_for(options, night.agent_for(order).driver)


def by_agent(options: Options) -> dict[str, Terms]:
    """For the night's record, so that the digest can say what was not assumed."""
    agents = {"": options.agent, **options.named} if options.assume else {}
    return {name: _terms_for(options, each) for name, each in agents.items()}


def _terms_for(options: Options, agent: Driver) -> Terms:
    # A fallback may take the order over, so it counts too.
    agents = filter(None, [agent, options.fallback])
    return Terms(options.assume_scope, all(map(options.confines, agents)))


def assume(night: Night, entry: Entry) -> None:
    def move(order: Order, at: Situation) -> list[Edit]:
        allowed = terms(night, order)
        return assumptions.assume(order, allowed, at) if allowed else []

    order = night.write_if_unchanged(entry, "assume", move).order
    for question in order.assumptions:
        if question not in entry.order.assumptions:
            assumed = views.assumption(question)
            night.say(order.id, f"goes on past {question.ref}, assuming {assumed}")
