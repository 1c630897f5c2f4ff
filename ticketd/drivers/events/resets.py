"""When a usage limit ends, from the hosts' prose."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_LEAD = r"(?i)(?:try again|retry|resets?) "
_SPAN = re.compile(_LEAD + r"(?:in|after) ((?:[\d.]+ ?[dhms][a-z]*[ ,]*(?:and )?)+)")
_PART = re.compile(r"([\d.]+) ?(ms|[dhms])")
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_CLOCK = re.compile(
    _LEAD + r"(?:at |on )?"
    r"(?:(?P<month>[a-z]{3}) (?P<day>\d+)(?:st|nd|rd|th)?,? (?P<year>\d{4} )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)(?: \((?P<zone>[\w/]+)\))?"
)
_EPOCH = re.compile(r"limit reached\|(\d{10})\b")
_SHORTEST = timedelta(minutes=2)  # A shorter wait is that of a rate limit.
_JUST_NOW = timedelta(minutes=10)


def stated(words: str, now: datetime) -> datetime | None:
    with suppress(ValueError, LookupError, OverflowError):
        if found := _EPOCH.search(words):
            return datetime.fromtimestamp(int(found[1]), now.tzinfo)
        if found := _CLOCK.search(words):
            return _by_the_clock(found, now)
        if found := _SPAN.search(words):
            parts = _PART.findall(found[1].lower())
            span = timedelta(seconds=sum(float(n) * _SECONDS[u] for n, u in parts))
            return now + span if span >= _SHORTEST else None
    return None


def _by_the_clock(found: re.Match[str], now: datetime) -> datetime:
    """It is in local time unless it names a zone, and its seconds are cut off."""
    zone = ZoneInfo(found["zone"]) if found["zone"] else None
    today = now.astimezone(zone).replace(tzinfo=None)
    month, day = found["month"] or f"{today:%b}", found["day"] or today.day
    date = f"{int(found['year'] or today.year)} {month} {day}"
    clock = f"{found['hour']}:{found['minute'] or 0} {found['half']}"
    time = datetime.strptime(f"{date} {clock}", "%Y %b %d %I:%M %p")
    if time < today - _JUST_NOW and not found["day"]:
        time += timedelta(days=1)
    elif time.month < today.month - 1 and not found["year"]:
        time = time.replace(year=time.year + 1)
    return time.replace(tzinfo=zone).astimezone() + timedelta(minutes=1)
