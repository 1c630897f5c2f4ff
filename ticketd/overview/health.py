"""`doctor`'s look at the workers, the supervisor and the Tower."""

from collections.abc import Iterator

from ticketd.checks.doctor import Check, Health
from ticketd.errors import TicketdError
from ticketd.ops import liveness
from ticketd.overview.accounts import Accounts
from ticketd.protocol.runs.accounting import Activity
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing

_SUBJECT = "workers"


def workers(home: Home) -> list[Check]:
    try:
        faults = list(_faults(home))
    except TicketdError:  # The check of the orders reports it.
        return []
    if not faults:
        return [Check(_SUBJECT, Health.OK, "None has gone or is stuck.")]
    return [Check(_SUBJECT, Health.WARNING, fault, fix) for fault, fix in faults]


def _faults(home: Home) -> Iterator[tuple[str, str]]:
    listing = Listing(home)
    rows = [row for row in listing.rows() if row.heading]
    accounts = Accounts(home, listing, rows)
    unattended: dict[str, list[str]] = {}
    for row in rows:
        account = accounts.of(row)
        is_queued = row.in_hand and account.worker.state == Activity.QUEUED
        if account.stalled and account.worker.state == Activity.EXITED:
            yield f"{row.id}: {account.why}.", f"Run: {account.command}"
        elif account.stalled:
            yield f"{row.id}: {account.why}.", "Look at its terminal."
        elif is_queued and account.command:
            unattended.setdefault(account.command, []).append(row.id)
    for command, order_ids in unattended.items():
        yield f"No supervisor has {', '.join(order_ids)}.", f"Run: {command}"
    if liveness.tower_is_gone(home):
        fault = "The Tower has exited, so its questions come to you."
        yield fault, "Run: ticketd run --tower -- AGENT"
