"""Each order of the night in a few words, for whoever is watching."""

from datetime import datetime

from msgspec import Struct

from ticketd.protocol import names
from ticketd.protocol.model import Order
from ticketd.protocol.runs import spending, supervision
from ticketd.protocol.runs.scheduling import Next, Step
from ticketd.protocol.runs.spending import Spending

_STATES = {
    Step.WATCH: "running",
    Step.PARK: "stopping",
    Step.END_SILENT: "stopping",
    Step.END_SPENT: "stopping",
    Step.GIVE_BACK: "paused",
    Step.END: "stopping",
    Step.SETTLE: "ending",
    Step.CHECK: "checking",
    Step.GIVE_UP: "giving up",
    Step.ASSUME: "assuming",
    Step.PARKED: "parked",
    Step.PAUSED: "paused",
    Step.BACK_OFF: "backing off",
    Step.HELD_BACK: "held back",
    Step.READY: "queued",
    Step.START: "starting",
}


class ProgressLine(Struct, frozen=True):
    id: str
    title: str
    state: str
    since: datetime | None
    doing: str
    spent: Spending
    active: bool
    not_assumed: str = ""


def line(planned: Next, action: str) -> ProgressLine:
    order = planned.case.order
    state = _STATES.get(planned.step) or order.written_status or "no status"
    since = None
    if order.events and planned.step not in (Step.READY, Step.HELD_BACK):
        since = order.events[-1].at
    doing = action or _reason(planned, order)
    spent = spending.of(spending.runs(order))
    active = planned.step != Step.LEAVE
    not_assumed = planned.why if planned.step == Step.PARKED else ""
    title = order.title or ""
    return ProgressLine(
        order.id, title, state, since, doing, spent, active, not_assumed
    )


def _reason(planned: Next, order: Order) -> str:
    match planned.step:
        case Step.PARKED if order.awaited:
            refs = names.refs([question.number for question in order.awaited])
            return f"{refs}: {order.awaited[0].asked.text}"
        case Step.PARKED:
            return "the user has put a chain on hold"
        case Step.PAUSED if planned.look_again:
            return f"{planned.why}, until {planned.look_again.astimezone():%H:%M}"
        case Step.HELD_BACK:
            return f"waits for {planned.why}"
    return planned.why or supervision.why_blocked(order) or ""
