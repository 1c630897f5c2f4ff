"""Reads a finished order without parsing its body, which is most of a listing's work.

It looks only for proof that nothing is left to do. In any doubt it gives up.
"""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from ticketd.protocol.model import Answered, Order, Withdrawal
from ticketd.protocol.reading import answers, read
from ticketd.protocol.reading.document import Document
from ticketd.protocol.statuses import FINISHED, standard_status
from ticketd.protocol.vocabulary import pattern

_QUOTED = re.compile(r"(?m)^ *>.*")
# Code, HTML, a formatter's marks, or a key, which the inbox looks for.
_DOUBT = re.compile(
    rf"(?m)^[ \t]*(?:```|~~~|<|[*+] |-\s+\W*{pattern('key')})|-->|</|- __|\\[\[_*<]"
)
_TURN = re.compile(r"(\d{1,9})\*\*\W*(?i:(taken|released))")
_OWN_RELEASE = re.compile(rf"- \*\*{pattern('event')} #(\d+)\*\*[:：] ?released\b")
_DAY = re.compile(r"(\d{4})\s?[-/.年]\s?(\d\d?)\s?[-/.月]\s?(\d\d?)")
_ANY_ZONE = timedelta(days=2)


class Skimmed(Struct, frozen=True):
    order: Order  # Without its records.
    has_questions: bool
    quiet_since: float  # No record is as late as this time, in seconds.


def skim(document: Document, name: str, language: str) -> Skimmed | None:
    """None unless it is finished, `work` has let go of it, and no question is open."""
    if standard_status(read.stated_status(document)) not in FINISHED:
        return None
    starts = [each.heading.start for each in document.outline if each.kind]
    if not starts:
        return None
    below = "\n".join(document.lines[starts[0] :])
    unquoted = _QUOTED.sub("", below)
    if _DOUBT.search(unquoted) or not _is_released(unquoted):
        return None
    headings = [line for line in unquoted.split("\n") if "####" in line]
    if headings and not _are_settled(document, headings, unquoted):
        return None
    written = set(_DAY.findall(below))
    try:
        days = [datetime(int(y), int(m), int(d), tzinfo=UTC) for y, m, d in written]
        quiet_since = (max(days) + _ANY_ZONE).timestamp() if days else 1
    except (ValueError, OverflowError):
        return None
    order = read.order_of(document, name, language, with_records=False)
    return Skimmed(order, bool(headings), quiet_since)


def _is_released(text: str) -> bool:
    taken = [int(n) for n, kind in _TURN.findall(text) if kind.lower() == "taken"]
    released = map(int, _OWN_RELEASE.findall(text))
    return not taken or max(released, default=0) > max(taken)


def _are_settled(document: Document, headings: list[str], text: str) -> bool:
    """Whether each heading is a question with one signed answer, or a withdrawal."""
    found = [read.QUESTION.match(line.removeprefix("#### ")) for line in headings]
    asked = Counter(int(each[1]) if each else None for each in found)
    ends = [each.heading.start for each in document.outline[1:]] + [len(document.lines)]
    records = [
        answers.read_record(line[2:], {}, renew=0)
        for section, end in zip(document.outline, ends, strict=True)
        if section.kind == "questions"
        for line in document.lines[section.heading.start : end]
        if line.startswith("- **")
    ]
    if sum(map(bool, records)) != len(answers.RECORD.findall(text)):
        return False  # One stands elsewhere, or is written otherwise.
    settling = Counter(
        each.number
        for each in records
        if isinstance(each, Withdrawal)
        or (isinstance(each, Answered) and each.answer.at)
    )
    answered = Counter(each.number for each in records if isinstance(each, Answered))
    once = all(count == 1 for count in (*asked.values(), *answered.values()))
    return once and asked.keys() <= settling.keys()
