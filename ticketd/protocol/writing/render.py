"""From records to the lines that hold them.

Each record is written in the plainest form that reads back as that record. The reader
is the judge of that: a form is tried, read, and kept if nothing has changed.
"""

import re
from collections.abc import Iterator
from datetime import datetime

from ticketd.protocol import views
from ticketd.protocol.model import (
    Adviser,
    Answer,
    Answered,
    Asked,
    Assumption,
    By,
    Chain,
    Escalation,
    Extension,
    Fallback,
    Marker,
    Note,
    Option,
    Receipt,
    Record,
    Renewal,
    Resumption,
    Withdrawal,
)
from ticketd.protocol.names import refs
from ticketd.protocol.reading import answers, fields, quotes
from ticketd.protocol.text import (
    entity,
    escape,
    escape_first,
    format_time,
    plain_spans,
    summary,
)
from ticketd.protocol.vocabulary import ZH, spellings, word

_BLANK = "_" * 8
_INLINE_WIDTH = 100
# At the start of a list item, these open a heading, list, quote, fence or rule.
_BLOCK_START = re.compile(
    r"(?:#{1,6}|[-*+]|\d{1,9}[.)])(?:[ \t]|$)|>|```|~~~|[-*_][-*_ \t]+$|\[[^\]]*\]:"
)


