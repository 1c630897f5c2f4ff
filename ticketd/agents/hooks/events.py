"""What each event does, once `entry` has found that there is something to do."""

import json
import os
from contextlib import suppress
from pathlib import Path

from ticketd.agents.hooks import delivery, kinds, question, stamp, waking, wording
from ticketd.errors import TicketdError
from ticketd.ops import handover, remote
from ticketd.ops.home import Home, OrderFile, locate, open_home
from ticketd.ops.reading.inbox import inbox
from ticketd.ops.sessions import idle, memory
from ticketd.ops.sessions.hook_agent import HookAgent, calling
from ticketd.protocol import messages
from ticketd.protocol.model import Order, Status
from ticketd.protocol.views import Json
from ticketd.supervisor import workers


def respond(name: str, event: Json, directory: str, seconds: float | None) -> None:
    if name in kinds.BEFORE_TOOL and event["tool_name"].endswith("grill_user"):
        print(json.dumps(wording.deny(name, wording.SUBAGENT)))
        return
    home, agent = open_home(Path(directory), door="hook"), calling(event)
    if reply := _reply(home, agent, name, seconds):
        print(json.dumps(reply), flush=True)
    for shown in agent.shown:
        handover.confirm(home, shown)


def _reply(
    home: Home, agent: HookAgent, name: str, seconds: float | None
) -> Json | None:
    if name in kinds.BEFORE_TOOL:
        return _for_a_question(home, agent, name, seconds)
    if home.role == "tower":
        return _for_the_tower(home, agent, name)
    return _for_a_worker(home, agent, name, seconds)


def wake(event: Json, directory: str) -> int:
    home = open_home(Path(directory), door="hook")
    who = idle.TOWER if home.role == "tower" else _order_id()
    return waking.wake(home, calling(event), who)


def _order_id() -> str:
    return os.environ.get("TICKETD_ORDER", "").strip()


def _for_a_question(
    home: Home, agent: HookAgent, name: str, seconds: float | None
) -> Json:
    if not _order_id():
        return wording.deny(name, wording.NO_ORDER)
    memory.is_moving(home, _order_id())
    try:
        return question.intercept(home, agent, _order_id(), name, seconds)
    except Exception:
        with suppress(TicketdError):  # The host's own dialog is about to open.
            workers.at_dialog(home, locate(home, _order_id()).read())
        raise


def _for_the_tower(home: Home, agent: HookAgent, name: str) -> Json | None:
    has_own_route = agent.interactive and agent.host != "gemini"
    if has_own_route:
        idle.register_own_route(home)
    if name in kinds.STOP:
        if has_own_route:
            waking.fall_idle(home, agent, idle.TOWER)
        return None
    idle.unmark(home, idle.TOWER)
    waiting = [f"{each.order.id} {each.question.ref}" for each in inbox(home).pending]
    is_woken = has_own_route or idle.tower_has_route(home)
    return wording.context(name, wording.tower(waiting, is_woken))


def _for_a_worker(
    home: Home, agent: HookAgent, name: str, seconds: float | None
) -> Json | None:
    if name == kinds.SESSION_START:  # From then on, the daemon fetches the news.
        remote.refresh(home, now=True)
    file = locate(home, _order_id())
    if name in kinds.DIALOG:
        workers.at_dialog(home, file.read())
        return None
    memory.is_moving(home, file.id)
    # A subagent would take an answer's receipt, and the worker would never see it.
    if agent.event.get("agent_id"):
        return None
    order = _read_and_stamp(home, file)
    if name in kinds.STOP:
        objection = waking.objection(home, agent, file, order, seconds)
        if not objection:
            return None
        return wording.deny(name, objection)
    if name == kinds.SESSION_START:
        memory.hooks_are_running(home, file.id)
        return wording.context(name, _restored(home, agent, file, order))
    text = _after_a_tool(home, agent, file, order)
    if not text:
        return None
    return wording.context(name, text)


def _read_and_stamp(home: Home, file: OrderFile) -> Order:
    # The signature comes first, so that a write in between is seen next time.
    signature = stamp.signature_of(str(file.path))
    standing = file.standing()
    # The end of a commit changes what counts, but not the file's signature.
    if not standing.in_flight:
        marks = [str(path) for path in memory.marks(home, file.id)]
        path = stamp.path(str(home.common_dir), _order_id())
        memory.save_stamp(Path(path), stamp.encode(str(file.path), signature, marks))
    return standing.order


def _after_a_tool(home: Home, agent: HookAgent, file: OrderFile, order: Order) -> str:
    if order.status != Status.BLOCKED:
        return delivery.news(agent, file, order)
    first = memory.first_told_blocked(home, agent.session_id, order)
    if not first:
        return ""
    return wording.blocked(order)


def _restored(home: Home, agent: HookAgent, file: OrderFile, order: Order) -> str:
    """After a restart or a compaction, the agent may have lost what it was told."""
    state = ""
    if order.status == Status.BLOCKED:
        state = wording.blocked(order)
    elif order.awaited and not order.finished:
        may_end_turn = waking.goes_on_later(home, agent)
        state = wording.pending(order, order.awaited, may_end_turn)
    news = delivery.news(agent, file, order)
    text = wording.lines(wording.worker(order), state, news)
    known = [each for each in order.questions if not each.undelivered]
    heard = [each for each in messages.for_worker(order) if each.delivered]
    earlier = wording.lines(
        wording.questions(order, known), wording.messages(order, heard)
    )
    if delivery.arrives_whole(agent, text + earlier):
        return wording.lines(text, earlier)
    return wording.lines(text, wording.earlier_elsewhere(order))
