"""An agent's process: its environment, and what happens when it stalls or exits."""

import json
import os
import re
import sysconfig
from pathlib import Path

from ticketd.channel import stall_flags
from ticketd.channel.stall_flags import Need
from ticketd.errors import TicketdError
from ticketd.ops import notify
from ticketd.ops.sessions import going_on
from ticketd.protocol.model import Order, Status
from ticketd.protocol.notices import subjects
from ticketd.store.git import config, worktrees
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile

# Who the agent is. In GitHub Actions, Gemini CLI passes none of these on.
_IDENTITY = ("TICKETD_ROLE", "TICKETD_ORDER", "TICKETD_WORK", "CT_MODE", "CT_HOME")
_IDENTITY_FOR_GEMINI = "GEMINI_CLI_TICKETD"  # `__main__` reads it.


def environment(
    home: Home,
    file: OrderFile | None,
    directory: Path | None = None,
    under_work: bool = False,
) -> dict[str, str]:
    """For this order's worker or, with none, for the Tower. It runs in `directory`."""
    inherited = (*_IDENTITY, _IDENTITY_FOR_GEMINI, "TICKETD_FIT")
    outer = config.for_agents(home.environ)
    environ = {key: outer[key] for key in outer if key not in inherited}
    # The host's settings call `ticketd` by name. Last on PATH, it hides no program.
    path = [*os.get_exec_path(environ), sysconfig.get_path("scripts")]
    environ["PATH"] = os.pathsep.join(dict.fromkeys(path))
    # Some agents take their folder from PWD, which only a shell keeps up to date.
    environ["PWD"] = str(directory or home.workdir)
    identity = _identity(home, file)
    if under_work:
        identity["TICKETD_WORK"] = "1"
    if environ.get("GITHUB_SHA") or environ.get("SURFACE") == "Github":
        environ[_IDENTITY_FOR_GEMINI] = json.dumps(identity)
    return environ | identity


def _identity(home: Home, file: OrderFile | None) -> dict[str, str]:
    if file is None:
        root = str(home.main.root)
        return {"TICKETD_ROLE": "tower", "CT_MODE": "yolo", "CT_HOME": root}
    return {
        "TICKETD_ROLE": "worker",
        "TICKETD_ORDER": _stated_id(file),
        "CT_MODE": "yolo",
        "CT_HOME": str(file.checkout.root),
    }


def under_work(home: Home) -> bool:
    """Whether this process belongs to an agent that `work` has started."""
    return bool(home.environ.get("TICKETD_WORK", "").strip())


def _stated_id(file: OrderFile) -> str:
    """The ID in the name may be that of several orders, as T0033 is of T0033-A."""
    try:
        return file.read().id
    except TicketdError:
        return file.id


def require_room_for_worktree(home: Home, order_id: str | None) -> None:
    """Call it before the order is made or started: a refusal must change nothing."""
    worktrees.require_possible(home, order_id)


def worktree(home: Home, order_id: str) -> Path:
    """The order's own worktree. The next worker of a renewed order gets it too."""
    return worktrees.ensure(home, order_id)


def at_dialog(home: Home, order: Order) -> None:
    if not stall_flags.path(home, order.id, Need.PERMISSION).exists():
        stall_flags.mark(home, order.id, Need.PERMISSION)
        notify.report(home, Need.PERMISSION, order, home.clock().isoformat())


def stopped(home: Home, order: Order, after_objection: bool) -> None:
    """The worker has ended its turn with the order unfinished and nothing open."""
    stall_flags.mark(home, order.id, Need.STOPPED)
    if after_objection:
        notify.report(home, Need.STOPPED, order, subjects.progress_key(order))


def exited(home: Home, order: Order, token: str, agent: str) -> list[str]:
    """Reports an order that its worker has left unfinished. Returns warnings.

    `token` is that of the worker's run.
    """
    stall_flags.clear(home, order.id)
    if order.finished or order.status == Status.BLOCKED:
        return []
    stall_flags.mark(home, order.id, Need.EXITED)
    sent = notify.report(home, Need.EXITED, order, token)
    again = re.sub("AGENT$", lambda _: agent, going_on.command(home, order))
    advice = f"If it is done: ticketd finish {order.id}. To go on, run: {again}"
    return [
        f"The worker has exited with {order.id} unfinished. {advice}",
        *sent.warnings,
    ]
