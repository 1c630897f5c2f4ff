"""The command that gets an order a worker again."""

from ticketd.protocol.model import Order, Status
from ticketd.protocol.runs import machines, supervision
from ticketd.protocol.statuses import QUEUED
from ticketd.protocol.text import few_names
from ticketd.store import nights, run_locks, supervisors
from ticketd.store.git import worktrees
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile
from ticketd.store.remote import code


def command(home: Home, order: Order) -> str:
    if not order.supervised:
        in_worktree = worktrees.find(home, order.id) is not None
        # `run` would take an order that was only stopped away from the queue.
        if in_worktree or order.status != Status.PAUSED:
            return run_command(order.id, in_worktree)
    last = nights.latest(home)
    if last is None:
        return f"ticketd work {order.id} -- AGENT"
    elsewhere = supervision.machine(order) != supervisors.machine(home)
    left_out = bool(last.queue) and order.id not in last.queue
    if left_out or elsewhere or order.status == Status.PAUSED:
        return last.hint(home.clock(), [order.id])
    return last.hint(home.clock())


def run_command(order_id: str, in_worktree: bool = False) -> str:
    flag = " --worktree" if in_worktree else ""
    return f"ticketd run {order_id}{flag} -- AGENT"


def other_machines(home: Home) -> list[str]:
    """Those on which `work` is running, as their signs of life show."""
    signs = code.signs(home)
    if signs is None:
        return []
    found = machines.at_work(signs, home.now(), home.settings.alive_seconds)
    return [name for name in found if name != supervisors.machine(home)]


def takers(home: Home, order: Order) -> list[str]:
    """The other machines, if the order is free for one of them to take."""
    if order.status == Status.PAUSED:
        return []
    if not order.supervised:
        return other_machines(home) if order.written_status in QUEUED else []
    heard = machines.heard(order, code.signs(home), home.now())
    is_free = machines.is_shared(order) and heard.presence != machines.Presence.THERE
    return other_machines(home) if is_free else []


def will_take(names: list[str]) -> str:
    return f"`ticketd work` on {few_names(names)} will take it"


def advice(home: Home, file: OrderFile, order: Order) -> str:
    """For whoever has just made an order ready for a worker."""
    if not order.supervised:
        run = run_locks.of_order(home, file, order.id).look()
        if run and run.alive:
            return "Its worker is still there, and goes on with it."
        if names := takers(home, order):
            return f"{will_take(names)}."
        return f"To give it a worker, run: {command(home, order)}"
    if (machine := supervision.machine(order)) != supervisors.machine(home):
        heard = machines.heard(order, code.signs(home), home.now())
        if heard.presence == machines.Presence.THERE:
            return f"`ticketd work` on {machine} goes on with it."
    if supervisors.is_attended(home, file, order.id):
        return "`ticketd work` goes on with it."
    if names := takers(home, order):
        return f"{will_take(names)}."
    return f"No supervisor has it now. To go on, run: {command(home, order)}"


def unattended(home: Home, file: OrderFile, order: Order) -> list[str]:
    """A warning, if the order could go on and no `work` is there to resume it."""
    if not order.supervised or not order.under_way:
        return []
    if supervision.machine(order) != supervisors.machine(home):
        return []
    if supervision.is_parked(order) or supervisors.is_attended(home, file, order.id):
        return []
    if takers(home, order):
        return []
    return [f"No supervisor has {order.id} now. To go on, run: {command(home, order)}"]
