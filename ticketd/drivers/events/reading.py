"""What a run's output has said so far, in the same terms for every host."""

import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ticketd.protocol.runs.endings import Ending, EndingSigns, Usage

Event = dict[str, Any]

LINGER = timedelta(seconds=5)
# Codex waits for the network for ever. The others give up within four minutes.
RETRYING = timedelta(minutes=5)
DETAIL_CHARS = 300
_ACTION_CHARS = 80
_COMPLAINT_CHARS = 2_000
_MOST_REFUSALS = 20
# A line that was cut off, or an event of an unknown shape, says nothing.
MISSHAPEN = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    OSError,
)


class Reading(Struct, frozen=True):
    """What the output does not say is None or empty."""

    session: str | None = None
    action: str = ""  # The last one, in a few words.
    refused: tuple[str, ...] = ()
    reply: str = ""  # The agent's last text.
    answered: bool = False  # The model has replied, so the API was up.
    has_result: bool = False
    complaint: str = ""  # The error in the host's events, unless it has passed.
    printed: str = ""  # The last line that is no event. An error beats later lines.
    resets_at: datetime | None = None  # Of a usage limit.
    retrying_since: datetime | None = None
    spent_at: datetime | None = None  # From then on, nothing will come of this run.
    write_refused: bool = False
    own: Usage = field(default_factory=Usage)  # Of this run.
    total: Usage = field(default_factory=Usage)  # Of the session, as the host counts.
    from_zero: bool = False  # This version's total is known to be of the run alone.
    last_message: tuple[str, Usage] | None = None  # Its ID, and `own` before it.

    @property
    def detail(self) -> str:
        """The host's words for a failure. They stay on this machine."""
        return one_line(self.complaint or self.printed, DETAIL_CHARS)

    def doing(self, action: str) -> "Reading":
        return replace(self, action=one_line(action, _ACTION_CHARS) or self.action)

    def refusing(self, action: str, needs: str | None = None) -> "Reading":
        line = one_line(action, _ACTION_CHARS)
        if needs:
            line = f"needs {needs}: {line}"
        refused = dict.fromkeys([*self.refused, line])
        return replace(self, refused=tuple(refused)[:_MOST_REFUSALS])

    def going_on(self) -> "Reading":
        """A reply of the model shows that any failure has passed."""
        cleared = replace(self, complaint="", printed="", resets_at=None)
        cleared = replace(cleared, has_result=False, retrying_since=None, spent_at=None)
        return replace(cleared, answered=True)

    def retrying(self, complaint: str, now: datetime) -> "Reading":
        since = self.retrying_since or now
        return replace(
            self.doing("retrying the model's API"),
            complaint=one_line(complaint, _COMPLAINT_CHARS),
            retrying_since=since,
            spent_at=now if now >= since + RETRYING else None,
        )

    def ended(self, now: datetime, complaint: str = "") -> "Reading":
        reading = self if complaint else self.going_on()
        complaint = one_line(complaint, _COMPLAINT_CHARS)
        return replace(
            reading, has_result=True, complaint=complaint, spent_at=now + LINGER
        )

    def signs(
        self, exit_code: int | None, ended_as: Ending | None = None
    ) -> EndingSigns:
        """A host that lingered after its result is judged by that result."""
        if self.has_result and self.complaint:
            exit_code = exit_code or 1
        elif self.has_result and ended_as:
            exit_code, ended_as = 0, None
        if exit_code == 0 and not ended_as:
            return EndingSigns(0, write_refused=self.write_refused)
        complaint = self.complaint or ("" if ended_as else self.printed)
        names_reset = bool(complaint and self.resets_at)
        return EndingSigns(
            exit_code, ended_as, complaint, names_reset, self.write_refused
        )

    def usage(self, before: Usage) -> Usage:
        """Of this run alone. `before` is the session's total when it began."""
        total = self.total
        if total == Usage():
            return self.own
        if self.from_zero or self._counts_from_zero(before):
            return total if self.own.usd is None or self.own.estimated else self.own
        return Usage(
            total.input and total.input - (before.input or 0),
            total.output and total.output - (before.output or 0),
            total.usd and total.usd - (before.usd or 0),
        )

    def _counts_from_zero(self, before: Usage) -> bool:
        """An older Claude Code does, on resume: its total lacks the earlier tokens."""
        total = self.total
        carried = (total.input or 0) - (self.own.input or 0)
        return (
            (total.input is not None and carried < (before.input or 0))
            or (total.output or 0) < (before.output or 0)
            or (total.usd or 0) < (before.usd or 0)
        )


def one_line(text: str, most: int) -> str:
    """Safe for a terminal: it has no colours or other control characters."""
    uncoloured = re.sub(r"\x1b\[[0-9;]*m", "", text[: most * 10])
    printable = "".join(char if char.isprintable() else " " for char in uncoloured)
    line = " ".join(printable.split())
    if len(line) <= most:
        return line
    return line[: most - 1] + "…"


def tool_action(name: str, arguments: Event) -> str:
    """Such as `Bash make test`, `Edit invoice.py` or `ticketd ask`."""
    name = re.sub(r"^mcp_+ticketd_+", "ticketd ", name)
    if "file_path" in arguments:
        return f"{name} {Path(str(arguments['file_path'])).name}"
    subject = arguments.get("command") or arguments.get("pattern") or ""
    return f"{name} {subject}"
