"""A worker wants to end its turn. Each objection is made once, so that it can."""

import os

from ticketd.agents.hooks import delivery, waking, wording
from ticketd.ops.asking import session
from ticketd.ops.home import Home, OrderFile, locate
from ticketd.ops.sessions import idle
from ticketd.ops.sessions.hook_agent import Agent
from ticketd.protocol import chain
from ticketd.protocol.model import Order, Status
from ticketd.supervisor import workers


def objection(
    home: Home, agent: Agent, file: OrderFile, order: Order, seconds: float | None
) -> str:
    """Why the turn goes on, or "". `seconds` is how long the host lets a hook wait."""
    if _must_be_held(home, agent, order) and seconds:
        idle.hold_turn(home, order.id, seconds, agent.gone)
        file = locate(home, order.id)
        order = file.read()
    reason = _reason(home, agent, file, order)
    if not reason and not workers.under_work(home):
        session.ends_turn(home, order)
        waking.fall_idle(home, agent, order.id)
    return reason


def _unattended() -> bool:
    return os.environ.get("CT_MODE", "").strip().lower() == "yolo"


def _must_be_held(home: Home, agent: Agent, order: Order) -> bool:
    """If nothing could wake the session, the hook waits. That costs no model call."""
    is_waiting = order.status == Status.IN_PROGRESS and bool(order.unsettled)
    return is_waiting and _unattended() and not waking.goes_on_later(home, agent)


def _reason(home: Home, agent: Agent, file: OrderFile, order: Order) -> str:
    if order.stopped or order.status == Status.PAUSED:
        return ""
    first_news = session.first_stop_with_news(home, agent.session_id, order)
    if first_news:
        return delivery.news(home, agent, file, order)
    if order.unsettled:
        return _about_open_questions(home, agent, order)
    is_held = any(each.state == chain.Stage.HELD for each in chain.progress(order))
    if is_held or not _unattended() or agent.event.get("background_tasks"):
        return ""
    first_stop = session.first_stop_unfinished(home, agent.session_id, order)
    if first_stop:
        return wording.unfinished(order)
    # A session that is not interactive exits now, and that is reported.
    if agent.interactive and not workers.under_work(home):
        workers.stopped(home, order, bool(agent.event.get("stop_hook_active")))
    return ""


def _about_open_questions(home: Home, agent: Agent, order: Order) -> str:
    if waking.goes_on_later(home, agent) or agent.event.get("stop_hook_active"):
        return ""
    first = session.first_objection(home, agent.session_id, order, order.unsettled)
    if not first:
        return ""
    return wording.still_open(order)
