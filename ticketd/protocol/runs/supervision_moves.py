"""The supervisor's moves. Each writes the events that `supervision` adds up."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct, field

from ticketd.errors import Refused
from ticketd.protocol import limits, messages
from ticketd.protocol.model import (
    SUCCEEDED,
    By,
    Edit,
    Event,
    Extension,
    Order,
    SetField,
    Status,
)
from ticketd.protocol.moves import transitions
from ticketd.protocol.printed import NOTHING_PRINTED, Printed
from ticketd.protocol.runs import supervision
from ticketd.protocol.runs.endings import PAUSING, Ending, Usage
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import is_blank

CHANGED = "order-changed"  # The code of a refusal that only means "look again".
_DETAIL_CHARS = 4_000


class Exit(Struct, frozen=True):
    """What is known of a run that is over."""

    ending: Ending
    detail: str = ""  # In ticketd's own words, since it is committed.
    usage: Usage = field(default_factory=Usage)
    refused: Sequence[Printed] = ()
    until: datetime | None = None  # When a usage limit resets.
    at: datetime | None = None  # When it ended, if nobody was there to see it.
    output: Printed = NOTHING_PRINTED
    answered: bool = False  # By the model, before the host's trouble began.
    like: str = ""  # The same for crashes with the same last line.

    def facts(self, ending: Ending) -> dict[str, str]:
        facts = self.usage.facts()
        if ending == Ending.LIMIT and self.until:
            facts["until"] = self.until.isoformat(timespec="seconds")
        if ending in PAUSING and self.answered:
            facts["answered"] = "yes"
        if ending == Ending.CRASHED and self.like:
            facts["like"] = self.like
        if self.refused:
            facts["refused"] = str(len(self.refused))
        return facts


def _event(
    order: Order, kind: str, value: str, at: datetime, text: str = "", **facts: str
) -> Event:
    text = "" if is_blank(text) else text[:_DETAIL_CHARS].strip()
    return order.new_event(kind, value, at, text, **facts)


def require_unchanged(order: Order, seen: Order) -> None:
    """Another machine, or a person, may have acted since the supervisor looked."""
    if (order.status, order.next_event) != (seen.status, seen.next_event):
        raise Refused(CHANGED, f"{order.id} has changed meanwhile.")


def take(order: Order, name: str, at: Situation, **facts: str) -> list[Edit]:
    edits: list[Edit] = []
    if supervision.machine(order) != name:
        edits.append(_event(order, "taken", name, at.now, **facts))
    if order.status not in SUCCEEDED:
        edits += transitions.resume_status(order)
    return edits


def release(order: Order, at: Situation) -> list[Edit]:
    """Somebody runs the order by other means, so its questions have deadlines again."""
    if not order.supervised:
        return []
    deadline = at.now + at.timeout(order)
    extensions = [Extension(each.number, deadline) for each in order.unsettled]
    return [_event(order, "released", "", at.now), *extensions]


def begin_run(
    order: Order,
    host: str,
    at: Situation,
    confined: bool = False,
    agent: str = "",
    cap_usd: float | None = None,
) -> list[Edit]:
    facts = {"for": "+".join(supervision.unread(order)), "agent": agent}
    if cap_usd:
        facts["cap"] = f"{cap_usd:.6f}"
    if confined:
        facts["confined"] = "yes"
    if order.fitting:
        facts["fit"] = "yes"
    return [_event(order, "run", host, at.now, **facts)]


def end_run(order: Order, over: Exit, at: Situation) -> list[Edit]:
    ending = over.ending
    if ending != Ending.NOT_SET_UP:
        ending = supervision.ending_of(order, ending)
    facts = over.facts(ending)
    detail = over.detail if ending == over.ending else ""
    return [_event(order, "ended", ending, over.at or at.now, detail, **facts)]


def pass_check(order: Order, commit: str, ran: bool, at: Situation) -> list[Edit]:
    """`ran` says whether there was a command, beside the report and the clean tree."""
    command = "yes" if ran else "none"
    return [_event(order, "check", "passed", at.now, commit=commit, command=command)]


def fail_check(order: Order, commit: str, why: str, at: Situation) -> list[Edit]:
    """Reopens the order. The first line of `why` is the cause, the rest advice."""
    failed = _event(order, "check", "failed", at.now, why.split("\n")[0], commit=commit)
    if order.status == Status.PARTIAL:  # Its worker has said that it cannot do more.
        return [failed]
    text = f"DONE does not stand. Mend this, commit, and finish again: {why}"
    told = messages.next_message(order, text[: limits.TEXT_CHARS].strip(), By.AUTO, at)
    return [failed, told, SetField("status", Status.IN_PROGRESS)]


def give_up(order: Order, why: str, at: Situation) -> list[Edit]:
    return [
        _event(order, "gave-up", "", at.now, why),
        SetField("status", Status.BLOCKED),
    ]


def give_back(order: Order, at: Situation) -> list[Edit]:
    """Its crashes were not its own fault. If they have made it BLOCKED, it goes on."""
    edits: list[Edit] = [_event(order, "given-back", "", at.now)]
    if order.status == Status.BLOCKED:
        edits.append(SetField("status", Status.IN_PROGRESS))
    return edits


def pause(order: Order) -> list[Edit]:
    if order.status == Status.PAUSED:
        return []
    if order.stopped or order.fitting:
        return []
    return [SetField("status", Status.PAUSED)]
