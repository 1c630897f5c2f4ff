"""Reads what a host prints. `protocol/runs/endings.py` says what that means."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from ticketd.drivers.confined import refusals
from ticketd.drivers.events import (
    claude_events,
    codex_events,
    codex_session,
    gemini_events,
    resets,
)
from ticketd.drivers.events.reading import (
    DETAIL_CHARS,
    MISSHAPEN,
    Event,
    Reading,
    one_line,
)
from ticketd.drivers.prompts import Role
from ticketd.protocol.runs import endings

_HOSTS = {
    "claude": claude_events.read,
    "codex": codex_events.read,
    "gemini": gemini_events.read,
}
_WRITE_REFUSED = re.compile(
    r"A (rebase|merge|cherry-pick|revert|bisect).{,10} is under way"
)


def read(
    host: str, lines: Iterable[str], now: datetime, earlier: Reading | None = None
) -> Reading:
    """Reads a run's stdout and stderr: all of it, or what follows `earlier`."""
    reading = earlier or Reading()
    for line in filter(None, map(str.strip, lines)):
        if _WRITE_REFUSED.search(line):
            reading = replace(reading, write_refused=True)
        if host not in _HOSTS:
            reading = replace(reading.doing(line), reply=line[-DETAIL_CHARS:])
        elif line.startswith("{"):
            with suppress(*MISSHAPEN):
                reading = _HOSTS[host](reading, json.loads(line), now)
        elif refusal := refusals.logged(line):
            reading = reading.refusing(*refusal)
        elif _is_known(line) or not _is_known(reading.printed):
            reading = replace(reading, printed=one_line(line, DETAIL_CHARS))
    if reading.resets_at:
        return reading
    stated = resets.stated(reading.complaint or reading.printed, now)
    return replace(reading, resets_at=stated)


def completed(
    host: str, reading: Reading, environ: Mapping[str, str], since: float
) -> Reading:
    """With what the host has not printed of a run, which began then and is over."""
    return codex_session.read(reading, environ, since) if host == "codex" else reading


def _is_known(line: str) -> bool:
    """Usage hints and stack traces follow the line that matters."""
    signs = endings.EndingSigns(1, complaint=line[:DETAIL_CHARS])
    return endings.sort(signs).ending != endings.Ending.CRASHED


def reply(role: Role, host: str, lines: Iterable[str], now: datetime) -> Event | None:
    """The JSON object that a read-only agent has printed, unchecked.

    Models put prose or a code fence around their JSON. The last object holds.
    """
    text = read(host, lines, now).reply if host in _HOSTS else "\n".join(lines)
    opening = rf'\{{\s*"(?:{"|".join(role.schema["properties"])})"\s*:'
    starts = [found.start() for found in re.finditer(opening, text)]
    if not starts:
        return None
    try:
        found: Event = json.JSONDecoder().raw_decode(text, starts[-1])[0]
    except (ValueError, RecursionError):
        return None
    return found
