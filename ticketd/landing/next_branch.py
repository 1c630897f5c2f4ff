"""`ticketd/next`: which results belong in it, and moving it."""

from collections.abc import Iterable, Sequence

from ticketd.errors import Refused
from ticketd.landing import stack
from ticketd.landing.ledger import Ledger
from ticketd.protocol.model import SUCCEEDED, Order
from ticketd.protocol.runs import results
from ticketd.protocol.runs.results import ResultState
from ticketd.store.git import checkouts, refs
from ticketd.store.git.branches import NEXT

_OUT = (ResultState.LANDED, ResultState.STALE)


def wanted(ledger: Ledger, orders: Iterable[Order]) -> list[Order]:
    """Those with a checked change that the base has yet to get."""
    found = []
    for order in orders:
        tip = ledger.tip(order)
        if not tip or order.status not in SUCCEEDED:
            continue
        result = ledger.result(order) if results.checked_commit(order) == tip else None
        if not result or result.changes_nothing or result.state in _OUT:
            continue
        if ledger.base_of(order).name == ledger.base.name:
            found.append(order)
    return found


def holding_only(ledger: Ledger, orders: Sequence[Order]) -> str | None:
    """Its commit that is today's base and exactly these results, if it has one."""
    first = ledger.stacked_on(ledger.base_of(orders[0]))[: len(orders)]
    is_exact = {each.tip for each in first} == set(map(ledger.tip, orders))
    return first[-1].commit if is_exact else None


def move(ledger: Ledger, commit: str | None) -> None:
    """To a commit that has passed. None removes the branch."""
    if ledger.branches.tips.get(NEXT) == commit:
        return
    if checkouts.is_checked_out(ledger.commits.root, NEXT):
        message = "ticketd/next is checked out, so it is left as it is."
        hint = "To look at it, use: git switch --detach ticketd/next"
        raise Refused("conflict", message, hint)
    refs.update(ledger.commits.root, {NEXT: commit})


def refresh(ledger: Ledger, orders: Sequence[Order]) -> None:
    """Removes it if it holds what it should not. `orders` are all that there are.

    Raises `Refused` if it is checked out.
    """
    tips = {ledger.tip(order) for order in wanted(ledger, orders)}
    held = stack.in_next(ledger)
    if not held or any(each.tip not in tips for each in held):
        move(ledger, None)
