"""Whose fault is it? The table that sorts the end of a run, for every host.

The first row that fits decides, and only the order's own faults cost a try.
`spec/endings.md` prints the table. `pauses` says what a host's trouble does to others.
"""

import re
from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct


class Ending(StrEnum):
    FINISHED = "finished"  # The worker gave the order a final status.
    PARKED = "parked"
    STOPPED = "stopped"
    LOST = "lost"  # With its machine, its guardian or its session.
    BUDGET = "budget"
    OVERFLOW = "overflow"
    HELD_UP = "held-up"
    LIMIT = "limit"
    OUTAGE = "outage"
    SIGN_IN = "sign-in"
    REJECTED = "rejected"
    CRASHED = "crashed"
    UNFINISHED = "unfinished"
    SILENT = "silent"
    NOT_SET_UP = "not-set-up"


# These cost a try, as a failed check does.
FAULTS = {
    Ending.CRASHED: "the worker crashed",
    Ending.UNFINISHED: "the worker exited without finishing",
    Ending.SILENT: "the worker was silent for too long",
    Ending.NOT_SET_UP: "its workspace could not be set up",
}
# The next run of any order would meet these too.
PAUSING = {
    Ending.LIMIT: "usage limit",
    Ending.OUTAGE: "the model's API is down",
    Ending.SIGN_IN: "its agent cannot sign in",
}


class Usage(Struct, frozen=True):
    """What is not known is None."""

    input: int | None = None  # Tokens, the cached ones included.
    output: int | None = None
    usd: float | None = None
    estimated: bool = False  # The host named no cost, so the tokens were priced.

    def facts(self) -> dict[str, str]:
        counts = {"tokens_in": self.input, "tokens_out": self.output}
        facts = {name: str(each) for name, each in counts.items() if each is not None}
        if self.usd is not None:
            facts["usd"] = f"{self.usd:.4f}"
        if self.estimated:
            facts["estimated"] = "yes"
        return facts


class EndingSigns(Struct, frozen=True):
    """What is seen of a run that is over."""

    exit_code: int | None  # None if nobody saw it end.
    ended_as: Ending | None = None  # Why it was told to end, if it was still at work.
    complaint: str = ""  # The host's own last error, never a worker's or a tool's.
    names_reset: bool = False
    write_refused: bool = False  # By ticketd, while the user's git was busy.
    capped: bool = False  # ticketd gave the run a share of the budget.


class EndingRow(Struct, frozen=True):
    when: str  # Also the cause that the order records, as the host's words never are.
    ending: Ending
    fits: Callable[[EndingSigns], bool]
    new_session: bool = False


def _says(*wordings: str) -> Callable[[EndingSigns], bool]:
    return lambda signs: bool(re.search("|".join(wordings), signs.complaint, re.I))


def _status(codes: str) -> str:
    """An HTTP status, and no part of a time, an ID or a place in a file."""
    return rf"""(?:status|code|error|HTTP)["':= ]+(?:{codes})\b"""


def _told(ending: Ending) -> Callable[[EndingSigns], bool]:
    return lambda signs: signs.ended_as == ending


_NO_SESSION = _says("No conversation found", "no rollout found", "Error resuming")
_RUN_CAP = _says("budget_exhausted", "error_max_budget_usd")
_FULL = _says(
    "prompt.(is.)?too.long",
    "context.(window|length|limit)",
    "exceeds the maximum number of tokens",
)
_SPENDING_CAP = _says(
    "billing_error",
    "spend(ing)?.(cap|limit)",
    "specified.*usage limits",
    "credit balance",
    "out of credits",
    "insufficient_quota",
    "Quota exceeded. Check your plan",
)
_BAD_COMMAND = _says(
    "unknown (option|argument)",
    "unexpected argument",
    "error: (invalid value|option '.*(invalid|missing))",
    "^Invalid values:",
    "model_not_found",
    "Sandbox required but unavailable",
)
_USAGE_LIMIT = _says("usage.limit", "hit your .*limit", "daily quota")
_SIGN_IN = _says(
    _status("401|403"),
    "authentication_failed",
    "UNAUTHENTICATED",
    "API.key",
    "(sign|log) in again",
    "Missing environment variable",
    "set an Auth method",
)
_OUTAGE = _says(
    _status(r"408|429|5\d\d"),
    r"rate.?limit|too many requests|RESOURCE_EXHAUSTED|\bquota\b",
    "overloaded|capacity|high demand|server.error|UNAVAILABLE",
    "api_retry|reconnecting|waiting for network|stream disconnected",
    "connection (error|failed|refused|reset)|unable to connect|error sending request",
    "fetch failed|timed out|ECONN|ENOTFOUND|ETIMEDOUT|EAI_AGAIN",
)

TABLE = (
    EndingRow(
        "it was killed, or the machine went down",
        Ending.LOST,
        lambda signs: signs.exit_code is None,
    ),
    EndingRow(
        "the host has lost the session", Ending.LOST, _NO_SESSION, new_session=True
    ),
    EndingRow(
        "it has spent its share of the budget",
        Ending.BUDGET,
        lambda signs: signs.capped and _RUN_CAP(signs),
    ),
    EndingRow("it is at the cap that its command sets", Ending.REJECTED, _RUN_CAP),
    EndingRow("the model's context is full", Ending.OVERFLOW, _FULL, new_session=True),
    EndingRow("the account is at its spending cap", Ending.REJECTED, _SPENDING_CAP),
    EndingRow("the host refuses its command line", Ending.REJECTED, _BAD_COMMAND),
    EndingRow(
        "the host is at its usage limit",
        Ending.LIMIT,
        lambda signs: signs.names_reset or _USAGE_LIMIT(signs),
    ),
    EndingRow("the host cannot sign in", Ending.SIGN_IN, _SIGN_IN),
    EndingRow(
        "the API is overloaded, unreachable or rate-limited", Ending.OUTAGE, _OUTAGE
    ),
    EndingRow("it was told to stop", Ending.STOPPED, _told(Ending.STOPPED)),
    EndingRow("it was told to park", Ending.PARKED, _told(Ending.PARKED)),
    EndingRow(
        "ticketd refused a write during the user's rebase or merge",
        Ending.HELD_UP,
        lambda signs: signs.write_refused,
    ),
    EndingRow("it was ended for its silence", Ending.SILENT, _told(Ending.SILENT)),
    EndingRow(
        "it ended its turn", Ending.UNFINISHED, lambda signs: signs.exit_code == 0
    ),
    EndingRow("it failed in a way that no row knows", Ending.CRASHED, lambda _: True),
)


def sort(signs: EndingSigns) -> EndingRow:
    return next(row for row in TABLE if row.fits(signs))


def cause(row: EndingRow, signs: EndingSigns) -> str:
    """For the order, where it says more than the ending does."""
    if row.ending == Ending.CRASHED:
        return f"exit code {signs.exit_code}"
    if row.ending in (*FAULTS, Ending.STOPPED, Ending.PARKED):
        return ""
    return row.when
