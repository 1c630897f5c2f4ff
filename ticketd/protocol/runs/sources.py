"""What counts as a source for the unattended Tower's decision.

A source is a whole sentence or line of text that the worker cannot have written.
White space, list and comment marks, bold, backticks and a final full stop are ignored.
"""

import re
from collections.abc import Callable, Iterator

from ticketd.protocol import views
from ticketd.protocol.model import By, Question
from ticketd.protocol.reading.document import Document
from ticketd.protocol.statuses import Status, normal_status

FEWEST_WORDS = 3
FEWEST_BYTES = 10
MOST_CHARS = 1_000

_BULLET = r"(?:[-*+]|\d{1,9}[.)])\s+(?:\[[ xX]\]\s+)?"
# A line's marks: those of a quote, heading or comment, and then a list item's.
_MARKS = re.compile(rf"\s*((?:>\s*)*(?:(?:#+|//+|--|;+)(?:\s+|$))?)({_BULLET})?")
_DECORATION = re.compile(r'\*\*|`|"""')
_SENTENCE_END = re.compile(
    r"(?<!e\.g)(?<!i\.e)(?<!\bvs)[.!?][\"'”’)]*\s+(?![a-z\s])|[。！？][」』”）]*"
)
# Chinese and Japanese have no spaces. Two characters count as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W_{_UNSPACED}]+")


def flaw(quote: str, text: str) -> str | None:
    """Why the quote is no source in this text, as the rest of a sentence about it."""
    if len(quote) > MOST_CHARS:
        return f"is longer than {MOST_CHARS:,} characters"
    if _is_trivial(quote):
        return "is too short to settle anything"
    for split in (_sentences, _lines):
        if _framed(quote, split) in _framed(text, split):
            return None
    if _bare("".join(_lines(quote))) in _bare("".join(_lines(text))):
        return "is only part of a sentence or line"
    return "is not there"


def flaw_in_ruling(quote: str, text: str) -> str | None:
    """A whole ruling counts however short. So does the reason after its option."""
    if _bare(quote) == _bare(text):
        return None
    return flaw(quote, text) and flaw(quote, re.sub(" — |——", "\n\n", text, count=1))


def instructions(data: bytes) -> str:
    """An order's text above its report, questions, logs and Renew sections."""
    document = Document(data)
    if normal_status(document.header.text("status") or "") == Status.PROPOSED:
        return ""  # A worker or a stranger has written it.
    starts = (section.heading.start for section in document.outline if section.kind)
    end = next(starts, len(document.lines))
    return "\n".join(document.lines[document.header.end : end])


def users_words(question: Question) -> str:
    """What the user wrote in the answer. Its options are the worker's words."""
    answer = question.answer
    if answer is None or answer.by != By.USER or answer.relayed or answer.bulk:
        return ""
    words = views.reason(answer, question.asked) or ""
    for option in question.asked.options:
        if option.letter in answer.choices:  # A line typed by hand may repeat it.
            words = words.replace(option.label, "")
    return words


def _is_trivial(quote: str) -> bool:
    words = WORD.findall(" ".join(_lines(quote)))
    return len(words) < FEWEST_WORDS or len("".join(words).encode()) < FEWEST_BYTES


def _bare(text: str) -> str:
    return "".join(text.split()).rstrip(".。")


def _framed(text: str, split: Callable[[str], Iterator[str]]) -> str:
    """One piece a line, so that only a run of whole pieces is found in another text."""
    pieces = filter(None, map(_bare, split(text)))
    return "\n" + "\n".join(pieces) + "\n"


def _marked_lines(text: str) -> Iterator[tuple[str, bool, str]]:
    """Each line's leading marks, whether it starts a list item, and its words."""
    for line in text.splitlines():
        marks = _MARKS.match(line)
        assert marks
        words = _DECORATION.sub("", line[marks.end() :])
        yield marks[1].strip(), bool(marks[2]), words


def _lines(text: str) -> Iterator[str]:
    return (words for _, _, words in _marked_lines(text))


def _paragraphs(text: str) -> Iterator[str]:
    lines: list[str] = []
    marks_above = ""
    for marks, is_item, words in _marked_lines(text):
        if is_item or marks != marks_above or not words.strip():
            yield " ".join(lines)
            lines = []
        lines.append(words)
        marks_above = marks
    yield " ".join(lines)


def _sentences(text: str) -> Iterator[str]:
    for paragraph in _paragraphs(text):
        start = 0
        for end in _SENTENCE_END.finditer(paragraph):
            yield paragraph[start : end.end()]
            start = end.end()
        yield paragraph[start:]
