"""`cancel`: takes orders out of the queue, the inbox, the digest and `ticketd/next`."""

from collections.abc import Sequence

from msgspec import Struct

from ticketd.channel import stall_flags
from ticketd.errors import Refused
from ticketd.morning import branches, recipes
from ticketd.ops import notify, roles
from ticketd.ops.answering.dependants import lapsed_fits
from ticketd.protocol import views
from ticketd.protocol.model import FINISHED, By, Order, Status
from ticketd.protocol.moves import cancelling
from ticketd.protocol.moves.plan import Move
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile, locate
from ticketd.supervisor import stop
from ticketd.supervisor.queue import Queue, Snapshot
from ticketd.workspace import workspace


class Cancelled(Struct, frozen=True):
    ids: list[str]
    dropped: dict[str, str]  # The last commit of each branch that is deleted.
    warnings: list[str]

    def to_json(self) -> views.Json:
        dropped = [{"branch": name, "commit": c} for name, c in self.dropped.items()]
        return {"cancelled": self.ids, "dropped": dropped, "warnings": self.warnings}


def cancel(
    home: Home,
    order_ids: Sequence[str],
    by: str | None = None,
    with_dependants: bool = False,
    drop: bool = False,
) -> Cancelled:
    roles.refuse_worker(home, "cancel an order")
    if drop:
        roles.require_user(home, "drop an order's work")
    who = roles.decider(home, "cancel an order", by, on_terminal=True)
    queue = Queue(home)
    chosen = _choose(queue.scan(home), order_ids, with_dependants)
    for file in chosen:  # A refusal must change nothing.
        orders.rehearse(home, file, _cancelling(who))
    warnings = []
    for file in chosen:
        warnings += _abandon(home, file, who)
    cancelled = sorted(order.id for order in chosen.values())
    warnings += lapsed_fits(home, cancelled)
    dropped: dict[str, str] = {}
    if drop:
        for order in chosen.values():
            _remove_workspace(home, order)
        removal = branches.drop(home, queue.scan(home).ledger, list(chosen.values()))
        dropped = removal.tips
        warnings += removal.warnings
    warnings += branches.refresh_next(home, queue)
    return Cancelled(cancelled, dropped, warnings)


def _choose(
    snapshot: Snapshot, order_ids: Sequence[str], with_dependants: bool
) -> dict[OrderFile, Order]:
    """Dependants come first, so that `work` never finds one stale in between."""
    files = (locate(snapshot.home, each) for each in order_ids)
    named = {file: file.read() for file in files}
    for order in named.values():
        if snapshot.ledger.has_landed(order):
            message = f"{order.id} has landed, so cancelling it would take nothing out."
            raise Refused("order-finished", message, "Undo it with git revert.")
    ids = [order.id for order in named.values()]
    behind = {node.id for each in ids for node in snapshot.graph.dependants(each)}
    dependants = {
        entry.file: entry.whole
        for entry in reversed(snapshot.entries)
        if entry.order.id in behind - set(ids) and _is_live(snapshot, entry.whole)
    }
    if dependants and not with_dependants:
        listed = sorted(order.id for order in dependants.values())
        raise Refused(
            "has-dependants",
            f"Other orders depend on {', '.join(ids)}: {', '.join(listed)}.",
            "Add --with-dependants to cancel them too, or edit their depends_on.",
            dependants=listed,
        )
    return dependants | named


def _is_live(snapshot: Snapshot, order: Order) -> bool:
    """Whether it is unfinished, or has work that has not landed."""
    if order.status == Status.ABANDONED:
        return False
    if order.status not in FINISHED:
        return True
    return bool(snapshot.ledger.tip(order)) and not snapshot.ledger.has_landed(order)


def _cancelling(who: By) -> Move:
    return lambda order, at: cancelling.cancel(order, who, at)


def _abandon(home: Home, file: OrderFile, who: By) -> list[str]:
    """The status is set first, so that no supervisor starts the worker again."""
    change = orders.write(home, file, "cancel", who, _cancelling(who))
    warnings = notify.changed(home, change)
    warnings += stop.end_worker(home, change.file, change.order)
    stall_flags.clear(home, change.order.id)
    return warnings


def _remove_workspace(home: Home, order: Order) -> None:
    """Else a supervisor would fetch the branch from there again."""
    recipe = recipes.for_work_of(home, [order])
    with workspace.held(home, order.id, recipe) as space:
        if space.exists:
            space.bring_home()
            space.remove()
