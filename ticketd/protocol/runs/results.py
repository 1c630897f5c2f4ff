"""A result's state: the table, and what an order's records say of its result.

`landing/` gathers the facts. `spec/results.md` prints the table.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum

from msgspec import Struct

from ticketd.protocol import limits, messages, views
from ticketd.protocol.model import By, Edit, Event, Order, SetField, Status
from ticketd.protocol.runs import fits, supervision
from ticketd.protocol.situation import Situation

NO_CHANGE = "no change"
MOST_REDOS = 3  # For one cause.
_WARNING_CHARS = 4_000


class ResultState(StrEnum):
    LANDED = "landed"
    STALE = "stale"
    UNCHECKED = "unchecked"
    CLASHING = "clashing"
    PROVISIONAL = "provisional"
    READY = "ready"


class ResultFacts(Struct, frozen=True):
    """Each text says why it holds, and is empty if it does not."""

    commit: str
    changes_nothing: bool = False
    in_base: str = ""
    outdated: str = ""
    unchecked: str = ""
    clash: str = ""
    assumption: str = ""
    in_next: bool = False


class Result(Struct, frozen=True):
    state: ResultState
    commit: str
    why: str = ""
    changes_nothing: bool = False
    in_next: bool = False

    @property
    def word(self) -> str:
        if self.changes_nothing and self.state == ResultState.READY:
            return NO_CHANGE
        return self.state

    def to_json(self) -> views.Json:
        why = self.why or None
        return {
            "state": self.state,
            "commit": self.commit,
            "why": why,
            "in_next": self.in_next,
        }


class ResultRule(Struct, frozen=True):
    when: str
    why: Callable[[ResultFacts], str]
    state: ResultState


TABLE = (
    ResultRule(
        "It has a change of its own, and the base has that",
        lambda facts: "" if facts.changes_nothing else facts.in_base,
        ResultState.LANDED,
    ),
    ResultRule(
        "Something that it was built on has changed",
        lambda facts: facts.outdated,
        ResultState.STALE,
    ),
    ResultRule(
        "Its tip has not been through `ticketd/next` and the check",
        lambda facts: facts.unchecked,
        ResultState.UNCHECKED,
    ),
    ResultRule(
        "It passes alone, but not with the other results",
        lambda facts: facts.clash,
        ResultState.CLASHING,
    ),
    ResultRule(
        "It, or a dependency, rests on an assumption",
        lambda facts: facts.assumption,
        ResultState.PROVISIONAL,
    ),
)


def decide(facts: ResultFacts) -> Result:
    """The first row that fits decides. If none does, the result is ready."""
    fitting = ((row.state, row.why(facts)) for row in TABLE if row.why(facts))
    otherwise = ResultState.READY, NO_CHANGE if facts.changes_nothing else ""
    state, why = next(fitting, otherwise)
    return Result(state, facts.commit, why, facts.changes_nothing, facts.in_next)


# What it was built on


class Footing(Struct, frozen=True):
    """The commits that a branch holds, and that are not the order's own work."""

    base: str
    base_name: str = ""
    dependencies: tuple[tuple[str, str], ...] = ()  # Each one's ID and commit.
    joined: str = ""  # The base, with squashed dependencies as further parents.

    @property
    def commits(self) -> list[str]:
        theirs = [commit for _, commit in self.dependencies]
        return list(filter(None, [self.base, self.joined, *theirs]))


def footings(order: Order, before: Event | None = None) -> list[Footing]:
    """The oldest first. An order with no `built` event has the base it was taken at."""
    found = []
    for event in order.events:
        if before and event.number >= before.number:
            break
        if event.kind == "built":
            on, joined = fits.named_in(event.fact("on")), event.fact("joined") or ""
            found.append(Footing(event.value, event.text, on, joined))
        elif event.kind == "taken" and not found and (base := event.fact("base")):
            found.append(Footing(base))
    return found


def build_on(order: Order, footing: Footing, at: Situation) -> list[Edit]:
    if footings(order)[-1:] == [footing]:
        return []
    facts = {"on": fits.as_fact(footing.dependencies), "joined": footing.joined}
    return [order.new_event("built", footing.base, at.now, footing.base_name, **facts)]


# Its checks


def passes(order: Order) -> list[Event]:
    """Every check that has passed, the oldest first."""
    return [
        event
        for event in order.events
        if (event.kind, event.value) == ("check", "passed") and event.fact("commit")
    ]


def checked_commit(order: Order) -> str | None:
    """None if the order has been worked on since its last check."""
    event = supervision.standing_pass(order)
    return event.fact("commit") if event else None


def last_check(order: Order, commit: str) -> Event | None:
    """The verdict on that commit, unless the order has been worked on since."""
    event = supervision.latest(order, "status", "run", "check")
    if event and event.kind == "check" and event.fact("commit") == commit:
        return event
    return None


def warn(order: Order, texts: Sequence[str], at: Situation) -> list[Edit]:
    """Each text is a line that the user should read before landing the result."""
    known = warnings(order)
    new = [" ".join(text.split()) for text in texts]
    text = "\n".join(line for line in dict.fromkeys(new) if line and line not in known)
    if not text:
        return []
    return [order.new_event("warning", "", at.now, text[:_WARNING_CHARS].rstrip())]


def warnings(order: Order) -> list[str]:
    """Those since the order was last handed out. The next check gives its own anew."""
    found: list[str] = []
    for event in order.events:
        if (event.kind, event.value) == ("status", Status.PENDING):
            found = []
        elif event.kind == "warning":
            found += event.text.split("\n")
    return found


# Sending a stale result back


def may_redo(order: Order, why: str) -> bool:
    alike = [each for each in order.events if (each.kind, each.text) == ("stale", why)]
    return len(alike) < MOST_REDOS


def redo(order: Order, why: str, changes: Sequence[str], at: Situation) -> list[Edit]:
    """`changes` has a paragraph for each dependency that has changed."""
    lead = (
        f"Your finished work is stale: {why}. Your branch is brought up to date."
        " Make your work fit what has changed, commit, report and finish again."
    )
    text = "\n\n".join([lead, *changes])[: limits.TEXT_CHARS].strip()
    return [
        order.new_event("stale", "", at.now, why),
        messages.next_message(order, text, By.AUTO, at),
        SetField("status", Status.PENDING),
    ]