class Renderer:
    """Writes in one dialect."""

    def __init__(self, language: str) -> None:
        self.language = language

    def word(self, name: str) -> str:
        return word(name, self.language)

    def heading(self, kind: str, number: int = 0) -> str:
        if kind == "renew":
            return f"## {self.word('renew')}{self._aside(f'Renew #{number}')}"
        if kind == "report":
            return f"## {self.word(kind)}"
        return f"### {self.word(kind)}"

    # Questions and chains

    def question(self, asked: Asked) -> list[str]:
        lines = [f"#### Q-{asked.number}{self.word(':')}{_title(asked.text)}"]
        lines += self._fields(asked_at=self._time(asked.asked_at), detail=asked.detail)
        lines += self._options(asked)
        if asked.multi:
            lines += self._fields(multi=self.word("yes"))
        lines += self._recommendation(asked)
        lines += self._fields(impact=asked.impact)
        if asked.blocking is not None:
            lines += self._fields(blocking=self.word("yes" if asked.blocking else "no"))
        lines += self._fields(deadline=self._time(asked.deadline), kind=asked.kind)
        for name in fields.PLAIN:
            if name != "impact":
                lines += self._fields(**{name: getattr(asked, name)})
        lines += self._fields(about=", ".join(asked.about))
        lines += self._fields(max_length=str(asked.max_length or ""))
        return lines

    def _recommendation(self, asked: Asked) -> list[str]:
        if not asked.recommended:
            return self._fields(why=asked.why)
        letter = f"[{asked.recommended}]"
        if not asked.why or "\n" in asked.why:
            return self._fields(recommended=letter, why=asked.why)
        because = self.word(",") + self.word("because")
        if self.language != ZH:
            because += " "
        return [self._field("recommended", letter + because + escape(asked.why))]

    def _options(self, asked: Asked) -> list[str]:
        if not asked.options:
            return []
        other = f"[{asked.other}] {self.word('other')}{self.word(':')}{_BLANK}"
        inline = _inline_options(asked, other)
        if inline and self.language == ZH:
            return [self._field("options", inline)]
        lines = [self._field("options", "")]
        for option in asked.options:
            lines.append(_option_line(option, other))
            if option.description:
                lines.append(f"    - {_item_text(option.description)}")
        return [*lines, f"  - {other}"]

    def chain(self, chain: Chain) -> list[str]:
        colon = self.word(":")
        lines = [f"#### {self.word('chain')} {chain.ref}{colon}{_title(chain.text)}"]
        lines += self._fields(topic=chain.topic)
        for item in chain.items:
            name = f"**{self.word('item')} {item.key}**"
            lines.append(f"- {name}{colon}{escape(item.label)}")
            parts = {
                "detail": item.detail,
                "recommended": item.recommended,
                "why": item.why,
                "needs": ", ".join(item.needs),
                "conflicts": ", ".join(item.conflicts),
            }
            for part, text in parts.items():
                if text:
                    lines.append(f"  {self._field(part, escape(text))}")
        return lines

    def _fields(self, **texts: str | None) -> list[str]:
        """A field for each text that is given. Several lines become a quote."""
        lines = []
        for name, text in texts.items():
            if text and "\n" in text:
                lines.append(self._field(name, ""))
                lines += [f"  {line}" for line in quotes.write(text)]
            elif text:
                lines.append(self._field(name, escape(text)))
        return lines

    def _field(self, name: str, escaped: str) -> str:
        return f"- {self.word(name)}{self.word(':')}{escaped}".rstrip()

    # Records about a question

    def item(self, record: Record, asked: Asked) -> list[str]:
        """The list item of a record about the question `asked`."""
        if isinstance(record, Marker):
            return [f"- **{self.word('channel')}**{self.word(':')}{self.word('file')}"]
        for on_line, quote in self._forms(record, asked):
            line = self._line(record, asked, escape(on_line))
            if _read_back(line, quote, record, asked) == record:
                break
        if quote is None:
            return [f"- {line}"]
        return [f"- {line}", *quotes.write_below(quote)]

    def receipt(self, receipt: Receipt, asked: Asked, now: datetime) -> list[str]:
        first, *quote = self.item(receipt, asked)
        return [f"- [{now:%H:%M}] {first.removeprefix('- ')}", *quote]

    def _forms(self, record: Record, asked: Asked) -> Iterator[tuple[str, str | None]]:
        """Ways to divide a record's text between its line and a quote, best first."""
        text = _text_of(record)
        if "\n" not in text:
            yield text, None
        if not text:
            return
        pointer = self.word("quoted")
        if isinstance(record, Answered | Receipt):
            reason = views.reason(record.answer, asked)
            if reason and reason != text:
                yield text.removesuffix(reason) + pointer, reason
        yield pointer, text

    def _line(self, record: Record, asked: Asked, text: str) -> str:
        """A record's line, with `text`, which is escaped, in the place of its text."""
        number = record.number
        match record:
            case Answered(answer=answer):
                return self._answer_line(number, answer, text)
            case Receipt(answer=answer):
                return self._receipt_line(asked, answer, text)
            case Escalation():
                body = self.word("dash").join(filter(None, [record.kind, text]))
                return self._named("escalation", _ref(number), body, record.at)
            case Assumption():
                return self._assumption_line(record, asked)
            case Withdrawal():
                by = [self._short_name(record.by)] if record.by else []
                return self._named("withdrawal", _ref(number), text, record.at, *by)
            case Note():
                return self._named("note", _ref(number), text, record.at)
            case Extension():
                deadline = self._time(record.deadline)
                return self._named("extension", _ref(number), deadline, None)
            case Resumption():
                ref = _ref(number, record.revision)
                items = ", ".join(record.items)
                return self._named("resumption", ref, items, record.at)
        raise TypeError(record)

    def _answer_line(self, number: int, answer: Answer, text: str) -> str:
        kind = "revision" if answer.revision > 1 else "answer"
        notes = []
        if answer.relayed:
            notes.append(self.word("relayed"))
        if answer.bulk:
            notes.append(self.word("bulk"))
        if answer.by:
            notes.append(self.word(answer.by))
        ref = _ref(number, answer.revision)
        return self._named(kind, ref, _decision(answer, text), answer.at, *notes)

    def _assumption_line(self, assumed: Assumption, asked: Asked) -> str:
        letters = " ".join(f"[{letter}]" for letter in assumed.choices)
        labels = escape(views.chosen(asked, assumed.choices))
        if labels.startswith(("[", "\\")):
            labels = escape_first(labels)
        ref, by = _ref(asked.number), self._short_name(assumed.by)
        return self._named("assumption", ref, f"{letters} {labels}", assumed.at, by)

    def _receipt_line(self, asked: Asked, answer: Answer, text: str) -> str:
        by = self._short_name(answer.by) if answer.by else "?"
        line = f"{_ref(asked.number, answer.revision)}: {_topic(asked)}"
        line += f" → A{self._aside(by)}: {_decision(answer, text)}"
        if self.language == ZH:
            line += " → Action: 交給 Worker"
        return line

    def _named(
        self, kind: str, ref: str, body: str, at: datetime | None, *notes: str
    ) -> str:
        line = f"**{self.word(kind)} {ref}**{self.word(':')}{body}".rstrip()
        if at or notes:
            line += self._aside(self._time(at), *notes)
        return line

    # The fallback and the Renew

    def fallback(self, fallback: Fallback) -> str:
        reason = self.word(fallback.cause).format(refs(list(fallback.numbers)))
        when = self._aside(self._time(fallback.at))
        return f"- [{fallback.at:%H:%M}] BLOCKED{self.word(':')}{reason}{when}"

    def renewal(self, renewal: Renewal) -> list[str]:
        colon = self.word(":")
        by = self._aside(self._short_name(renewal.by))
        lines = [f"**{self.word('renewed')}**{colon}{self._time(renewal.at)}{by}"]
        if renewal.instruction:
            label = f"**{self.word('instruction')}**{colon}".rstrip()
            lines += ["", label, *quotes.write(renewal.instruction)]
        return lines

    def _aside(self, *parts: str) -> str:
        inside = self.word(";").join(filter(None, parts))
        return self.word("(") + inside + self.word(")")

    def _time(self, time: datetime | None) -> str:
        if not time:
            return ""
        return format_time(time, self.language)

    def _short_name(self, by: By | Adviser) -> str:
        return spellings(by, self.language)[-1]


