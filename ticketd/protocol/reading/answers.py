"""Reads the lines that name a question: answers, receipts, escalations and the rest."""

import re
from datetime import datetime

from msgspec.structs import replace

from ticketd.protocol import vocabulary
from ticketd.protocol.model import (
    Answer,
    Answered,
    Asked,
    By,
    Escalation,
    Extension,
    Kind,
    Note,
    Receipt,
    Record,
    Resumption,
    Source,
    Withdrawal,
)
from ticketd.protocol.reading.choices import DASH, after_dash, read_choices
from ticketd.protocol.reading.fields import keys
from ticketd.protocol.reading.placeholders import is_placeholder, is_template
from ticketd.protocol.text import find_time, unescape
from ticketd.protocol.vocabulary import COLON, REF, REVISION, ZH, pattern

_KINDS = (
    "answer",
    "revision",
    "escalation",
    "withdrawal",
    "extension",
    "note",
    "resumption",
)
_KIND_OF = vocabulary.index(*_KINDS)
_LABEL = "|".join(map(pattern, _KINDS))
RECORD = re.compile(rf"\*\*({_LABEL})\s?{REF}{REVISION}\s?{COLON}?\*\*")
_POINTER = re.compile(rf"(?:^|(?<=— )|(?<=——)){pattern('quoted')}$")
# `(time; decider)` as a manual gives it, not filled in.
_UNFILLED_TIME = re.compile(r"(?i:time|時間)\s?[;；]")
_TIME_SLOT = re.compile(r"<[^<>]*>\s?[;；]")

_ARROW = r"(?:→|->)"
_RECEIPT = re.compile(rf"(?:\[[^\]]{{0,40}}\]\s?)?(?:\*\*)?{REF}{REVISION}")
HANDED = re.compile(rf"{_ARROW}\s?A\s?(?=[(（])")
_TOWER_SAID = re.compile(rf"\s?{pattern('answer', ZH)}(?=\s?[(（:：])")
_ACTION = re.compile(rf"{_ARROW}\s?Action\s?{COLON}")
_POSITION = re.compile(r"choice\s?(\d{1,3})")
_NO_ANSWER = re.compile(
    r"(?i)(?:未等|沒有|尚未|未|無)答覆|逾時(?:未答|$|[，。（])|no answer\b|timed out\b"
)


def read_record(
    written: str, questions: dict[int, Asked], renew: int, quote: str | None = None
) -> Record | None:
    """The record in a list item, or None. An answer line may hold no answer.

    `quote` is the text that is quoted below the line.
    """
    found = RECORD.match(written)
    if not found:
        return None
    kind = _KIND_OF[vocabulary.fold(found[1])]
    number = int(found[2])
    aside, rest = _aside(written[found.end() :].strip())
    body, trailer = _trailer(rest)
    at = find_time(trailer)
    if kind == "withdrawal":
        return Withdrawal(number, _text(body, quote), at, _decider(trailer))
    if kind not in ("answer", "revision"):
        return _other_record(kind, number, int(found[3] or 1), body, at, quote)

    answer = _answer(body, f"{aside};{trailer}", questions.get(number), quote)
    if answer is None or _UNFILLED_TIME.match(trailer):
        return None
    at = at or find_time(aside)
    if at is None and answer.by is None:
        at = find_time(body)
    source = Source.RENEW if renew else Source.LINE
    answer = replace(answer, at=at, source=source)
    if kind == "revision":
        answer = replace(answer, revision=int(found[3] or 2))
    return Answered(number, answer, renew)


def _other_record(
    kind: str,
    number: int,
    revision: int,
    body: str,
    at: datetime | None,
    quote: str | None,
) -> Record | None:
    if kind == "escalation":
        why = next((each for each in Kind if body.lower().startswith(each)), None)
        reason = after_dash(body[len(why or "") :])
        return Escalation(number, why, _text(reason, quote), at)
    if kind == "extension":
        deadline = find_time(body)
        if not deadline:
            return None
        return Extension(number, deadline)
    if kind == "resumption":
        return Resumption(number, revision, keys(body), at)
    return Note(number, _text(body, quote), at)


