"""Finds the options that an answer chooses, in the ways that people write them."""

import re

from ticketd.protocol import limits
from ticketd.protocol.model import Asked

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
