"""The text of a new order."""

import json
import re
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol import names, text
from ticketd.protocol.model import Order, Status
from ticketd.protocol.reading import header, metadata, read
from ticketd.protocol.reading.document import Document
from ticketd.protocol.vocabulary import ZH
from ticketd.protocol.writing.splicer import Splicer

# A file that is copied from another order brings that one's state along.
_STATE_KEYS = (
    *("id", "title", "status", "tower_question", "renew_count"),
    *("proposed_by", "imported_from", "imported_version"),
)
FRONTMATTER = r"\ufeff?---[ \t]*\n(?:\s*#.*\n|\s*\n)*\s*(?:\{|[\w\"'-]+[ \t]*:)"


class Draft(Struct, frozen=True):
    title: str
    body: str = ""  # Any frontmatter that it has is merged into the order's.
    timeout: int | None = None
    after: tuple[str, ...] = ()
    status: Status = Status.PENDING
    # Keys that say where it is from. With any, the body is only text.
    origin: Mapping[str, str] = {}


def text_of(draft: Draft, order_id: str, language: str) -> bytes:
    if draft.origin:
        given, body = None, text.printable(re.sub("\r\n?", "\n", draft.body))
    else:
        given, body = split(draft.body)
    entries: dict[str, str] = {}
    if language == ZH:
        entries |= _entries(schema_version="1", schema_kind="workorder")
    entries |= _entries(
        id=order_id, title=header.quoted(draft.title), status=draft.status
    )
    depends_on: tuple[str, ...] = ()
    if given:
        stated = read.order_of(given, order_id)
        depends_on = stated.depends_on
        entries |= _own_entries(given)
        if stated.status in (Status.URGENT, Status.PAUSED, Status.PROPOSED):
            entries |= _entries(status=str(stated.status))
    if draft.timeout is not None:
        entries |= _entries(worker_question_timeout=str(draft.timeout))
    if draft.after:
        listed = ", ".join(dict.fromkeys([*depends_on, *draft.after]))
        entries |= _entries(depends_on=f"[{listed}]")
    entries |= _entries(**{k: header.quoted(v) for k, v in draft.origin.items()})

    def assembled(heading: str, body: str) -> tuple[Document, Order]:
        frontmatter = "\n".join(["---", *entries.values(), "---"])
        parts = filter(None, [frontmatter, heading, body])
        document = Document("\n\n".join(parts).encode() + b"\n")
        return document, read.order_of(document, names.file_name(order_id, draft.title))

    document, order = assembled(f"# {order_id} — {text.escape(draft.title)}", body)
    if draft.origin and not _is_only_text(document, order, order_id, draft):
        quoted = (f"> {line}" if line else ">" for line in body.split("\n"))
        document, order = assembled(f"# {order_id}", "\n".join(quoted))
    splicer = Splicer(document, replace(order, language=language))
    splicer.add_report_section()
    return splicer.data


def _is_only_text(
    document: Document, order: Order, order_id: str, draft: Draft
) -> bool:
    """Whether the reader finds nothing of the protocol in the title and the body."""
    return not (
        (order.id, order.depends_on) != (order_id, draft.after)
        or any(section.kind for section in document.outline)
        or metadata.find(document, "status")
        or metadata.find(document, "renew_count")
        or document.unclosed
        or "\n<<<<<<<" in document.text
    )


def _entries(**values: str) -> dict[str, str]:
    return {key: f"{key}: {value}" for key, value in values.items()}


def split(body: str) -> tuple[Document | None, str]:
    """A body may also begin with a rule, which is no frontmatter."""
    if re.match(FRONTMATTER, body):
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
