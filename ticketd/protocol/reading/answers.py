"""Reads the lines that name a question: answers, receipts, escalations and the rest.

The options that an answer chooses are found in all the ways that people write them.
"""

import re
from datetime import datetime

from msgspec.structs import replace

from ticketd.protocol import limits, vocabulary
from ticketd.protocol.model import (
    Adviser,
    Answer,
    Answered,
    Asked,
    Assumption,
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
from ticketd.protocol.reading.fields import keys
from ticketd.protocol.reading.placeholders import is_placeholder, is_template
from ticketd.protocol.text import find_time, unescape
from ticketd.protocol.vocabulary import COLON, REF, REVISION, ZH, pattern

DASH = re.compile(r"\s?——\s?|\s(?:[—–]|--)\s")
_VERB = re.compile(r"(?:選項|選擇?|採用?|(?i:option|choose))?\s?(?:\*\*)?")
# `[A]`, `【A、B】`
_BRACKETED = re.compile(
    r"[\[［【]\s?([A-Za-z]{1,2}(?:\s?[,，、+]\s?[A-Za-z]{1,2}){0,99})\s?[\]］】]"
)
_JOINER = re.compile(r"[\s,，、+&/]{0,3}(?:and )?")
# `A`, `(A)`, `A, B`, or a small letter before punctuation. Not `C#` or `A-1`.
_BARE = re.compile(
    r"[(（]?"
    r"([A-Z](?:\s?[,，、+&]\s?[A-Z]){0,99}|[a-z](?=$|\s?[—–:：,，。)）]))"
    r"(?![A-Za-z0-9'’/+#_]|[.-]\w)[)）]?"
)
_NEXT_WORD = re.compile(r"\s(?!because|since)[A-Za-z0-9]")
# `use B` or `選 B`, but not `don't use B`.
_ANOTHER = re.compile(
    r"(?<![不別])(?<!n't )(?<!not )(?:選|採用?|改用|或|\b(?i:use|choose|pick|take|or))"
    r"\s?\[?([A-Z])\]?(?![A-Za-z0-9+#]|[.-]\w)"
)
_SENTENCE_END = re.compile(r"[。;；]|\. ")


def read_choices(body: str, asked: Asked | None) -> tuple[tuple[str, ...], str]:
    """The letters that an answer starts with, and the text after them."""
    if asked and not asked.options:
        return (), body
    start = _skip(_VERB, body, 0)
    letters, end = _bracketed(body, start)
    if not letters:
        letters, end = _bare(body, start, asked)
    if not letters:
        return (), body
    text = re.sub(r"^(?:\*\*)?[,，。.]?", "", body[end:])
    if asked and asked.multi:
        letters += re.findall(r"\[([A-Z]{1,2})\]", _before_dash(text))
    elif asked and _names_another(body[end:], letters[0], asked):
        return (), body
    return tuple(dict.fromkeys(letters)), after_dash(text)


def after_dash(text: str) -> str:
    """The text without the dash or colon that it starts with."""
    return re.sub(r"^(?:——|[—–:：]|--?\s)", "", text.strip()).strip()


def _before_dash(text: str) -> str:
    return DASH.split(text, maxsplit=1)[0]


def _skip(filler: re.Pattern[str], body: str, start: int) -> int:
    found = filler.match(body, start)
    return found.end() if found else start


def _bracketed(body: str, start: int) -> tuple[list[str], int]:
    letters = []
    end = start
    while found := _BRACKETED.match(body, start):
        letters += re.findall("[A-Z]+", found[1].upper())
        end = found.end()
        start = _skip(_JOINER, body, end)
    return letters, end


def _bare(body: str, start: int, asked: Asked | None) -> tuple[list[str], int]:
    found = _BARE.match(body, start)
    if not found or not _is_letter(found, body, asked):
        return [], start
    return re.findall("[A-Z]", found[1].upper()), found.end()


def _is_letter(found: re.Match[str], body: str, asked: Asked | None) -> bool:
    """Tells `A, because` and `A 保留` from `A smaller batch` and `I agree`."""
    label = _labels(asked).get(found[1][0].upper())
    if asked and label is None and found[1] != asked.other:
        return False
    rest = body[found.end() :]
    marked = found.start() > 0 or found[0].endswith((")", "）"))
    if marked or not _NEXT_WORD.match(rest):
        return True
    if label is None:
        return False
    return rest.strip().casefold().startswith(label[: limits.OPTION_CHARS].casefold())


def _names_another(text: str, letter: str, asked: Asked) -> bool:
    """In `A 不可行，選 B` or `A or B`, the first letter is not the choice."""
    decision = _SENTENCE_END.split(_before_dash(text), maxsplit=1)[0].strip()
    labels = _labels(asked)
    if letter in labels and decision.startswith(labels[letter][:8]):
        return False  # The words are the option's own.
    others = labels.keys() - {letter}
    return any(each in others for each in _ANOTHER.findall(decision))


def _labels(asked: Asked | None) -> dict[str, str]:
    if asked is None:
        return {}
    offered = asked.options[: limits.OPTIONS]
    return {option.letter: option.label for option in reversed(offered)}


_KINDS = (
    "answer",
    "revision",
    "escalation",
    "assumption",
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
    if kind == "assumption":
        return _assumption(questions.get(number), body, trailer)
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


def _assumption(asked: Asked | None, body: str, trailer: str) -> Assumption | None:
    """Only the letters count. The labels after them are for people."""
    letters = re.match(r"(?:\\?\[[A-Z]{1,2}\\?\]\s?)+", body)
    choices = tuple(re.findall("[A-Z]+", letters[0])) if letters else ()
    if not (asked and choices and all(map(asked.option, choices))):
        return None
    by = next((each for each in Adviser if _says(trailer, each)), Adviser.WORKER)
    return Assumption(asked.number, choices, by, find_time(trailer))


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
    answer = Answer(letters, _text(text, quote), _decider(notes), None)
    return replace(answer, relayed=_says(notes, "relayed"), bulk=_says(notes, "bulk"))


def _text(written: str, quote: str | None) -> str:
    """A line's text, with the quote in the place of the words that point to it."""
    pointer = _POINTER.search(written)
    if pointer and quote:
        return unescape(written[: pointer.start()]) + quote
    return unescape(written)


def is_no_decision(text: str) -> bool:
    """Whether a placeholder stands before the dash that starts the reason."""
    return is_placeholder(DASH.split(text, maxsplit=1)[0] or text)
