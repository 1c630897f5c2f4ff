"""A worker's report: the one that it has sent, and what it has typed by hand."""

import re

from ticketd.errors import bad_input
from ticketd.protocol import inputs, limits
from ticketd.protocol.model import Edit, Order, Report
from ticketd.protocol.reading.document import Document
from ticketd.protocol.reading.placeholders import is_placeholder
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import is_blank

_LIST_ITEM = r"\s*[-*+]\s"
_LABEL_ONLY = r"(?:\*\*|__).*(?:\*\*|__)\s?[:：]?"


def set_report(order: Order, text: str, at: Situation) -> list[Edit]:
    text = inputs.clean(text, "The report", limits.REPORT_CHARS)
    if is_blank(text):
        raise bad_input("The report is empty.", "Send it on stdin, or with --file.")
    if order.fitting:  # The order's own report stands.
        return [order.new_event("fit-report", "", at.now, text)]
    if order.report is None:
        return [Report(1, text, at.now)]
    if order.report.text == text:
        return []
    return [Report(order.report.number + 1, text, at.now)]


def text_of(order: Order, data: bytes) -> str:
    """Empty if the report section has only a template's headings and placeholders."""
    if order.report:
        return order.report.text
    document = Document(data)
    in_report = False
    typed: list[str] = []
    for section in document.sections:
        if section.heading.level <= 2:
            in_report = section.kind == "report"
        if not in_report:
            continue
        for block in section.blocks:
            lines = document.lines[block.start : block.end]
            if section.kind in ("questions", "log"):
                # Only what was appended to the file, below the protocol's own lines.
                lines = [line for line in lines if not re.match(r"[-*+#\s]", line)]
            if block.kind not in ("heading", "rule", "html"):
                typed += filter(_says_something, lines)
    return "\n".join(typed)


def _says_something(line: str) -> bool:
    words = re.sub(rf"^(?:{_LIST_ITEM}|>)", "", line).strip()
    is_remark = re.fullmatch(r"[(（].*[)）]", words)
    return not (is_remark or re.fullmatch(_LABEL_ONLY, words) or is_placeholder(words))
