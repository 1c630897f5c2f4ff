"""From records to the lines that hold them. Each line reads back as the record that it came from."""

import re
from collections.abc import Callable
from datetime import datetime

from ticketd.protocol import answers, fields, options
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    By,
    Chain,
    Escalation,
    Extension,
    Fallback,
    Marker,
    Note,
    Receipt,
    Record,
    Renewal,
    Resumption,
    Withdrawal,
)
from ticketd.protocol.names import refs
from ticketd.protocol.patterns import lazy
from ticketd.protocol.text import (
    entity,
    escape,
    escape_code,
    escape_first,
    escape_tags,
    format_time,
    plain_spans,
    summary,
)
from ticketd.protocol.vocabulary import ZH, spellings, word

_BLANK = "_" * 8
_INLINE_WIDTH = 100
_FENCE = lazy(r"(`{3,}+)[^`\t]*|(~{3,}+)[^\t]*")
_DEEP_PREFIX = lazy(r"[ \t>*+.)0-9-]{24}|.{0,24}\t.{0,24}\t")


def _thoroughly(text: str) -> str:
    """For text that would otherwise be read as a letter, a decider or a placeholder."""
    return text and escape_first(
        re.sub(r"[\[(（)）→]|(?<=-)>", lambda found: entity(found[0]), escape(text))
    )


def _title(text: str) -> str:
    # A heading loses a closing run of #.
    return re.sub(r"#$", entity("#"), escape(text))


def _quoted(text: str) -> list[str]:
    """Tags stay as they are in code, for as long as it is certain where Markdown sees code."""
    lines = []
    fence = ""
    certain = all(
        plain_spans(line) or _FENCE.fullmatch(line) for line in text.split("\n")
    )
    for line in text.split("\n"):
        if fence and not line.lstrip().startswith(fence):
            escaped = escape_code(line)
        elif (
            certain
            and (found := _FENCE.fullmatch(line))
            and (not fence or line == fence)
        ):
            fence = "" if fence else found[1] or found[2]
            escaped = escape_code(line)
        else:
            certain = certain and not re.search("```|~~~", line)
            fence, escaped = "", escape_tags(line, certain)
        lines.append(
            f"> {escape_first(escaped) if _DEEP_PREFIX.match(escaped) else escaped}"
            if line
            else ">"
        )
    return lines


