"""Reads the lines that name a question: answers, revisions, escalations, withdrawals and receipts."""

import re
from dataclasses import replace
from datetime import datetime

from ticketd.protocol import limits, vocabulary
from ticketd.protocol.fields import keys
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
from ticketd.protocol.patterns import lazy
from ticketd.protocol.placeholders import is_placeholder, is_template
from ticketd.protocol.text import find_time, unescape
from ticketd.protocol.vocabulary import COLON, REF, REVISION, pattern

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
RECORD = lazy(
    rf"\*\*({'|'.join(map(pattern, _KINDS))})\s?{REF}{REVISION}\s?{COLON}?\*\*"
)
DASH = lazy(r"\s?——\s?|\s(?:[—–]|--)\s")
_BRACKETED = lazy(
    r"[\[［【]\s?([A-Za-z]{1,2}(?:\s?[,，、+]\s?[A-Za-z]{1,2}){0,99})\s?[\]］】]"
)
_VERB = lazy(r"(?:選項|選擇?|採用?|(?i:option|choose))?\s?(?:\*\*)?")
_BARE = lazy(
    r"[(（]?([A-Z](?:\s?[,，、+&]\s?[A-Z]){0,99}|[a-z](?=$|\s?[—–:：,，。"
    r")）]))(?![A-Za-z0-9'’/+#_]|[.-]\w)[)）]?"
)
_JOINER = lazy(r"[\s,，、+&/]{0,3}(?:and )?")
_ANOTHER = lazy(
    r"(?<![不別])(?<!n't )(?<!not )(?:選|採用?|改用|或|\b(?i:use|choose|pick|take|or))"
    r"\s?\[?([A-Z])\]?(?![A-Za-z0-9+#]|[.-]\w)"
)
_UNFILLED_TIME = lazy(
    r"(?i:time|時間)\s?[;；]"
)  # The format itself, copied from a manual.
_ARROW = r"(?:→|->)"
_RECEIPT = lazy(rf"(?:\[[^\]]{{0,40}}\]\s?)?(?:\*\*)?{REF}{REVISION}")
_HANDED = lazy(rf"{_ARROW}\s?A\s?(?=[(（])")
_ACTION = lazy(rf"{_ARROW}\s?Action\s?{COLON}")
_NO_ANSWER = lazy(
    r"(?i)(?:未等|沒有|尚未|未|無)答覆|逾時(?:未答|$|[，。（])|no answer\b|timed out\b"
)


def read_record(written: str, questions: dict[int, Asked], renew: int) -> Record | None:
    """The record in a list item. None if it is none, or an answer line that holds no answer."""
    found = RECORD.match(written)
    if not found:
        return None
    kind, number, revision = (
        _KIND_OF[vocabulary.fold(found[1])],
        int(found[2]),
        found[3],
    )
    aside, rest = _aside(written[found.end() :].strip())
    body, trailer = _trailer(rest)
    at = find_time(trailer)
    if kind in ("answer", "revision"):
        answer = _answer(body, f"{aside};{trailer}", questions.get(number))
        if answer is None or _UNFILLED_TIME.match(trailer):
            return None
        answer = replace(
            answer,
            at=at or find_time(aside) or (None if answer.by else find_time(body)),
            source=Source.RENEW if renew else Source.LINE,
            revision=int(revision or 2) if kind == "revision" else 1,
        )
        return Answered(number, answer, renew)
    return _other_record(kind, number, int(revision or 1), body, at)


def _other_record(
    kind: str, number: int, revision: int, body: str, at: datetime | None
) -> Record | None:
    if kind == "escalation":
        why = next((each for each in Kind if body.lower().startswith(each)), None)
        return Escalation(
            number, why, unescape(_after_dash(body[len(why or "") :])), at
        )
    if kind == "extension":
        deadline = find_time(body)
        return Extension(number, deadline) if deadline else None
    if kind == "resumption":
        return Resumption(number, revision, keys(body), at)
    return (Note if kind == "note" else Withdrawal)(number, unescape(body), at)


def read_receipt(written: str, questions: dict[int, Asked]) -> Receipt | None:
    """A line of the interaction log, if it records that an answer was handed over."""
    found = _RECEIPT.match(written)
    if not found:
        return None
    rest = written[found.end() :]
    if handed := _HANDED.search(rest):
        aside, body = _aside(rest[handed.end() :])
    elif said := re.match(
        rf"\s?{pattern('answer', vocabulary.ZH)}(?=\s?[(（:：])", rest
    ):
        aside, body = _aside(rest[said.end() :].strip())
        aside += ";tower"
    else:
        return None
    body = _ACTION.split(body)[0].strip()
    if _NO_ANSWER.match(body) or _NO_ANSWER.search(aside):
        return None
    asked = questions.get(int(found[1]))
    body, trailer = _trailer(body)
    answer = _answer(body, f"{aside};{trailer}", asked)
    if (
        asked
        and (position := re.search(r"choice\s?(\d{1,3})", aside))
        and not (answer and answer.choices)
    ):
        chosen = tuple(
            option.letter
            for option in asked.options[int(position[1]) - 1 : int(position[1])]
        )
        answer = (
            Answer(chosen, unescape(body), _decider(f"{aside};{trailer}"), None)
            if chosen
            else answer
        )
    if answer is None:
        return None
    return Receipt(
        int(found[1]),
        replace(answer, source=Source.LOG, revision=int(found[2] or 1), relayed=False),
    )


