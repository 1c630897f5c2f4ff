"""Splices edits into an order's bytes, and proves that the result says those edits and nothing more."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ticketd.errors import Refused, Unreadable
from ticketd.protocol import (
    header,
    linecheck,
    metadata,
    order_records,
    plan,
    read,
    text,
)
from ticketd.protocol.document import Document, Section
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
from ticketd.protocol.render import Writer
from ticketd.protocol.vocabulary import ZH


@dataclass(frozen=True)
class Edited:
    data: bytes
    order: Order
    warnings: tuple[str, ...] = ()


def apply(
    document: Document, order: Order, edits: Sequence[Edit], name: str, now: datetime
) -> Edited:
    """`order` is what `document`, the file called `name`, says now."""
    try:
        splicer = _Splicer(document, order, now)
        splicer.add(edits)
        after = read.order_of(splicer.document, name, order.language)
        if splicer.show_answers(after, _unseen(document, order)):
            after = read.order_of(splicer.document, name, order.language)
        data, result = splicer.data, splicer.document
    except Unreadable as error:
        if error.cause == "limit":
            raise error.within(f"{name}, with this change") from None
        raise _unwritable(name) from None
    values = {
        **splicer.header_values,
        **{each.key: each.value for each in edits if isinstance(each, SetField)},
    }
    same_header = result.header.values == {
        key: value for key, value in values.items() if value is not None
    }
    expected = Counter([*plan.surviving(order.records, edits), *only(Record, edits)])
    if not same_header or Counter(after.records) != expected:
        raise _unwritable(name)
    return Edited(data, after, tuple(splicer.warnings))


def _unseen(document: Document, order: Order) -> set[Answered]:
    """The answers that Control Tower's check misses already. They are not ours to mend."""
    lines = only(Answered, order.records)
    seen = linecheck.answer_lines(document.written) if lines else {}
    return set(lines) - {each for each in lines if each.line in seen}


def _unwritable(name: str) -> Refused:
    message = f"{name} would not say exactly what was meant, so it was left alone."
    return Refused("unwritable", message, f"Run: ticketd lint {name}")


