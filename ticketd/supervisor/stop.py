"""`stop`: ends one order's worker."""

from ticketd.guardian import guardian
from ticketd.ops import notify, roles
from ticketd.ops.orders import Done
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fit_moves, supervision, supervision_moves
from ticketd.store import orders, supervisors
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile, locate


def stop(home: Home, order_id: str) -> Done:
    """The status is set first, so that no supervisor starts the worker again."""
    roles.refuse_worker(home, "stop a worker")
    change = orders.write(
        home,
        locate(home, order_id),
        "stop",
        home.role or "user",
        lambda order, _: supervision_moves.pause(order),
        fit_moves.stop,
    )
    warnings = notify.changed(home, change)
    warnings += end_worker(home, change.file, change.order)
    return Done(change.file, change.order, warnings)


def end_worker(home: Home, file: OrderFile, order: Order) -> list[str]:
    """Returns warnings."""
    lock = guardian.of_order(home, file, order.id)
    was_running = guardian.stop(lock)
    if was_running:
        run = guardian.wait(lock)
        if run and run.alive:
            return [f"The worker of {order.id} has not ended yet."]
    elif supervision.open_run(order):
        machine = supervision.machine(order)
        if machine not in (None, supervisors.machine(home)):
            return [f"Its worker is on {machine}, whose `work` will end it."]
    return []
