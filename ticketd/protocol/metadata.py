"""What an order says of itself in its body: all that a legacy order has, and a mirror in a modern one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from ticketd.protocol.blocks import Block, parse
from ticketd.protocol.document import REPORT, Document
from ticketd.protocol.names import ORDER_ID
from ticketd.protocol.vocabulary import COLON, EN, LANGUAGES, ZH, pattern

_OPENING_LINES = 24


@dataclass(frozen=True)
class Mention:
    """A value in the body. `start` to `end` are its columns, with any emoji before it."""

    value: str
    line: int
    start: int
    end: int


@cache
def _mention(key: str) -> re.Pattern[str]:
    label = rf"(?:\*\*)?{pattern(key)}(?:\*\*)?\s{{0,9}}[:：|](?:\*\*)?\s{{0,40}}"
    value = r"[^\w\s*`|｜]{0,3}\s?(?P<mark>[*`]{0,2})(?P<value>(?i:in[ -]progress)|\w+)(?P=mark)"
    return re.compile(rf"(?:^(?:[-*+]\s{{1,4}})?|[|｜]\s{{0,9}}){label}(?P<all>{value})")


def _blocks(document: Document) -> Iterator[Block]:
    """The document's blocks, without parsing past its opening lines for one who stops there."""
    settled = parse(document.lines[: document.header.end + _OPENING_LINES], document.header.end)[:-1]
    yield from settled
    yield from document.blocks[len(settled) :]


def find(document: Document, key: str, before_report: bool = False) -> Mention | None:
    """The first line that gives `key`, which is status or renew_count."""
    if not re.search(pattern(key), document.text):
        return None
    for block in _blocks(document):
        if before_report and block.kind == "heading" and REPORT.match(block.text):
            break
        if block.kind in ("item", "paragraph"):
            for line in range(block.start, block.start + 1 if block.kind == "item" else block.end):
                if found := _mention(key).search(document.lines[line]):
                    return Mention(found["value"], line, *found.span("all"))
    return None


def normal_status(value: str) -> str:
    return re.sub(r"[\s-]+", "_", value.upper())


def title(document: Document) -> str | None:
    heading = next((block.text for block in _blocks(document) if block.level == 1), None)
    return heading and (re.sub(rf"^(?:工單\s*)?{ORDER_ID.pattern}[\s—–:：-]*", "", heading) or heading)


def language(document: Document, has_records: bool) -> str | None:
    """The dialect that the order already uses, if its headings or its status line show one."""
    if has_records:
        for section in reversed(document.sections_of("questions")):
            return ZH if re.match(pattern("questions", ZH), section.heading.text) else EN
    for line in reversed(document.lines):
        if line.startswith("## ") and REPORT.match(line[3:].strip()):
            return ZH if re.search(pattern("report", ZH), line) else EN
    for each in LANGUAGES:
        if re.search(
            rf"### {pattern('questions', each)}|\*\*{pattern('status', each)}\*\*\s?(?:{COLON}|\|)", document.text
        ):
            return each
    return None
