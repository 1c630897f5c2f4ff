"""The end of a turn: the objections to it, each made once, and the later wake-up.

- Claude Code runs the wake process itself, as an `asyncRewake` hook. The route is its
  stderr and the exit code 2.
- For the others the Stop hook starts it. Codex has `codex queue`. Gemini CLI has no
  route but its tmux pane.
"""

import os
import sys

from ticketd.agents.hooks import delivery, wording
from ticketd.ops.home import Home, OrderFile, locate
from ticketd.ops.sessions import idle, memory
from ticketd.ops.sessions.hook_agent import HookAgent
from ticketd.protocol import chain
from ticketd.protocol.model import Order, Status
from ticketd.supervisor import workers

_REWAKE_EXIT_CODE = 2


def route(home: Home, agent: HookAgent) -> idle.WakeRoute:
    if not agent.interactive:
        return idle.WakeRoute(None)
    if agent.host == "claude":
        return idle.WakeRoute(_print_for_claude, once=True)
    if agent.host == "codex":
        return idle.codex_route(agent.process.exe())
    return idle.tmux_route(home)


def goes_on_later(home: Home, agent: HookAgent) -> bool:
    """Whether a worker that ends its turn is continued without a person's help."""
    return workers.under_work(home) or route(home, agent).send is not None


def _print_for_claude(_: str, line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def fall_idle(home: Home, agent: HookAgent, who: str) -> None:
    if not agent.interactive:
        return
    idle.mark(home, who, agent.session_id)
    if agent.host != "claude" and not idle.has_wake_process(home, who):
        event = agent.event | {"host_pid": agent.process.pid}
        idle.start_wake_process(home, event)


def wake(home: Home, agent: HookAgent, who: str) -> int:
    """The wake process, from start to end. Returns its exit code."""
    if not agent.interactive:
        return 0  # `claude -p` would not exit while this waits.
    way = route(home, agent)
    with idle.only_wake_process(home, who) as alone:
        if not alone:
            return 0
        if who == idle.TOWER:
            idle.wake_tower(home, way, agent.gone)
        else:
            idle.wake_worker(home, who, way, agent.gone)
    if agent.gone():
        return 0
    idle.unmark(home, who)
    return _REWAKE_EXIT_CODE


def objection(
    home: Home, agent: HookAgent, file: OrderFile, order: Order, seconds: float | None
) -> str:
    """Why the turn goes on, or "". `seconds` is how long the host lets a hook wait."""
    if _must_be_held(home, agent, order) and seconds:
        idle.hold_turn(home, order.id, seconds, agent.gone)
        file = locate(home, order.id)
        order = file.read()
    reason = _reason(home, agent, file, order)
    if not reason and not workers.under_work(home):
        memory.ends_turn(home, order)
        fall_idle(home, agent, order.id)
    return reason


def _unattended() -> bool:
    return os.environ.get("CT_MODE", "").strip().lower() == "yolo"


def _must_be_held(home: Home, agent: HookAgent, order: Order) -> bool:
    """If nothing could wake the session, the hook waits. That costs no model call."""
    is_waiting = order.status == Status.IN_PROGRESS and bool(order.awaited)
    return is_waiting and _unattended() and not goes_on_later(home, agent)


def _reason(home: Home, agent: HookAgent, file: OrderFile, order: Order) -> str:
    if order.stopped or order.status == Status.PAUSED:
        return ""
    first_news = memory.first_stop_with_news(home, agent.session_id, order)
    if first_news:
        return delivery.news(agent, file, order)
    if order.awaited:
        return _about_open_questions(home, agent, order)
    is_held = any(each.state == chain.Stage.HELD for each in chain.progress(order))
    if is_held or not _unattended() or agent.event.get("background_tasks"):
        return ""
    first_stop = memory.first_stop_unfinished(home, agent.session_id, order)
    if first_stop:
        return wording.unfinished(order)
    # A session that is not interactive exits now, and that is reported.
    if agent.interactive and not workers.under_work(home):
        workers.stopped(home, order, bool(agent.event.get("stop_hook_active")))
    return ""


def _about_open_questions(home: Home, agent: HookAgent, order: Order) -> str:
    if goes_on_later(home, agent) or agent.event.get("stop_hook_active"):
        return ""
    first = memory.first_objection(home, agent.session_id, order, order.awaited)
    if not first:
        return ""
    return wording.still_open(order)
