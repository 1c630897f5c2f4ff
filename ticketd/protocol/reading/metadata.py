"""What an order says of itself: its ID, title, status and dialect.

A legacy order says it only in its body. A modern one may repeat its frontmatter there.
"""

import re
from bisect import bisect
from functools import cache

from msgspec import Struct

from ticketd.protocol import names
from ticketd.protocol.reading.document import Document, Section
from ticketd.protocol.reading.placeholders import is_placeholder
from ticketd.protocol.statuses import STATUS_WORDS
from ticketd.protocol.statuses import normal_status as normal_status
from ticketd.protocol.vocabulary import COLON, EN, LANGUAGES, ZH, may_occur, pattern

_ID_LINE = re.compile(
    r"(?:\s{0,3}[-*+|｜]\s{0,9})?"
    r"\**(?:工單編號|編號|(?i:(?:order )?id))\**\s{0,9}[:：|]"
    r"[\s*`]{0,40}([A-Za-z0-9][A-Za-z0-9._-]{0,60})"
)
_ID_LINE_WITHIN = 30  # Lines from the start of the body.
_TITLE_LINES = 30
_TITLE_LINE_CHARS = 1000
_TITLE_LABELS = "任務名稱|任务名称|工單名稱|工单名称|標題|标题|(?i:title|task name)"
# In a table the label is bold, which tells it from the head of a column.
_LABELLED_TITLE = re.compile(
    rf"(?:\|\s*(?=\*\*)|[-*+]\s+)?(?:\*\*)?(?:{_TITLE_LABELS})"
    r"(?:\*\*\s*(?=[:：|])|\s*(?=[:：]))(?P<colon>[:：|])(?:\*\*(?=\s|[^*]*$))?"
    r"(?P<value>.*)"
)
_TITLE_ID = re.compile(rf"^(?:工單\s*)?{names.ORDER_ID.pattern}[\s—–:：-]*")


class Mention(Struct, frozen=True):
    """A value in the body. `start` to `end` are its columns, with any emoji."""

    value: str
    line: int
    start: int
    end: int


@cache
def _mention(key: str) -> re.Pattern[str]:
    lead = r"(?:^ {0,3}(?:[-*+]\s{1,4})?|[|｜]\s{0,9})"
    label = rf"(?P<bold>\*\*)?{pattern(key)}(?:\*\*)?\s{{0,9}}"
    colon = r"(?P<colon>[:：|])(?:\*\*)?\s{0,40}"
    emoji = r"[^\w\s*`|｜]{0,3}\s?"
    word = r"(?i:in[\s-]progress)|[A-Za-z0-9_]+|\w+"
    value = rf"(?P<mark>[*`]{{0,2}})(?P<value>{word})(?P=mark)"
    return re.compile(rf"{lead}{label}{colon}(?P<all>{emoji}{value})")


def find(document: Document, key: str, before_report: bool = False) -> Mention | None:
    """The first line that gives `key`, which is status or renew_count."""
    if not may_occur(key, document.text):
        return None
    kind = ""  # Of the section that the line is in.
    passed = 0  # How many of the outline's headings are above the line.
    for line in range(document.header.end, len(document.lines)):
        found = _mention(key).search(document.lines[line])
        if not found or document.lines[line].startswith("#"):
            continue
        if _heads_a_column(found) or not document.shows(line):
            continue
        above = bisect(document.outline, line, key=lambda each: each.heading.start)
        for section in _shown(document, document.outline[passed:above]):
            kind = section.kind
            if before_report and kind == "report":
                return None
        passed = above
        # In a question, an answer or a receipt, such a line is its author's text.
        if kind in ("", "report", "history"):
            return Mention(found["value"], line, *found.span("all"))
    return None


def _shown(document: Document, sections: list[Section]) -> list[Section]:
    return [each for each in sections if document.shows(each.heading.start)]


def _heads_a_column(found: re.Match[str]) -> bool:
    """Tells `| Status | Meaning |` from `| Status | DONE |`."""
    if found["colon"] != "|" or found["bold"]:
        return False
    value = normal_status(found["value"])
    return not value.isdigit() and value not in STATUS_WORDS


def order_id(document: Document, name: str) -> str:
    """The ID of the order in the file `name`, with the suffix that it states."""
    written = (document.header.text("id") or "").upper()
    named = names.id_of_file(name)
    if written != named and names.ORDER_ID.fullmatch(written):
        return written
    if named is None:
        return written or name
    if written != named and names.without_suffix(written) == named:
        return written
    return _id_in_body(document, name) or named


def _id_in_body(document: Document, name: str) -> str | None:
    """The value of an ID line, if the file's name starts with it."""
    start = document.header.end
    for line in document.lines[start : start + _ID_LINE_WITHIN]:
        if found := _ID_LINE.match(line):
            stated = found[1].upper().rstrip("._-")
            same_number = names.without_suffix(stated) == names.id_of_file(name)
            if same_number and re.match(rf"{re.escape(stated)}[\W_]", name.upper()):
                return stated
    return None


def title(document: Document) -> str | None:
    """A labelled title comes first: where there is one, the heading is often a slug."""
    return _labelled_title(document) or _heading_title(document)


def _labelled_title(document: Document) -> str | None:
    start = document.header.end
    end = min(len(document.lines), start + _TITLE_LINES)
    for section in document.outline:
        if section.kind not in ("", "history"):
            end = min(end, section.heading.start)
    for line in range(start, end):
        found = _LABELLED_TITLE.match(document.lines[line][:_TITLE_LINE_CHARS])
        if not found or not document.shows(line):
            continue
        value = found["value"].strip()
        if found["colon"] == "|":
            value = value.removesuffix("|").strip()
        if value and not is_placeholder(value):
            return value
    return None


def _heading_title(document: Document) -> str | None:
    for section in document.outline:
        heading = section.heading
        if heading.level == 1 and document.shows(heading.start):
            return _TITLE_ID.sub("", heading.text) or heading.text or None
    return None


def language(document: Document) -> str | None:
    """The dialect that the order's headings or its status line are in."""
    reports = [each for each in document.outline if each.kind == "report"]
    questions = [each for each in document.outline if each.kind == "questions"]
    headings = reports + questions
    if len(set(map(_dialect, headings))) > 1:
        headings = _shown(document, headings)
    if headings:
        return _dialect(headings[-1])
    closing = rf"(?:\*\*\s?(?:{COLON}|\|)|{COLON}\*\*)"
    for each in LANGUAGES:
        if re.search(rf"\*\*{pattern('status', each)}{closing}", document.text):
            return each
    return None


def _dialect(section: Section) -> str:
    is_zh = re.search(pattern(section.kind, ZH), section.heading.text[:20])
    return ZH if is_zh else EN
