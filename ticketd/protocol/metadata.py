"""What an order says of itself in its body: all that a legacy order has, and a mirror in a modern one."""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import cache

from ticketd.protocol.document import Document, Section
from ticketd.protocol.model import Status
from ticketd.protocol.names import ORDER_ID
from ticketd.protocol.vocabulary import COLON, EN, LANGUAGES, ZH, pattern


@dataclass(frozen=True)
class Mention:
    """A value in the body. `start` to `end` are its columns, with any emoji before it."""

    value: str
    line: int
    start: int
    end: int


@cache
def _mention(key: str) -> re.Pattern[str]:
    label = rf"(?P<bold>\*\*)?{pattern(key)}(?:\*\*)?\s{{0,9}}(?P<colon>[:：|])(?:\*\*)?\s{{0,40}}"
    value = (
        r"[^\w\s*`|｜]{0,3}\s?(?P<mark>[*`]{0,2})(?P<value>(?i:in["
        r" -]progress)|[A-Za-z0-9_]+|\w+)(?P=mark)"
    )
    return re.compile(
        rf"(?:^ {{0,3}}(?:[-*+]\s{{1,4}})?|[|｜]\s{{0,9}}){label}(?P<all>{value})"
    )


def find(document: Document, key: str, before_report: bool = False) -> Mention | None:
    """The first line that gives `key`, which is status or renew_count."""
    if not re.search(pattern(key), document.text):
        return None
    headings: list[Section] = []
    above = 0
    for line in range(document.header.end, len(document.lines)):
        found = _mention(key).search(document.lines[line])
        if (
            not found
            or document.lines[line].startswith("#")
            or _heads_a_column(found)
            or not document.shows(line)
        ):
            continue
        passed, above = (
            above,
            bisect(document.outline, line, key=lambda section: section.heading.start),
        )
        headings = [
            each
            for each in document.outline[passed:above]
            if document.shows(each.heading.start)
        ] or headings[-1:]
        if before_report and any(each.kind == "report" for each in headings):
            break
        # What a question, an answer or a receipt says is its author's text, and not the order's.
        if not headings or headings[-1].kind in ("", "report"):
            return Mention(found["value"], line, *found.span("all"))
    return None


def _heads_a_column(found: re.Match[str]) -> bool:
    """Tells `| Status | Meaning |` from `| Status | DONE |`."""
    value = normal_status(found["value"])
    return (
        found["colon"] == "|"
        and not found["bold"]
        and not value.isdigit()
        and value not in tuple(Status)
    )


def normal_status(value: str) -> str:
    return re.sub(r"[\s-]+", "_", value.upper())


def title(document: Document) -> str | None:
    firsts = (each.heading for each in document.outline if each.heading.level == 1)
    heading = next((each.text for each in firsts if document.shows(each.start)), None)
    return (
        (
            heading
            and re.sub(rf"^(?:工單\s*)?{ORDER_ID.pattern}[\s—–:：-]*", "", heading)
        )
        or heading
        or None
    )


def language(document: Document) -> str | None:
    """The dialect that the order already uses, if its headings or its status line show one."""

    def dialect(section: Section) -> str:
        return (
            ZH
            if re.search(pattern(section.kind, ZH), section.heading.text[:20])
            else EN
        )

    headings = [
        each
        for kind in ("report", "questions")
        for each in document.outline
        if each.kind == kind
    ]
    if len(set(map(dialect, headings))) > 1:
        headings = [each for each in headings if document.shows(each.heading.start)]
    if headings:
        return dialect(headings[-1])
    for each in LANGUAGES:
        if re.search(
            rf"\*\*{pattern('status', each)}(?:\*\*\s?(?:{COLON}|\|)|{COLON}\*\*)",
            document.text,
        ):
            return each
    return None