def _title(text: str) -> str:
    """Markdown drops a run of # that ends a heading after a space."""
    escaped = escape(text)
    before = escaped.rstrip("#")
    if before != escaped and before[-1:] in ("", " ", "\t"):
        return escaped[:-1] + entity("#")
    return escaped


def _item_text(text: str) -> str:
    escaped = escape(text)
    if _BLOCK_START.match(escaped):
        return escape_first(escaped)
    return escaped


def _inline_options(asked: Asked, other: str) -> str | None:
    """The options on one line, if that is short and reads back."""
    parts = [f"[{each.letter}] {escape(each.label)}" for each in asked.options]
    inline = " / ".join([*parts, other])
    if len(inline) > _INLINE_WIDTH:
        return None
    if not all(plain_spans(each.label) for each in asked.options):
        return None
    if fields.read_options(inline, []) != (asked.options, asked.other, None):
        return None
    return inline


def _option_line(option: Option, other: str) -> str:
    """A label may look like the `(recommended)` tag, or like part of the letter."""
    plain = escape(option.label)
    untagged = re.sub("[(（]", lambda found: entity(found[0]), plain)
    for label in (plain, untagged, escape_first(plain), escape_first(untagged)):
        line = f"  - [{option.letter}] {label}"
        read, _, tagged = fields.read_options("", [line, f"  - {other}"])
        if read[0].label == option.label and not tagged:
            break
    return line


def _text_of(record: Record) -> str:
    if isinstance(record, Answered | Receipt):
        return record.answer.text
    if isinstance(record, Escalation | Withdrawal | Note):
        return record.text
    return ""


def _read_back(
    line: str, quote: str | None, record: Record, asked: Asked
) -> Record | None:
    questions = {asked.number: asked}
    if isinstance(record, Receipt):
        return answers.read_receipt(line, questions, quote)
    renew = record.renew if isinstance(record, Answered) else 0
    return answers.read_record(line, questions, renew, quote)


def _topic(asked: Asked) -> str:
    """The question in short, for a receipt. It must not look like the answer."""
    topic = summary(asked.text)
    if not plain_spans(topic):
        topic = topic.replace("`", "")
    return answers.HANDED.sub(lambda found: escape_first(found[0]), escape(topic))


def _ref(number: int, revision: int = 1) -> str:
    if revision > 1:
        return f"Q-{number} #{revision}"
    return f"Q-{number}"


def _decision(answer: Answer, text: str) -> str:
    letters = [f"[{letter}]" for letter in answer.choices]
    return " ".join(filter(None, [*letters, text]))
