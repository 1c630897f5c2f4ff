"""An agent's process: where and as what it runs, and what happens when it stalls or exits."""

import os
import sysconfig
from pathlib import Path

from ticketd.channel import notices, stall_flags
from ticketd.channel.stall_flags import Need
from ticketd.errors import Refused
from ticketd.ops import notify
from ticketd.protocol.model import Order, Status
from ticketd.store import git
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home


def environment(home: Home, file: OrderFile | None) -> dict[str, str]:
    """For the worker of this order or, with none, for the Tower."""
    environ = {
        key: value for key, value in home.environ.items() if key != "TICKETD_ORDER"
    }
    # The host's settings call `ticketd` by name. It goes last, so that it hides none of the user's programs.
    path = [*os.get_exec_path(environ), sysconfig.get_path("scripts")]
    environ |= {"CT_MODE": "yolo", "PATH": os.pathsep.join(dict.fromkeys(path))}
    if file is None:
        return environ | {"TICKETD_ROLE": "tower", "CT_HOME": str(home.main.root)}
    return environ | {
        "TICKETD_ROLE": "worker",
        "TICKETD_ORDER": file.id,
        "CT_HOME": str(file.checkout.root),
    }


def worktree(home: Home, order_id: str) -> Path:
    """The order's own worktree. The next worker of a renewed order gets the same one.

    It is inside the main checkout, because a host's trust in a folder covers only what is below it.
    """
    branch, code = f"work/{order_id}", home.worktrees[0][0]
    if found := next(
        (root for root, ref in home.worktrees if ref == f"refs/heads/{branch}"), None
    ):
        return found
    path = code / ".worktrees" / order_id
    if path.exists():
        message = f"{path} exists, and is not a worktree on the branch {branch}."
        raise Refused(
            "conflict",
            message,
            "Move it away, or run the worker in it without --worktree.",
        )
    if not path.parent.exists():
        path.parent.mkdir(exist_ok=True)
        (path.parent / ".gitignore").write_text("*\n")
    known = not git.attempt(
        code, "show-ref", "--verify", "--quiet", f"refs/heads/{branch}"
    ).returncode
    # --force takes over the entry of a worktree whose directory has been deleted.
    git.run(
        code,
        "worktree",
        "add",
        "--force",
        *([str(path), branch] if known else ["-b", branch, str(path)]),
    )
    return path


def at_dialog(home: Home, order: Order) -> None:
    if not stall_flags.path(home, order.id, Need.PERMISSION).exists():
        stall_flags.mark(home, order.id, Need.PERMISSION)
        notices.tell_user(home, Need.PERMISSION, order, once=home.clock().isoformat())


def exited(home: Home, order: Order) -> list[str]:
    """Reports an order that its worker has left unfinished. Of a BLOCKED one, everybody knows. Returns warnings."""
    stall_flags.clear(home, order.id)
    if order.finished or order.status == Status.BLOCKED:
        return []
    stall_flags.mark(home, order.id, Need.EXITED)
    notices.tell_user(home, Need.EXITED, order, once=home.clock().isoformat())
    advice = (
        f"To go on: ticketd run {order.id} -- COMMAND. If it is done: ticketd finish"
        f" {order.id}"
    )
    return [
        f"The worker has exited with {order.id} unfinished. {advice}",
        *notify.tower(home, order, "help"),
    ]