class _Splicer:
    def __init__(self, document: Document, order: Order, now: datetime) -> None:
        self.order = order
        self.now = now
        self.writer = Writer(order.language)
        self.bom = document.bom
        self.lines = text.split_lines(document.text)
        self.header_values = dict(document.header.values)
        self.warnings: list[str] = []
        self._document: Document | None = document

    @property
    def data(self) -> bytes:
        return (self.bom + "".join(self.lines)).encode()

    @property
    def document(self) -> Document:
        self._document = self._document or Document(self.data)
        return self._document

    def add(self, edits: Sequence[Edit]) -> None:
        write = self.writer
        asked = {
            each.number: each for each in only(Asked, [*self.order.records, *edits])
        }
        known = {question.number for question in self.order.questions}
        under: dict[int, list[str]] = {}
        appended: list[str] = []
        log: list[str] = []
        history: list[str] = []
        report: list[str] = []
        renews: dict[int, list[str]] = {}
        for edit in edits:
            match edit:
                case Asked():
                    appended += ["", *write.question(edit)]
                case Chain():
                    appended += ["", *write.chain(edit)]
                case Receipt():
                    log += write.receipt(edit, asked[edit.number], self.now)
                case Fallback():
                    log.append(write.fallback(edit))
                case Event() | Message() | Delivery():
                    history += order_records.lines_of(edit, self.order.language)
                case Report():
                    report = order_records.lines_of(edit, self.order.language)
                case Renewal():
                    renews.setdefault(edit.number, []).extend(write.renewal(edit))
                case Answered() if edit.renew:
                    renews.setdefault(edit.renew, []).extend(
                        write.item(edit, asked[edit.number])
                    )
                case Record() if edit.number in known:
                    place = (
                        edit.after
                        if isinstance(edit, Answered) and edit.after
                        else edit.number
                    )
                    under.setdefault(place, []).extend(
                        write.item(edit, asked[edit.number])
                    )
                case Record():
                    appended.extend(write.item(edit, asked[edit.number]))
        if report:
            self._set_report(report)
        self._under_questions(under)
        for kind, number, lines in [
            ("questions", 0, appended[1:]),
            ("log", 0, log),
            *(("renew", number, lines) for number, lines in renews.items()),
        ]:
            if lines:
                self._append(kind, number, lines)
        if history:
            self._append_history(history)
        for field in {
            each.key: each for each in edits if isinstance(each, SetField)
        }.values():
            self._set(field)

    def show_answers(self, order: Order, but: set[Answered]) -> bool:
        """Makes Control Tower's check see the answer lines. True if that took a change."""
        wanted = {
            each.line for each in only(Answered, order.records) if each not in but
        }
        comments = (
            linecheck.comments_to_show(self.document.written, wanted) if wanted else {}
        )
        for line in sorted(comments, reverse=True):
            self._splice(line - 1, comments[line])
        return bool(comments)

    def _append_history(self, lines: list[str]) -> None:
        found = list(filter(order_records.is_history, self.document.sections))
        if found:
            self._extend(found[-1], lines)
            return
        if not self.document.sections_of("report"):
            # Text that is appended to the file later must not land in this section.
            self._close_open_block()
            self._insert(
                self.document, len(self.lines), [self.writer.heading("report")]
            )
        at = _above(self.document, self.document.sections_of("report")[-1])
        heading = f"## {self.writer.word('history')}"
        self._insert(self.document, at, [heading, "", *lines])

    def _set_report(self, lines: list[str]) -> None:
        old = only(Report, self.order.records)
        for record in reversed(old):
            self._remove_record(record.line - 1)
        self._append("report", 0, lines)

    def _remove_record(self, start: int) -> None:
        """Takes out its line and its quote, but no text that was typed below them."""
        end = start + 1
        for number in range(start + 1, len(self.lines)):
            if re.match(r"[ \t]+>", self.lines[number]):
                end = number + 1
            elif self.lines[number].strip():
                break
        if not self.lines[start - 1].strip():
            start -= 1
        del self.lines[start:end]
        self._document = None

    def _under_questions(self, under: dict[int, list[str]]) -> None:
        if not under:
            return
        document = self.document
        entries = {entry.number: entry for entry in read.entries(document)}
        for number in sorted(under, key=lambda number: -entries[number].heading.start):
            entry = entries[number]
            last = next(
                (block for block in reversed(entry.blocks) if block.kind == "item"),
                entry.heading,
            )
            self._insert(document, last.end, under[number], joins=True)

    def _append(self, kind: str, number: int, lines: list[str]) -> None:
        self._close_open_block()
        document = self.document
        found = [
            section
            for section in document.sections_of(kind)
            if section.number == number
        ]
        if not found:
            at, headings = self._place(kind)
            self._insert(
                document, at, [*headings, self.writer.heading(kind, number), "", *lines]
            )
            return
        self._extend(found[-1], lines)

    def _extend(self, section: Section, lines: list[str]) -> None:
        at = _end(section)
        blocks = [block for block in section.blocks if block.end <= at]
        self._insert(
            self.document,
            at,
            lines,
            joins=bool(blocks) and blocks[-1].kind == "item" and lines[0][0] == "-",
        )

    def _place(self, kind: str) -> tuple[int, list[str]]:
        """Where a missing section belongs, and the report's heading if that is missing too."""
        document = self.document
        sections = document.sections
        reports = [
            position
            for position, section in enumerate(sections)
            if section.kind == "report"
        ]
        if kind == "report":
            return len(document.lines), []
        if kind == "renew":
            earlier = [
                position
                for position, section in enumerate(sections)
                if section.kind == "renew"
            ]
            if earlier:
                return _end(_family(sections, earlier[-1])[-1]), []
            if reports:
                return _above(document, sections[reports[-1]]), []
            return len(document.lines), []
        if kind == "log" and (questions := document.sections_of("questions")):
            return _end(questions[-1]), []
        if reports:
            return _end(sections[reports[-1]]), []
        return len(document.lines), [self.writer.heading("report"), ""]

    def _close_open_block(self) -> None:
        if block := self.document.unclosed:
            what = "code fence" if block.kind == "code" else "HTML block"
            self.warnings.append(
                f"{self.order.id} ended inside the {what} of line {block.start + 1}; it"
                " was closed."
            )
            self._splice(len(self.lines), [block.closer])

    def _insert(
        self, document: Document, at: int, lines: list[str], joins: bool = False
    ) -> None:
        """`joins` says that the lines continue the list above them; else a blank line parts them from it."""
        if (
            self.order.language == ZH
            and lines[0].startswith("#")
            and linecheck.fenced(document.written, at)
        ):
            lines = [*linecheck.BALANCE, "", *lines]
        above = [] if joins or at == 0 or not document.lines[at - 1].strip() else [""]
        following = document.lines[at] if at < len(document.lines) else ""
        below = [""] if following.strip() and not following.startswith("- ") else []
        rest = (document.lines[line] for line in range(at, len(document.lines)))
        text_below = next((line for line in rest if line.strip(" \t")), "")
        if text_below.startswith(
            ("  ", "\t", " \t")
        ):  # It would become part of the new list item.
            below = ["", "<!-- -->", *below]
        self._splice(at, above + lines + below)

    def _splice(self, at: int, lines: list[str]) -> None:
        if at == len(self.lines) and at and not self.lines[-1].endswith(("\n", "\r")):
            self.lines[-1] += text.line_end(self.lines[-2:])
        # In a file with mixed line ends, an LF after a lone CR would make one line end of two.
        eol = text.line_end(self.lines[max(at - 1, 0) : at + 1])
        self.lines[at:at] = [line + eol for line in lines]
        self._document = None

    def _set(self, field: SetField) -> None:
        old = {
            "status": self.order.written_status,
            "renew_count": str(self.order.renew_count),
        }.get(field.key)
        if old and field.value:
            self._mirror(field.key, old, field.value)
        if not self.document.header.end:
            self.header_values = {"id": self.order.id} | (
                {"status": self.order.written_status}
                if self.order.written_status
                else {}
            )
            self._splice(
                0,
                [
                    "---",
                    *(f"{key}: {value}" for key, value in self.header_values.items()),
                    "---",
                    "",
                ],
            )
        self.lines = header.with_field(
            self.lines, field.key, field.value, text.line_end(self.lines)
        )
        self._document = None

    def _mirror(self, key: str, old: str, new: str) -> None:
        """Keeps the body's copy of a value true. One that had drifted already is not ours to mend."""
        found = metadata.find(self.document, key, before_report=True)
        if found and metadata.normal_status(found.value) == old:
            line = self.lines[found.line]
            # With more words after it, the line may be prose: `Status: PENDING rows are skipped`.
            if "**" in line[: found.start] or re.match(
                r"\s*(?:$|[|｜(（])", line[found.end :]
            ):
                self.lines[found.line] = line[: found.start] + new + line[found.end :]
                self._document = None


