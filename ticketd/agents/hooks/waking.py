"""Chooses the way into an idle session, and runs the process that waits to use it.

- Claude Code runs the waker itself, as an `asyncRewake` hook. The route is its stderr
  and the exit code 2.
- For the others the Stop hook starts it. Codex has `codex queue`. Gemini CLI has no
  route but its tmux pane.
"""

import json
import subprocess
import sys

from ticketd.agents.hooks.agent import Agent
from ticketd.ops.home import Home
from ticketd.ops.running import idle, idle_tower, workers
from ticketd.system import processes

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
    if agent.host != "claude" and not idle.has_waker(home, who):
        _start_waker(home, agent)


def _start_waker(home: Home, agent: Agent) -> None:
    waker = processes.detach(
        [*processes.TICKETD, "hook", "Wake"],
        cwd=home.workdir,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    assert waker.stdin
    with waker.stdin:
        event = agent.event | {"host_pid": agent.process.pid}
        waker.stdin.write(json.dumps(event).encode())


def wake(home: Home, agent: Agent, who: str) -> int:
    """The waker's whole life. Returns its exit code."""
    if not agent.interactive:
        return 0  # `claude -p` would not exit while this waits.
    way = route(home, agent)
    with idle.only_waker(home, who) as alone:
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
