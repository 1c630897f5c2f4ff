"""Chooses the way into an idle session, and runs the process that waits to use it.

- Claude Code runs this wake process itself, as an `asyncRewake` hook. The route is its
  stderr and the exit code 2.
- For the others the Stop hook starts it. Codex has `codex queue`. Gemini CLI has no
  route but its tmux pane.
"""

import sys

from ticketd.ops.home import Home
from ticketd.ops.sessions import idle, idle_tower
from ticketd.ops.sessions.hook_agent import Agent
from ticketd.supervisor import workers

_REWAKE_EXIT_CODE = 2


def route(home: Home, agent: Agent) -> idle.Route:
    if not agent.interactive:
        return idle.Route(None)
    if agent.host == "claude":
        return idle.Route(_print_for_claude, once=True)
    if agent.host == "codex":
        return idle.codex_route(agent.process.exe())
    return idle.tmux_route(home)


def goes_on_later(home: Home, agent: Agent) -> bool:
    """Whether a worker that ends its turn is continued without a person's help."""
    return workers.under_work(home) or route(home, agent).send is not None


def _print_for_claude(_: str, line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def fall_idle(home: Home, agent: Agent, who: str) -> None:
    if not agent.interactive:
        return
    idle.mark(home, who, agent.session_id)
    if agent.host != "claude" and not idle.has_wake_process(home, who):
        event = agent.event | {"host_pid": agent.process.pid}
        idle.start_wake_process(home, event)


def wake(home: Home, agent: Agent, who: str) -> int:
    """The wake process, from start to end. Returns its exit code."""
    if not agent.interactive:
        return 0  # `claude -p` would not exit while this waits.
    way = route(home, agent)
    with idle.only_wake_process(home, who) as alone:
        if not alone:
            return 0
        if who == idle.TOWER:
            idle_tower.wake(home, way, agent.gone)
        else:
            idle.wake_worker(home, who, way, agent.gone)
    if agent.gone():
        return 0
    idle.unmark(home, who)
    return _REWAKE_EXIT_CODE