def _aside(text: str) -> tuple[str, str]:
    """Parts `(aside): rest` at the colon."""
    depth = 0
    for position, char in enumerate(text if text[:1] in "(（" else ""):
        depth += (char in "(（") - (char in ")）")
        if depth == 0:
            if re.match(rf"\s?{COLON}", text[position + 1 : position + 3]):
                return text[1:position], text[position + 1 :].strip()[1:].strip()
            break
    return "", re.sub(f"^{COLON}", "", text).strip()


def _trailer(text: str) -> tuple[str, str]:
    """Parts `body (time; decider)`, from the end: the body may have parentheses of its own."""
    closed = text.rstrip("。. ")
    depth = 0
    for position in reversed(range(len(closed) if closed[-1:] in ")）" else 0)):
        depth += (closed[position] in ")）") - (closed[position] in "(（")
        if depth == 0:
            inside = closed[position + 1 : -1]
            if (
                find_time(inside)
                or _decider(inside)
                or re.match(r"<[^<>]*>\s?[;；]", inside)
            ):
                return text[:position].strip(), inside
            break
    return text, ""


def _says(notes: str, word: str) -> bool:
    return bool(
        re.search(rf"(?:^|[;；,，])\s?(?:by )?{pattern(word)}\s?(?:$|[;；,，])", notes)
    )


def _decider(notes: str) -> By | None:
    # In a receipt the Tower may be only the messenger: `A（塔台，使用者決定）`.
    return next((by for by in (By.USER, By.AUTO, By.TOWER) if _says(notes, by)), None)


def _after_dash(text: str) -> str:
    text = text.strip()
    return re.sub(r"^(?:——|[—–:：]|--?\s)", "", text).strip()


def _answer(body: str, notes: str, asked: Asked | None) -> Answer | None:
    letters, text = read_choices(body, asked)
    if asked and asked.other in letters:
        letters = tuple(letter for letter in letters if letter != asked.other)
        text = re.sub(rf"^{pattern('other')}(?:[\s:：—_]+|$)", "", text)
    if is_template(text) or (not letters and is_no_decision(text)):
        return None
    return Answer(
        letters, unescape(text), _decider(notes), None, relayed=_says(notes, "relayed")
    )


def is_no_decision(text: str) -> bool:
    return is_placeholder(DASH.split(text, maxsplit=1)[0] or text)


def read_choices(body: str, asked: Asked | None) -> tuple[tuple[str, ...], str]:
    """The letters that an answer starts with, and the text after them."""
    if asked and not asked.options:
        return (), body
    verb = _VERB.match(body)
    start = end = verb.end() if verb else 0
    letters: list[str] = []
    while found := _BRACKETED.match(body, start):
        letters += re.findall("[A-Z]+", found[1].upper())
        end = found.end()
        joiner = _JOINER.match(body, end)
        start = joiner.end() if joiner else end
    if (
        not letters
        and (found := _BARE.match(body, start))
        and _is_letter(found, body, asked)
    ):
        letters, end = re.findall("[A-Z]", found[1].upper()), found.end()
    if not letters:
        return (), body
    text = re.sub(r"^(?:\*\*)?[,，。.]?", "", body[end:])
    if asked and asked.multi:
        letters += re.findall(r"\[([A-Z]{1,2})\]", DASH.split(text, maxsplit=1)[0])
    elif asked and _names_another(body[end:], letters[0], asked):
        return (), body
    return tuple(dict.fromkeys(letters)), _after_dash(text)


def _names_another(text: str, letter: str, asked: Asked) -> bool:
    """In `A 不可行，選 B` or `A or B`, the first letter is not the choice. The words are kept, and none is guessed."""
    decision = re.split(r"[。;；]|\. ", DASH.split(text, maxsplit=1)[0], maxsplit=1)[
        0
    ].strip()
    offered = {
        option.letter: option.label for option in asked.options[: limits.OPTIONS]
    }
    quotes_the_label = letter in offered and decision.startswith(offered[letter][:8])
    return not quotes_the_label and any(
        each != letter and each in offered for each in _ANOTHER.findall(decision)
    )


def _is_letter(found: re.Match[str], body: str, asked: Asked | None) -> bool:
    """Tells `A, because` and `A 保留` from `A smaller batch` and `I agree`."""
    offered = asked.options[: limits.OPTIONS] if asked else ()
    option = next(
        (each for each in offered if each.letter == found[1][0].upper()), None
    )
    if asked and not option and found[1] != asked.other:
        return False
    rest = body[found.end() :]
    if (
        found.start() > 0
        or found[0][-1] in ")）"
        or not re.match(r" (?!because|since)[A-Za-z0-9]", rest)
    ):
        return True
    return option is not None and rest.strip().casefold().startswith(
        option.label[: limits.OPTION_CHARS].casefold()
    )
