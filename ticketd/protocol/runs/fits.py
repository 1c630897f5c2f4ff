"""What an order's records say of its clashes and fits.

    clash found       its result does not merge into `ticketd/next`, or fails there
    clash over        it has been stacked after all
    fit begun         it is its worker's turn to mend that; the facts are a `Fit`
    fit claimed       the worker has finished
    fit refused       that does not stand, and the worker goes on
    fit passed        it stands, at this commit
    fit failed        its tries are used up, or its worker has given up
    fit dropped       what it was being fitted to is gone

No fit changes the order's status. `stacking` has the rules.
"""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol.model import Event, Order, Status
from ticketd.protocol.moves import cancelling

Named = tuple[str, str]  # A result: an order's ID, and its commit.


class Fit(Struct, frozen=True):
    tip: str  # The order's result.
    start: str  # That, or an earlier fit of it, which this one goes on from.
    onto: str  # A commit with the base and the results in `to`.
    base: str
    to: tuple[Named, ...]
    number: int = 0  # Of the event that began it.
    why: str = ""
    state: str = "begun"
    commit: str = ""  # Once it has passed.

    @property
    def facts(self) -> dict[str, str]:
        commits = {"of": self.tip, "from": self.start, "onto": self.onto}
        return {**commits, "base": self.base, "to": as_fact(self.to)}


def as_fact(results: Iterable[Named]) -> str:
    return "+".join(f"{name}:{commit}" for name, commit in results)


def named_in(fact: str | None) -> tuple[Named, ...]:
    pairs = (each.rpartition(":") for each in (fact or "").split("+"))
    return tuple((name, commit) for name, _, commit in pairs if name)


def topic(order_id: str) -> str:
    """The name of its fit's branch, below `work/`."""
    return f"{order_id}.fit"


def _since_check(order: Order, *kinds: str) -> list[Event]:
    """Undoing a `cancel` brings back those up to the last fit that had passed."""
    found: list[Event] = []
    shelved: list[Event] = []
    turns: list[Event] = []
    for event in order.events:
        if event.kind in ("status", "check"):
            turns.append(event)
            if event.value == Status.ABANDONED:
                shelved = _up_to_last_pass(found)
            found = shelved if _undo_a_cancel(turns[-4:]) else []
        elif event.kind in kinds:
            found.append(event)
    return found


def _up_to_last_pass(events: list[Event]) -> list[Event]:
    ends = [end for end, event in enumerate(events, 1) if event.value == "passed"]
    return events[: max(ends, default=0)]


def _undo_a_cancel(turns: list[Event]) -> bool:
    """Whether the last of these events is the check that `reopen` brings back."""
    *earlier, last = turns
    check = cancelling.shelved_check(earlier)
    if check is None or last.value != check.value:
        return False
    return last.fact("commit") == check.fact("commit")


def of(order: Order) -> list[Fit]:
    """Those of its present result, the oldest first."""
    found: list[Fit] = []
    for event in _since_check(order, "fit"):
        if event.value == "begun":
            found.append(_begun(event))
        elif found:
            commit = event.fact("commit") or ""
            found[-1] = replace(found[-1], state=event.value, commit=commit)
    return found


def _begun(event: Event) -> Fit:
    tip, start, onto, base, to = (
        event.fact(name) or "" for name in ("of", "from", "onto", "base", "to")
    )
    return Fit(tip, start, onto, base, named_in(to), event.number, event.text)


def unfinished(order: Order) -> Fit | None:
    """The fit that has begun, and has no verdict yet."""
    for fit in of(order)[-1:]:
        if order.supervised and fit.state in ("begun", "claimed", "refused"):
            return fit
    return None


def clash(order: Order) -> str:
    """Why its result clashes, if that still stands."""
    why = ""
    for event in _since_check(order, "clash", "fit"):
        if event.value in ("found", "begun"):
            why = event.text
        elif event.value in ("over", "passed"):
            why = ""
        elif event.value == "failed":
            why = f"{why}; its fit has failed: {event.text}"
    return why
