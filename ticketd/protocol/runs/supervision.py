"""What `ticketd work` records in an order, and what those events add up to.

    taken MACHINE     `work` has the order, until a `released` event
    run HOST          a worker starts
    ended HOW         that run is over; one of `Ending`
    given-back        its crashes were like other orders', and cost no try
    check VERDICT     the claim of DONE was checked; `passed` or `failed`
    gave-up           a bound was reached, and the order is BLOCKED

Every bound is counted here, so a new supervisor goes on where the last one stopped.
`supervision_moves` writes the events.
"""

import re
from collections.abc import Sequence
from datetime import datetime

from ticketd.protocol import chain, messages
from ticketd.protocol.model import SUCCEEDED, Event, Order, Status
from ticketd.protocol.names import refs
from ticketd.protocol.runs import fits
from ticketd.protocol.runs.endings import FAULTS, PAUSING, Ending
from ticketd.protocol.text import aware

REFUSED = "Refused: "


def latest(order: Order, *kinds: str) -> Event | None:
    return next((each for each in reversed(order.events) if each.kind in kinds), None)


def machine(order: Order) -> str | None:
    """The machine whose `work` has the order."""
    taken = latest(order, "taken")
    return taken.value if taken and order.supervised else None


def has_run_on(order: Order, name: str) -> bool:
    """Whether this machine's `work` has ever had the order, and so made its branch."""
    return any((each.kind, each.value) == ("taken", name) for each in order.events)


def open_run(order: Order) -> Event | None:
    """The run that has begun, if its end is not recorded yet."""
    event = latest(order, "taken", "run", "ended")
    return event if event and event.kind == "run" else None


def current_attempt(order: Order) -> list[Event]:
    """The events since the order was last taken, handed out anew or given a fit."""
    attempt: list[Event] = []
    for event in order.events:
        renewed = event.kind == "status" and event.value == Status.PENDING
        is_a_fit = event.kind == "fit" and event.value == "begun"
        if renewed or is_a_fit or event.kind in ("taken", "gave-up"):
            attempt = []
        attempt.append(event)
    return attempt


def last_outcome(order: Order) -> Event | None:
    """How the latest run or check of this attempt ended."""
    kinds = ("run", "ended", "check", "given-back", "fit")
    found = [event for event in current_attempt(order) if event.kind in kinds]
    if found and found[-1].kind != "run" and found[-1].value != "begun":
        return found[-1]
    return None


def is_fault(event: Event | None) -> bool:
    if event is None:
        return False
    if event.kind == "check":
        return event.value == "failed"
    if event.kind == "fit":
        return event.value == "refused"
    return event.kind == "ended" and event.value in FAULTS


def faults(order: Order) -> list[Event]:
    found: list[Event] = []
    for event in current_attempt(order):
        if is_fault(event):
            found.append(event)
        elif event.kind == "given-back":
            found = [each for each in found if each.value != Ending.CRASHED]
    return found


def cause(fault: Event) -> str:
    """A fault in a few words, for a person."""
    detail = fault.text.partition("\n")[0]
    if fault.kind in ("check", "fit"):
        return detail
    phrase = FAULTS[Ending(fault.value)]
    if detail and not detail.startswith(REFUSED):
        return f"{phrase}: {detail}"
    return phrase


def describe(order: Order, ended: Event) -> str:
    """How a run has ended, as the rest of a sentence about the order."""
    if is_fault(ended):
        return f"failed: {cause(ended)}"
    match ended.value:
        case Ending.FINISHED if fits.of(order):
            return "has ended its fit"
        case Ending.FINISHED if order.status in SUCCEEDED:
            return f"claims to be {order.status}"
        case Ending.FINISHED:
            return f"is {order.status}"
        case Ending.PARKED if order.awaited:
            return f"is parked on {refs([each.number for each in order.awaited])}"
        case Ending.PARKED:
            return "is parked"
        case Ending.LIMIT:
            return "has met a usage limit"
        case Ending.LOST:
            return "has lost its worker"
    if ended.text:
        return f"is interrupted, which costs no try: {ended.text}"
    return "is stopped"


def kind_of_fault(fault: Event) -> str:
    """The same for faults that differ only in IDs, times and other long numbers."""
    return without_numbers(cause(fault)) + (fault.fact("like") or "")


def without_numbers(text: str) -> str:
    return re.sub(r"\w*\d{4}[\w:.+-]*", "", text)


def key_of(host: str, agent: str) -> str:
    return f"{host} {agent}".strip()


def agent_key(run: Event) -> str:
    """Whose run or call it is."""
    return key_of(run.value, run.fact("agent") or "")


def refusals(order: Order) -> list[str]:
    """Those that format 2 has written into the order. `store/outputs` has the rest."""
    lines = (line for event in order.events for line in event.text.split("\n"))
    found = (line.removeprefix(REFUSED) for line in lines if line.startswith(REFUSED))
    return list(dict.fromkeys(found))


