"""What the supervisor does about a result whose branch or footing has changed."""

from msgspec.structs import replace

from ticketd.errors import TicketdError
from ticketd.landing import starts
from ticketd.protocol.model import Edit, Order, Status
from ticketd.protocol.runs import fits, results
from ticketd.protocol.runs.results import Result, ResultState
from ticketd.protocol.runs.scheduling import Case
from ticketd.protocol.situation import Situation
from ticketd.supervisor import queue
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry, Snapshot


def with_result(case: Case, entry: Entry, snapshot: Snapshot) -> Case:
    """An order with no branch costs nothing."""
    order, ledger = entry.order, snapshot.ledger
    try:
        if not order.work_is_in or not ledger.tip(order):
            return case
        result = ledger.result(order)
    except TicketdError:  # Its dependants are held back, and say why.
        return case
    if order.status == Status.PARTIAL:
        return replace(case, moved=result is not None and _is_untried(order, result))
    # A branch that moves in a fit is checked once that fit has been dropped.
    moved = ledger.dependencies.has_moved(order) and not fits.unfinished(order)
    case = replace(case, moved=moved)
    if result is None or result.state != ResultState.STALE:
        return case
    return replace(case, stale=result.why, waits_for=snapshot.waits_for(entry))


def _is_untried(order: Order, result: Result) -> bool:
    if result.state != ResultState.UNCHECKED or result.changes_nothing:
        return False
    return results.last_check(order, result.commit) is None


def send_back(night: Night, entry: Entry, why: str) -> None:
    ledger = queue.ledger(night.home, night.options.base)
    changes = starts.what_has_changed(ledger, entry.order)

    def redo(order: Order, at: Situation) -> list[Edit]:
        return results.redo(order, why, changes, at)

    night.write_if_unchanged(entry, "stale", redo)
    night.say(entry.order.id, f"is stale, and goes back to its worker: {why}")
