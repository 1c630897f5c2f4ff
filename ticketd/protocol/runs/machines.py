"""Whether the machine that has an order is still there, and taking the order from it.

The first row that fits decides. `spec/machines.md` prints the table.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from enum import StrEnum

from msgspec import Struct

from ticketd.errors import Refused
from ticketd.protocol.model import Edit, Order, SetField, Status
from ticketd.protocol.moves.plan import after
from ticketd.protocol.runs import fit_moves, fits, supervision
from ticketd.protocol.situation import Situation
from ticketd.protocol.statuses import QUEUED
from ticketd.protocol.text import aware

SIGNS_IN_A_SILENCE = 3  # So many must fail to come before a machine is given up.
_OWN_EVENTS = ("taken", "built", "run", "ended", "check")
_UNSTATED_QUIET = timedelta(hours=3)


class MachineSigns(Struct, frozen=True):
    """The signs of life on the remote. Times are seconds since the epoch."""

    fetched_at: float
    by_machine: dict[str, float]


class Presence(StrEnum):
    THERE = "there"
    LEFT = "left"
    SILENT = "silent"


class Heard(Struct, frozen=True):
    """What is known of the machine that has an order."""

    last: datetime
    gives_signs: bool = False  # And this machine fetches them.
    has_a_sign: bool = False
    is_overdue: bool = False
    may_rest: bool = False  # The order waits for an answer, or for a usage limit.

    @property
    def presence(self) -> Presence:
        return next(row.presence for row in TABLE if row.fits(self))


class MachineRow(Struct, frozen=True):
    when: str
    fits: Callable[[Heard], bool]
    presence: Presence


TABLE = (
    MachineRow(
        "It gives signs of life, and has withdrawn its own",
        lambda it: it.gives_signs and not it.has_a_sign,
        Presence.LEFT,
    ),
    MachineRow(
        "It gives none, and the order waits for an answer or a usage limit",
        lambda it: not it.gives_signs and it.may_rest,
        Presence.THERE,
    ),
    MachineRow(
        "It has not been heard from for the time that it has stated",
        lambda it: it.is_overdue,
        Presence.SILENT,
    ),
    MachineRow("Otherwise", lambda _: True, Presence.THERE),
)


def _stated(order: Order, fact: str) -> timedelta | None:
    taken = supervision.latest(order, "taken")
    written = (taken and taken.fact(fact)) or ""
    is_number = written.isdecimal() and len(written) < 10
    return timedelta(seconds=int(written)) if is_number else None


def is_shared(order: Order) -> bool:
    """Whether the machine that has it pushes its branch, and gives signs of life."""
    return order.supervised and _stated(order, "alive") is not None


def heard(order: Order, signs: MachineSigns | None, now: datetime) -> Heard:
    """Signs count as of their fetch: a machine that is cut off gives no other up."""
    event = supervision.latest(order, *_OWN_EVENTS)
    last = aware(event.at, now) if event and event.at else now
    longest = _stated(order, "alive")
    if signs and longest:
        sign = signs.by_machine.get(supervision.machine(order) or "")
        if sign and sign > last.timestamp():
            last = datetime.fromtimestamp(min(sign, now.timestamp()), now.tzinfo)
        is_overdue = signs.fetched_at - last.timestamp() > longest.total_seconds()
        return Heard(last, True, sign is not None, is_overdue)
    reset = supervision.limit_reset(order)
    is_limited = reset is not None and aware(reset, now) > now
    is_overdue = now - last > (_stated(order, "quiet") or _UNSTATED_QUIET)
    may_rest = is_limited or supervision.is_parked(order)
    return Heard(last, is_overdue=is_overdue, may_rest=may_rest)


def at_work(signs: MachineSigns, now: datetime, longest: float) -> list[str]:
    """The machines whose sign of life is at most `longest` seconds old."""
    oldest = now.timestamp() - longest
    return sorted(name for name, sign in signs.by_machine.items() if sign >= oldest)


def has_work_left(order: Order) -> bool:
    """A parked fit has none until its answer, as taking it over would withdraw that."""
    if order.fitting and supervision.is_parked(order):
        return False
    if supervision.has_a_claim(order) or order.under_way:
        return True
    return order.written_status in QUEUED


def take_over(order: Order, name: str, at: Situation, **facts: str) -> list[Edit]:
    """What was only on the other machine is lost, and nothing may rest on that."""
    edits: list[Edit] = []
    if fits.unfinished(order):
        edits += fit_moves.drop(order, at)
    edits.append(after(order, edits).new_event("taken", name, at.now, **facts))
    is_pushed = is_shared(order) and supervision.open_run(order) is None
    if supervision.awaits_check(order) and not (is_pushed and facts.get("alive")):
        edits.append(SetField("status", Status.IN_PROGRESS))
    return edits


def taken_from(order: Order) -> str | None:
    """The machine that had the order before the one that has it now."""
    names = [each.value for each in order.events if each.kind == "taken"][-2:]
    return names[0] if len(set(names)) == 2 else None


def require_still_here(order: Order, name: str | None) -> None:
    """For a worker that `work` has started on the machine `name`."""
    holder = supervision.machine(order)
    if supervision.latest(order, "taken") and holder != name:
        taker = holder or "somebody who runs it by other means"
        raise Refused(
            "wrong-role",
            f"{order.id} has been taken over by {taker}, so this run is over.",
            "Write nothing more, and end your turn.",
        )