def _end(section: Section) -> int:
    """The line after a section's text. A rule at its end introduces the next section."""
    blocks = list(section.blocks)
    while blocks and blocks[-1].kind == "rule":
        blocks.pop()
    return (blocks[-1] if blocks else section.heading).end


def _above(document: Document, section: Section) -> int:
    """The line after the text that comes before a section."""
    start = section.heading.start
    for block in reversed(document.blocks):
        if block.start < start and block.kind != "rule":
            return block.end
    return start


def _family(sections: list[Section], position: int) -> list[Section]:
    """A section and its subsections."""
    end = next(
        (
            n
            for n in range(position + 1, len(sections))
            if sections[n].heading.level <= 2
        ),
        len(sections),
    )
    return sections[position:end]


def new_order(
    order_id: str,
    title: str,
    body: str,
    language: str,
    timeout: int | None,
    more_frontmatter: Sequence[str] = (),
) -> bytes:
    write = Writer(language)
    schema = ["schema_version: 1", "schema_kind: workorder"] if language == ZH else []
    limit = [] if timeout is None else [f"worker_question_timeout: {timeout}"]
    lines = [
        "---",
        *schema,
        f"id: {order_id}",
        f"title: {header.quoted(title)}",
        "status: PENDING",
        *limit,
        *more_frontmatter,
        "---",
    ]
    lines += ["", f"# {order_id} — {text.escape(title)}", *(["", body] if body else [])]
    document = Document("\n".join([*lines, ""]).encode())
    splicer = _Splicer(
        document,
        replace(read.order_of(document, order_id), language=language),
        datetime.min,
    )
    if not document.sections_of("report"):
        splicer._close_open_block()
        splicer._insert(splicer.document, len(splicer.lines), [write.heading("report")])
    return splicer.data
