"""The text of a new order."""

import json
import re

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol import text
from ticketd.protocol.model import Status
from ticketd.protocol.reading import header, read
from ticketd.protocol.reading.document import Document
from ticketd.protocol.vocabulary import ZH
from ticketd.protocol.writing.splicer import Splicer

# A file that is copied from another order brings that one's state along.
_STATE_KEYS = ("id", "title", "status", "tower_question", "renew_count")
_FRONTMATTER = r"\ufeff?---[ \t]*\n(?:\s*#.*\n|\s*\n)*\s*(?:\{|[\w\"'-]+[ \t]*:)"


class Draft(Struct, frozen=True):
    title: str
    body: str = ""  # Any frontmatter that it has is merged into the order's.
    timeout: int | None = None
    after: tuple[str, ...] = ()


def text_of(draft: Draft, order_id: str, language: str) -> bytes:
    given, body = _split(draft.body)
    entries: dict[str, str] = {}
    if language == ZH:
        entries |= _entries(schema_version="1", schema_kind="workorder")
    entries |= _entries(id=order_id, title=header.quoted(draft.title), status="PENDING")
    depends_on: tuple[str, ...] = ()
    if given:
        stated = read.order_of(given, order_id)
        depends_on = stated.depends_on
        entries |= _own_entries(given)
        if stated.status in (Status.URGENT, Status.PAUSED):
            entries |= _entries(status=str(stated.status))
    if draft.timeout is not None:
        entries |= _entries(worker_question_timeout=str(draft.timeout))
    if draft.after:
        listed = ", ".join(dict.fromkeys([*depends_on, *draft.after]))
        entries |= _entries(depends_on=f"[{listed}]")

    lines = ["---", *entries.values(), "---", ""]
    lines += [f"# {order_id} — {text.escape(draft.title)}", ""]
    if body:
        lines += [body, ""]
    document = Document("\n".join(lines).encode())
    order = replace(read.order_of(document, order_id), language=language)
    splicer = Splicer(document, order)
    splicer.add_report_section()
    return splicer.data


def _entries(**values: str) -> dict[str, str]:
    return {key: f"{key}: {value}" for key, value in values.items()}


def _split(body: str) -> tuple[Document | None, str]:
    """A body may also begin with a rule, which is no frontmatter."""
    if re.match(_FRONTMATTER, body):
        document = Document(body.encode())
        if document.header.end:
            rest = document.lines[document.header.end :]
            return document, "\n".join(rest).strip("\n")
    return None, body


def _own_entries(given: Document) -> dict[str, str]:
    """Each key with its lines as they were written."""
    entries = {}
    for entry in given.header.entries:
        if entry.key in _STATE_KEYS:
            continue
        if entry.stop:  # Part of a `{…}` mapping, so it has no lines of its own.
            pair = {entry.key: given.header.values[entry.key]}
            entries[entry.key] = json.dumps(pair, ensure_ascii=False)[1:-1]
        else:
            lines = given.lines[entry.start : entry.end]
            margin = " " * entry.indent
            entries[entry.key] = "\n".join(each.removeprefix(margin) for each in lines)
    return entries
