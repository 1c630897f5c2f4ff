"""What the supervisor does with each result, once it has tried it in `ticketd/next`.

The first row that fits decides. `spec/next.md` prints the table, and
`supervisor/stacker.py` carries it out. A fit that has begun is run as any worker is.
"""

from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

MOST_FITS = 10  # Of one result. A base that moves, or a new result, can spoil each.


class StackingStep(StrEnum):
    DROP_FIT = "drop its fit"
    GO_ON = "go on with its fit"
    LEAVE = "leave"
    STACK = "stack"
    WAIT = "wait"
    CLASH = "leave clashing"
    QUEUE = "queue for a fit"
    FIT = "fit"


class Standing(Struct, frozen=True):
    wanted: bool = True  # It has a checked change that the base lacks.
    passes: bool = False  # It merges, and the check passes with it.
    lacks_dependency: bool = False
    in_a_fit: bool = False
    fit_is_moot: bool = False  # What that fit is for is gone, and no worker runs.
    has_failed: bool = False  # A fit to results that are still there.
    fits: int = 0
    may_begin: bool = True  # No other fit has the turn, and this night may run it.


class StackingRow(Struct, frozen=True):
    when: str
    fits: Callable[[Standing], bool]
    step: StackingStep


TABLE = (
    StackingRow(
        "What it is being fitted to is gone, and no worker runs",
        lambda it: it.in_a_fit and it.fit_is_moot,
        StackingStep.DROP_FIT,
    ),
    StackingRow("It is being fitted", lambda it: it.in_a_fit, StackingStep.GO_ON),
    StackingRow(
        "It has no checked change, is stale, or has landed",
        lambda it: not it.wanted,
        StackingStep.LEAVE,
    ),
    StackingRow(
        "It merges, and passes with the others",
        lambda it: it.passes,
        StackingStep.STACK,
    ),
    StackingRow(
        "A dependency is not stacked", lambda it: it.lacks_dependency, StackingStep.WAIT
    ),
    StackingRow(
        "A fit to results that are still there has failed",
        lambda it: it.has_failed,
        StackingStep.CLASH,
    ),
    StackingRow(
        "It has had ten fits", lambda it: it.fits >= MOST_FITS, StackingStep.CLASH
    ),
    StackingRow(
        "Another fit has the turn, or this night may not run the order",
        lambda it: not it.may_begin,
        StackingStep.QUEUE,
    ),
    StackingRow("Otherwise", lambda _: True, StackingStep.FIT),
)


def step(standing: Standing) -> StackingStep:
    return next(row.step for row in TABLE if row.fits(standing))
