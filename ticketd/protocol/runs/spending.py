"""What the agents' runs have used, summed from the orders' events."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct

from ticketd.protocol.model import Event, Order
from ticketd.protocol.text import aware

# The kind of event that begins a run, by the kind that ends it.
BEGINS = {"ended": "run", "tower-ended": "tower", "reviewed": "review"}


class PricedRun(Struct, frozen=True):
    """Of a worker, the Tower or the reviewer."""

    machine: str
    begun: Event
    ended: Event | None = None

    def began_since(self, time: datetime) -> bool:
        return self.begun.at is not None and aware(self.begun.at, time) >= time


class Spending(Struct, frozen=True):
    """None is what no run has reported."""

    usd: float | None = None
    tokens_in: float | None = None
    tokens_out: float | None = None
    unpriced: int = 0  # The runs whose cost is unknown.
    estimated: bool = False
    uncounted: bool = False  # Some run has reported no tokens.

    @property
    def price(self) -> str:
        """Such as $1.20, ~$1.20 for an estimate, or $1.20+? if some is unknown."""
        if self.usd is None:
            return ""
        about, more = "~" if self.estimated else "", "+?" if self.unpriced else ""
        return f"{about}${self.usd:.2f}{more}"

    @property
    def tokens(self) -> str:
        """In and out together, such as 950, 1.2M, or 48k+? if some are unknown."""
        if self.tokens_in is None and self.tokens_out is None:
            return ""
        count = (self.tokens_in or 0) + (self.tokens_out or 0)
        more = "+?" if self.uncounted else ""
        if count >= 999_500:
            return f"{count / 1e6:.1f}M{more}"
        return f"{count / 1e3:.0f}k{more}" if count >= 1000 else f"{count:.0f}{more}"

    def to_json(self) -> dict[str, object]:
        counts = {
            "input": int(self.tokens_in or 0),
            "output": int(self.tokens_out or 0),
        }
        return {
            "cost_usd": self.usd,
            "unpriced_runs": self.unpriced,
            "tokens": counts if self.tokens else None,
        }


def runs(order: Order) -> Iterator[PricedRun]:
    """Those that have ended, and then those that are under way."""
    machine = ""
    under_way: dict[str, PricedRun] = {}
    for event in order.events:
        if event.kind == "taken":
            machine = event.value
            under_way.pop("run", None)
        elif event.kind in BEGINS.values():
            under_way[event.kind] = PricedRun(machine, event)
        elif BEGINS.get(event.kind) in under_way:
            run = under_way.pop(BEGINS[event.kind])
            yield PricedRun(run.machine, run.begun, event)
    yield from under_way.values()


def of(some: Iterable[PricedRun]) -> Spending:
    return total(_stated(run.ended) for run in some if run.ended)


def total(some: Iterable[Spending]) -> Spending:
    parts = list(some)
    return Spending(
        _sum(each.usd for each in parts),
        _sum(each.tokens_in for each in parts),
        _sum(each.tokens_out for each in parts),
        sum(each.unpriced for each in parts),
        any(each.estimated for each in parts),
        any(each.uncounted for each in parts),
    )


def amount(event: Event, fact: str) -> float | None:
    written = event.fact(fact) or ""
    return float(written) if re.fullmatch(r"\d{1,15}(\.\d+)?", written) else None


def _stated(ended: Event) -> Spending:
    usd = amount(ended, "usd")
    tokens = amount(ended, "tokens_in"), amount(ended, "tokens_out")
    estimated, uncounted = bool(ended.fact("estimated")), tokens == (None, None)
    return Spending(usd, *tokens, int(usd is None), estimated, uncounted)


def _sum(amounts: Iterable[float | None]) -> float | None:
    known = [each for each in amounts if each is not None]
    return round(sum(known), 4) if known else None
