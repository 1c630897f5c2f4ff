"""An agent's process: where and as what it runs, and what happens when it stalls or exits."""

import os
import sysconfig
from pathlib import Path

from ticketd.channel import stall_flags
from ticketd.channel.stall_flags import Need
from ticketd.ops import notify
from ticketd.protocol.model import Order, Status
from ticketd.store import worktrees
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home


def environment(
    home: Home, file: OrderFile | None, directory: Path | None = None
) -> dict[str, str]:
    """For this order's worker or, with none, for the Tower. It runs in `directory`."""
    environ = dict(home.environ)
    environ.pop("TICKETD_ORDER", None)
    # The host's settings call `ticketd` by name. Last on PATH, it hides no program.
    path = [*os.get_exec_path(environ), sysconfig.get_path("scripts")]
    environ |= {"CT_MODE": "yolo", "PATH": os.pathsep.join(dict.fromkeys(path))}
    # Some agents take their folder from PWD, which only a shell keeps up to date.
    environ["PWD"] = str(directory or home.workdir)
    if file is None:
        return environ | {"TICKETD_ROLE": "tower", "CT_HOME": str(home.main.root)}
    return environ | {
        "TICKETD_ROLE": "worker",
        "TICKETD_ORDER": file.id,
        "CT_HOME": str(file.checkout.root),
    }


def worktree(home: Home, order_id: str) -> Path:
    """The order's own worktree. The next worker of a renewed order gets it too."""
    return worktrees.ensure(home, order_id).path


def at_dialog(home: Home, order: Order) -> None:
    if not stall_flags.path(home, order.id, Need.PERMISSION).exists():
        stall_flags.mark(home, order.id, Need.PERMISSION)
        notify.report(home, Need.PERMISSION, order, home.clock().isoformat())


def exited(home: Home, order: Order) -> list[str]:
    """Reports an order that its worker has left unfinished. Returns warnings."""
    stall_flags.clear(home, order.id)
    if order.finished or order.status == Status.BLOCKED:
        return []
    stall_flags.mark(home, order.id, Need.EXITED)
    sent = notify.report(home, Need.EXITED, order, home.clock().isoformat())
    advice = (
        f"To go on: ticketd run {order.id} -- COMMAND. If it is done: ticketd finish"
        f" {order.id}"
    )
    return [
        f"The worker has exited with {order.id} unfinished. {advice}",
        *sent.warnings,
    ]
