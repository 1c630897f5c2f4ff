"""The moves that write the events which `fits` adds up."""

from ticketd.errors import Refused
from ticketd.protocol.model import SUCCEEDED, Edit, Order, Status, Withdrawal
from ticketd.protocol.moves import transitions
from ticketd.protocol.runs import fits, supervision
from ticketd.protocol.runs.fits import Fit
from ticketd.protocol.situation import Situation


def note_clash(order: Order, why: str, at: Situation) -> list[Edit]:
    """With no `why`, the result has been stacked."""
    value = "found" if why else "over"
    return [order.new_event("clash", value, at.now, why)]


def begin(order: Order, fit: Fit, at: Situation) -> list[Edit]:
    return [order.new_event("fit", "begun", at.now, fit.why, **fit.facts)]


def finish(order: Order, status: Status, at: Situation) -> list[Edit]:
    """What a worker's `finish` does. In a fit it leaves the status alone."""
    if supervision.has_lost_its_fit(order):
        message = f"{order.id} is {order.status} now, so its fit is over."
        raise Refused("not-ready", message, "End your turn.")
    edits = transitions.finish(order, status)
    if not fits.unfinished(order):
        return edits
    if status not in SUCCEEDED:
        return fail(order, f"its worker has finished it as {status}", at)
    if not order.fitting:
        return []
    return [order.new_event("fit", "claimed", at.now)]


def stop(order: Order, at: Situation) -> list[Edit]:
    return fail(order, "the user has stopped it", at) if order.fitting else []


def refuse(order: Order, why: str, at: Situation) -> list[Edit]:
    """The first line of `why` is the cause, and the rest is advice."""
    return [order.new_event("fit", "refused", at.now, why)]


def accept(order: Order, commit: str, at: Situation) -> list[Edit]:
    return [order.new_event("fit", "passed", at.now, commit=commit)]


def fail(order: Order, why: str, at: Situation) -> list[Edit]:
    return _end(order, "failed", why, at)


def drop(order: Order, at: Situation) -> list[Edit]:
    return _end(order, "dropped", "what it was for has changed", at)


def _end(order: Order, how: str, why: str, at: Situation) -> list[Edit]:
    """No worker would read an answer, so its questions leave the inbox."""
    reason = f"The fit is over: {why}"
    withdrawn = [Withdrawal(each.number, reason, at.now) for each in order.awaited]
    return [*withdrawn, order.new_event("fit", how, at.now, why)]
