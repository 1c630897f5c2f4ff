"""Speaking to a worker outside an answer: `tell` and `reopen`."""

from msgspec import Struct

from ticketd.ops import roles, writes
from ticketd.ops.answering import dependants
from ticketd.ops.orders import Done
from ticketd.ops.sessions import going_on
from ticketd.protocol import messages, views
from ticketd.protocol.model import By, Order
from ticketd.protocol.moves import cancelling, transitions
from ticketd.store import orders
from ticketd.store.git import worktrees
from ticketd.store.home.home import Home
from ticketd.store.orders import locate


class Told(Struct, frozen=True):
    order: Order
    message: messages.Incoming
    warnings: list[str]

    def to_json(self) -> views.Json:
        message = views.message(self.message)
        return {**views.order_name(self.order.id), **message, "warnings": self.warnings}


def tell(home: Home, order_id: str, text: str, by: By) -> Told:
    roles.refuse_worker(home, "send a message")
    change = writes.write(
        home,
        locate(home, order_id),
        "tell",
        by,
        lambda order, at: messages.tell(order, text, by, at),
    )
    ref = max(change.order.messages, key=lambda each: each.number).ref
    message = next(e for e in messages.for_worker(change.order) if e.ref == ref)
    unattended = going_on.unattended(home, change.file, change.order)
    return Told(change.order, message, [*change.warnings, *unattended])


def reopen(home: Home, order_id: str, reason: str, by: By) -> Done:
    """A cancelled order needs no reason. With none, it is as it was before."""
    roles.refuse_worker(home, "reopen an order")
    if not reason.strip() and is_cancelled(home, order_id):
        return _restore(home, order_id, by)
    change = writes.write(
        home,
        locate(home, order_id),
        "reopen",
        by,
        lambda order, at: transitions.reopen(order, by, reason, at),
    )
    return Done.of(change, *dependants.warnings(home, change.order))


def is_cancelled(home: Home, order_id: str) -> bool:
    return cancelling.is_cancelled(locate(home, order_id).read())


def _restore(home: Home, order_id: str, by: By) -> Done:
    """It takes two commits, as a check counts only if it is later than the status."""
    file = locate(home, order_id)
    has_branch = worktrees.tip(home, file.read().id) is not None
    orders.write(
        home, file, "reopen", by, lambda order, _: cancelling.restore(order, has_branch)
    )
    change = writes.write(
        home.part("check"), file, "reopen", by, cancelling.restore_check
    )
    return Done.of(change)