def read_receipt(
    written: str, questions: dict[int, Asked], quote: str | None = None
) -> Receipt | None:
    """A line of the interaction log, if it says that an answer was handed over."""
    found = _RECEIPT.match(written)
    if not found:
        return None
    number = int(found[1])
    rest = written[found.end() :]
    if handed := HANDED.search(rest):
        aside, body = _aside(rest[handed.end() :])
    elif said := _TOWER_SAID.match(rest):
        aside, body = _aside(rest[said.end() :].strip())
        aside += ";tower"
    else:
        return None
    body = _ACTION.split(body)[0].strip()
    if _NO_ANSWER.match(body) or _NO_ANSWER.search(aside):
        return None

    asked = questions.get(number)
    body, trailer = _trailer(body)
    notes = f"{aside};{trailer}"
    answer = _answer(body, notes, asked, quote)
    by_position = _by_position(aside, asked)
    if by_position and not (answer and answer.choices):
        answer = Answer(by_position, _text(body, quote), _decider(notes), None)
    if answer is None:
        return None
    revision = int(found[2] or 1)
    answer = replace(answer, source=Source.LOG, revision=revision, relayed=False)
    return Receipt(number, answer)


def _by_position(aside: str, asked: Asked | None) -> tuple[str, ...]:
    """BAT names an option by its place: `choice 2`."""
    found = _POSITION.search(aside)
    if not found or not asked:
        return ()
    position = int(found[1])
    return tuple(option.letter for option in asked.options[position - 1 : position])


def _aside(text: str) -> tuple[str, str]:
    """Splits `(aside): rest` at the colon."""
    if text.startswith(("(", "（")):
        end = _matching(text, "(（", ")）")
        if end is not None and re.match(rf"\s?{COLON}", text[end + 1 : end + 3]):
            return text[1:end], text[end + 1 :].strip()[1:].strip()
    return "", re.sub(f"^{COLON}", "", text).strip()


def _trailer(text: str) -> tuple[str, str]:
    """Splits `body (time; decider)`. The body may have parentheses of its own."""
    closed = text.rstrip("。. ")
    if not closed.endswith((")", "）")):
        return text, ""
    from_end = _matching(closed[::-1], ")）", "(（")
    if from_end is None:
        return text, ""
    start = len(closed) - 1 - from_end
    inside = closed[start + 1 : -1]
    if find_time(inside) or _decider(inside) or _TIME_SLOT.match(inside):
        return text[:start].strip(), inside
    return text, ""


def _matching(text: str, opening: str, closing: str) -> int | None:
    """The position of the bracket that closes the first character."""
    depth = 0
    for position, char in enumerate(text):
        if char in opening:
            depth += 1
        elif char in closing:
            depth -= 1
        if depth == 0:
            return position
    return None


def _says(notes: str, word: str) -> bool:
    alone = rf"(?:^|[;；,，])\s?(?:by\s)?{pattern(word)}\s?(?:$|[;；,，])"
    return bool(re.search(alone, notes))


def _decider(notes: str) -> By | None:
    # The Tower comes last, as it may be only the messenger: `A（塔台，使用者決定）`.
    return next((by for by in (By.USER, By.AUTO, By.TOWER) if _says(notes, by)), None)


def _answer(
    body: str, notes: str, asked: Asked | None, quote: str | None
) -> Answer | None:
    letters, text = read_choices(body, asked)
    if asked and asked.other in letters:
        letters = tuple(letter for letter in letters if letter != asked.other)
        text = re.sub(rf"^{pattern('other')}(?:[\s:：—_]+|$)", "", text)
    if is_template(text) or (not letters and is_no_decision(text)):
        return None
    relayed = _says(notes, "relayed")
    return Answer(letters, _text(text, quote), _decider(notes), None, relayed=relayed)


def _text(written: str, quote: str | None) -> str:
    """A line's text, with the quote in the place of the words that point to it."""
    pointer = _POINTER.search(written)
    if pointer and quote:
        return unescape(written[: pointer.start()]) + quote
    return unescape(written)


def is_no_decision(text: str) -> bool:
    """Whether a placeholder stands before the dash that starts the reason."""
    return is_placeholder(DASH.split(text, maxsplit=1)[0] or text)
