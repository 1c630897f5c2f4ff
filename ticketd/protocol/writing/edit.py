"""Writes edits into an order, and proves that it then says those and nothing more."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from ticketd.errors import Refused, Unreadable
from ticketd.protocol import names
from ticketd.protocol.effective import only
from ticketd.protocol.model import (
    Answered,
    Asked,
    Chain,
    Delivery,
    Edit,
    Event,
    Fallback,
    Message,
    Order,
    Receipt,
    Record,
    Renewal,
    Report,
    SetField,
)
from ticketd.protocol.moves import plan
from ticketd.protocol.reading import order_records, read
from ticketd.protocol.reading.document import Document
from ticketd.protocol.writing import linecheck
from ticketd.protocol.writing.splicer import Splicer

_SECTIONS = ("questions", "log", "renew", "history")  # In the order of writing.


class Edited(Struct, frozen=True):
    data: bytes
    order: Order
    warnings: tuple[str, ...] = ()


def apply(
    document: Document, order: Order, edits: Sequence[Edit], name: str, now: datetime
) -> Edited:
    """`order` is what `document`, the file called `name`, says now."""
    try:
        splicer = Splicer(document, order)
        _add(splicer, edits, now)
        after = read.order_of(splicer.document, name, order.language)
        shown = _show_answers(splicer, after, _unseen(document, order))
        if shown:
            after = read.order_of(splicer.document, name, order.language)
        data, result = splicer.data, splicer.document
    except Unreadable as error:
        if error.cause == "limit":
            raise error.within(f"{name}, with this change") from None
        raise _unwritable(name) from None
    values = splicer.header_values | _fields(edits)
    present = {key: value for key, value in values.items() if value is not None}
    expected = Counter([*plan.surviving(order.records, edits), *only(Record, edits)])
    if result.header.values != present or Counter(after.records) != expected:
        raise _unwritable(name)
    return Edited(data, after, tuple(splicer.warnings))


def _unseen(document: Document, order: Order) -> set[Answered]:
    """The answers that Control Tower's check misses already. They stay as they are."""
    lines = only(Answered, order.records)
    seen = {}
    if lines:
        seen = linecheck.answer_lines(document.written)
    return set(lines) - {each for each in lines if each.line in seen}


def _unwritable(name: str) -> Refused:
    message = f"{name} would not say exactly what was meant, so it was left alone."
    return Refused(
        "unwritable", message, f"Run: ticketd lint {names.id_of_file(name) or name}"
    )


def _fields(edits: Sequence[Edit]) -> dict[str, str | None]:
    return {each.key: each.value for each in edits if isinstance(each, SetField)}


def _add(splicer: Splicer, edits: Sequence[Edit], now: datetime) -> None:
    under, sections = _lines_by_place(splicer, edits, now)
    report = sections.pop(("report", 0), None)
    if report:
        for old in reversed(only(Report, splicer.order.records)):
            splicer.remove_quoted_item(old.line - 1)
        splicer.append("report", 0, report)
    _add_under_questions(splicer, under)
    for kind, number in sorted(sections, key=lambda place: _SECTIONS.index(place[0])):
        splicer.append(kind, number, sections[kind, number])
    for key, value in _fields(edits).items():
        splicer.set_field(SetField(key, value))


def _lines_by_place(
    splicer: Splicer, edits: Sequence[Edit], now: datetime
) -> tuple[dict[int, list[str]], dict[tuple[str, int], list[str]]]:
    """The lines to go under each old question, and at the end of each section."""
    order, write = splicer.order, splicer.writer
    asked = {each.number: each for each in only(Asked, [*order.records, *edits])}
    under: dict[int, list[str]] = defaultdict(list)
    sections: dict[tuple[str, int], list[str]] = defaultdict(list)
    entries: list[str] = []
    for edit in edits:
        match edit:
            case Asked():
                entries += ["", *write.question(edit)]
            case Chain():
                entries += ["", *write.chain(edit)]
            case Receipt():
                sections["log", 0] += write.receipt(edit, asked[edit.number], now)
            case Fallback():
                sections["log", 0].append(write.fallback(edit))
            case Event() | Message() | Delivery():
                sections["history", 0] += order_records.lines_of(edit, order.language)
            case Report():
                sections["report", 0] = order_records.lines_of(edit, order.language)
            case Renewal():
                sections["renew", edit.number] += write.renewal(edit)
            case Answered() if edit.renew:
                sections["renew", edit.renew] += write.item(edit, asked[edit.number])
            case Answered() if edit.after and not order.find(edit.after):
                entries += write.item(edit, asked[edit.number])
            case Answered() if edit.after and order.find(edit.number):
                under[edit.after] += write.item(edit, asked[edit.number])
            case Record() if order.find(edit.number):
                under[edit.number] += write.item(edit, asked[edit.number])
            case Record():
                entries += write.item(edit, asked[edit.number])
    if entries:
        sections["questions", 0] = entries[1:]
    return under, sections


def _add_under_questions(splicer: Splicer, under: dict[int, list[str]]) -> None:
    if not under:
        return
    document = splicer.document
    entries = {entry.number: entry for entry in read.entries(document)}
    for number in sorted(under, key=lambda number: -entries[number].heading.start):
        entry = entries[number]
        items = [block for block in entry.blocks if block.kind == "item"]
        last = items[-1] if items else entry.heading
        splicer.insert(document, last.end, under[number], joins=True)


def _show_answers(splicer: Splicer, order: Order, but: set[Answered]) -> bool:
    """Makes Control Tower's check see the answer lines. True if that took a change."""
    wanted = {each.line for each in only(Answered, order.records) if each not in but}
    if not wanted:
        return False
    comments = linecheck.comments_to_show(splicer.document.written, wanted)
    for line in sorted(comments, reverse=True):
        splicer.splice(line - 1, comments[line])
    return bool(comments)