class Writer:
    """Writes in one dialect."""

    def __init__(self, language: str) -> None:
        self.language = language

    def word(self, name: str) -> str:
        return word(name, self.language)

    def heading(self, kind: str, number: int = 0) -> str:
        if kind == "renew":
            return f"## {self.word('renew')}{self._aside(f'Renew #{number}')}"
        return f"{'##' if kind == 'report' else '###'} {self.word(kind)}"

    def _aside(self, *parts: str) -> str:
        return (
            self.word("(") + self.word(";").join(filter(None, parts)) + self.word(")")
        )

    def _time(self, time: datetime | None) -> str:
        return format_time(time, self.language) if time else ""

    def _field(self, name: str, escaped: str | None, indent: str = "") -> list[str]:
        return (
            []
            if escaped is None
            else [f"{indent}- {self.word(name)}{self.word(':')}{escaped}".rstrip()]
        )

    def _texts(self, indent: str = "", **values: str | None) -> list[str]:
        return [
            line
            for name, value in values.items()
            if value
            for line in self._field(name, escape(value), indent)
        ]

    def question(self, asked: Asked) -> list[str]:
        lines = [f"#### Q-{asked.number}{self.word(':')}{_title(asked.text)}"]
        lines += self._texts(asked_at=self._time(asked.asked_at))
        if asked.detail and "\n" in asked.detail:
            lines += self._field("detail", "") + [
                f"  {line}" for line in _quoted(asked.detail)
            ]
        else:
            lines += self._texts(detail=asked.detail)
        lines += self._options(asked)
        lines += self._texts(multi=self.word("yes") if asked.multi else None)
        if asked.recommended:
            because = (
                self.word(",")
                + self.word("because")
                + ("" if self.language == ZH else " ")
            )
            lines += self._field(
                "recommended",
                f"[{asked.recommended}]"
                + (because + escape(asked.why) if asked.why else ""),
            )
        return lines + self._texts(
            why=None if asked.recommended else asked.why,
            impact=asked.impact,
            blocking=(
                None
                if asked.blocking is None
                else self.word("yes" if asked.blocking else "no")
            ),
            deadline=self._time(asked.deadline),
            kind=asked.kind,
            **{name: getattr(asked, name) for name in fields.PLAIN if name != "impact"},
            about=", ".join(asked.about),
            max_length=str(asked.max_length or ""),
        )

    def _options(self, asked: Asked) -> list[str]:
        if not asked.options:
            return []
        other = f"[{asked.other}] {self.word('other')}{self.word(':')}{_BLANK}"
        inline = " / ".join(
            [
                *(f"[{each.letter}] {escape(each.label)}" for each in asked.options),
                other,
            ]
        )
        short = (
            self.language == ZH
            and len(inline) <= _INLINE_WIDTH
            and all(plain_spans(each.label) for each in asked.options)
        )
        if short and options.read(inline, []) == (asked.options, asked.other, None):
            return self._field("options", inline)
        lines = self._field("options", "")
        for each in asked.options:
            forms = [
                f"  - [{each.letter}] {label}"
                for label in (escape(each.label), _thoroughly(each.label))
            ]
            read, _, tagged = options.read("", [forms[0], f"  - {other}"])
            lines.append(
                forms[0] if read[0].label == each.label and not tagged else forms[1]
            )
            if each.description:
                text = escape(each.description)
                lines.append(
                    f"    - {text if text[0].isalpha() else escape_first(text)}"
                )
        return [*lines, f"  - {other}"]

    def chain(self, chain: Chain) -> list[str]:
        lines = [
            f"#### {self.word('chain')} {chain.ref}{self.word(':')}{_title(chain.text)}"
        ]
        lines += self._texts(topic=chain.topic)
        for item in chain.items:
            lines.append(
                f"- **{self.word('item')}"
                f" {item.key}**{self.word(':')}{escape(item.label)}"
            )
            lines += self._texts(
                "  ",
                detail=item.detail,
                recommended=item.recommended,
                why=item.why,
                needs=", ".join(item.needs),
                conflicts=", ".join(item.conflicts),
            )
        return lines

    def line(self, record: Record, asked: Asked) -> str:
        """The line of a record about the question `asked`, as plain as it can be and still read back."""
        if isinstance(record, Marker):
            return f"- **{self.word('channel')}**{self.word(':')}{self.word('file')}"
        plain = self._line(record, asked, escape)
        read: Record | None
        if isinstance(record, Receipt):
            read = answers.read_receipt(plain, {asked.number: asked})
        else:
            read = answers.read_record(
                plain, {asked.number: asked}, getattr(record, "renew", 0)
            )
        return "- " + (
            plain if read == record else self._line(record, asked, _thoroughly)
        )

    def _line(self, record: Record, asked: Asked, escaped: Callable[[str], str]) -> str:
        def named(kind: str, body: str, *aside: str, revision: int = 1) -> str:
            label = (
                f"**{self.word(kind)}"
                f" {_ref(record.number, revision)}**{self.word(':')}{body}".rstrip()
            )
            return label + (self._aside(*aside) if any(aside) else "")

        match record:
            case Answered(answer=answer):
                kind = "revision" if answer.revision > 1 else "answer"
                relayed = self.word("relayed") if answer.relayed else ""
                by = self.word(answer.by) if answer.by else ""
                return named(
                    kind,
                    _decision(answer, escaped),
                    self._time(answer.at),
                    relayed,
                    by,
                    revision=answer.revision,
                )
            case Escalation():
                body = self.word("dash").join(
                    filter(None, [record.kind, escaped(record.text)])
                )
                return named("escalation", body, self._time(record.at))
            case Withdrawal() | Note():
                return named(
                    "note" if isinstance(record, Note) else "withdrawal",
                    escaped(record.text),
                    self._time(record.at),
                )
            case Extension():
                return named("extension", self._time(record.deadline))
            case Resumption():
                return named(
                    "resumption",
                    ", ".join(record.items),
                    self._time(record.at),
                    revision=record.revision,
                )
            case Receipt(answer=answer):
                by = spellings(answer.by, self.language)[-1] if answer.by else "?"
                topic = summary(asked.text)
                topic = escape(topic if plain_spans(topic) else topic.replace("`", ""))
                topic = re.sub("→|(?<=-)>", lambda found: entity(found[0]), topic)
                action = " → Action: 交給 Worker" if self.language == ZH else ""
                handed = f"A{self._aside(by)}: {_decision(answer, escaped)}{action}"
                return f"{_ref(record.number, answer.revision)}: {topic} → {handed}"
        raise TypeError(record)

    def receipt(self, receipt: Receipt, asked: Asked, now: datetime) -> str:
        return f"- [{now:%H:%M}] {self.line(receipt, asked)[2:]}"

    def fallback(self, fallback: Fallback) -> str:
        reason = self.word(fallback.cause).format(refs(list(fallback.numbers)))
        return (
            f"- [{fallback.at:%H:%M}]"
            f" BLOCKED{self.word(':')}{reason}{self._aside(self._time(fallback.at))}"
        )

    def renewal(self, renewal: Renewal) -> list[str]:
        by = spellings(By(renewal.by), self.language)[-1]
        lines = [
            f"**{self.word('renewed')}**{self.word(':')}{self._time(renewal.at)}{self._aside(by)}"
        ]
        if renewal.instruction:
            lines += [
                "",
                f"**{self.word('instruction')}**{self.word(':')}".rstrip(),
                *_quoted(renewal.instruction),
            ]
        return lines


def _ref(number: int, revision: int) -> str:
    return f"Q-{number}" + (f" #{revision}" if revision > 1 else "")


def _decision(answer: Answer, escaped: Callable[[str], str]) -> str:
    return " ".join(
        filter(
            None, [*(f"[{letter}]" for letter in answer.choices), escaped(answer.text)]
        )
    )