def runs(events: Sequence[Event]) -> int:
    return sum(event.kind == "run" for event in events)


def was_confined(order: Order) -> bool:
    """Whether a confined worker has run. Its code must then run only in a sandbox."""
    return any(each.kind == "run" and each.fact("confined") for each in order.events)


def has_begun(order: Order) -> bool:
    """Whether it is under way, and a worker has run in this attempt."""
    return order.under_way and runs(current_attempt(order)) > 0


def seconds_run(order: Order, now: datetime) -> float:
    """How long workers have run in this attempt. Not parked time, nor an outage."""
    total = 0.0
    began = None
    for event in current_attempt(order):
        if event.kind == "run" and event.at:
            began = aware(event.at, now)
        elif event.kind == "ended" and began and event.at:
            # Nobody knows when a lost run ended.
            in_vain = event.value in PAUSING and not event.fact("answered")
            if event.value != Ending.LOST and not in_vain:
                total += (aware(event.at, now) - began).total_seconds()
            began = None
    if began:
        total += (now - began).total_seconds()
    return total


def limit_reset(order: Order) -> datetime | None:
    """When the usage limit that ended its latest run resets."""
    outcome = last_outcome(order)
    if outcome is None or outcome.value != Ending.LIMIT:
        return None
    return stated_reset(outcome)


def stated_reset(ended: Event) -> datetime | None:
    try:
        return datetime.fromisoformat(ended.fact("until") or "")
    except ValueError:
        return None


def awaits_check(order: Order) -> bool:
    """Under `work`, DONE is only a claim until a check has passed."""
    if not order.supervised or order.status not in SUCCEEDED:
        return False
    return standing_pass(order) is None


def standing_pass(order: Order) -> Event | None:
    """The check that has passed, unless the order has been worked on since."""
    for event in order.life[-1:]:
        if (event.kind, event.value) == ("check", "passed"):
            return event
    return None


def has_lost_its_fit(order: Order) -> bool:
    """Whether its run was started for a fit, and it has been reopened since."""
    run = open_run(order)
    return bool(run and run.fact("fit")) and order.status not in SUCCEEDED


def has_a_claim(order: Order) -> bool:
    """Whether its work, or its fit, has yet to be checked."""
    fit = fits.unfinished(order)
    return awaits_check(order) or (fit is not None and fit.state == "claimed")


def is_in_hand(order: Order) -> bool:
    """Whether `work` has it, and has yet to finish or to check it."""
    return has_a_claim(order) or (order.supervised and not order.finished)


def is_held(order: Order) -> bool:
    """Whether the user has stopped a chain."""
    return any(each.waits_for_user for each in chain.progress(order))


def is_waiting(order: Order) -> bool:
    return bool(order.awaited) or is_held(order)


def unread(order: Order) -> dict[str, bool]:
    """A name for each thing that the worker has not got, and whether it is urgent."""
    found = {each.ref: True for each in messages.unseen(order)}
    for question in order.questions:
        if question.answer and not question.delivered:
            found[f"{question.ref}.{question.answer.revision}"] = question.revised
        elif question.assumed:
            # It has no receipt, so every run is started for it.
            found[f"{question.ref}.assumed"] = False
    return found


def news(order: Order) -> dict[str, bool]:
    """What is unread, but for what the latest worker was started for and left."""
    run = latest(order, "run")
    offered = (run.fact("for") or "").split("+") if run else []
    return {
        name: urgent for name, urgent in unread(order).items() if name not in offered
    }


def is_parked(order: Order) -> bool:
    """Whether a worker that started now would have nothing to go on with."""
    fresh = news(order)
    if any(fresh.values()):
        return False
    if is_held(order) or any(question.blocks for question in order.awaited):
        return True
    outcome = last_outcome(order)
    chose_to_wait = outcome is not None and outcome.value == Ending.PARKED
    return chose_to_wait and bool(order.awaited) and not fresh


def ending_of(order: Order, seen: Ending) -> Ending:
    """`seen` is what the process shows. What the order says comes first."""
    if order.finished or order.status == Status.BLOCKED:
        return Ending.FINISHED
    if seen in (*PAUSING, Ending.REJECTED):
        return seen
    if not order.under_way:
        return Ending.STOPPED
    if is_waiting(order) or news(order):
        return Ending.PARKED
    return seen


def why_blocked(order: Order) -> str | None:
    """The cause, if it was `work` that set the order BLOCKED."""
    attempt = current_attempt(order)
    if any(event.kind == "given-back" for event in attempt):
        return None
    if order.status == Status.BLOCKED and attempt and attempt[0].kind == "gave-up":
        return attempt[0].text
    return None
