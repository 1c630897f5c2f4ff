"""Two versions of a long order, without the answered questions that both have alike.

`log` and `audit` compare every version with the one before. Reading both whole would
make each commit cost as much as all the questions so far.

The text is cut into pieces at each heading, receipt and event. A piece is left out only
if it is a complete record of its own, nothing else names its question, and it has the
same neighbours in both versions. Those neighbours stay, so whatever happens to the
section around them still shows.
"""

import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ticketd.errors import Unreadable
from ticketd.protocol import limits
from ticketd.protocol.model import Answered, Asked, Escalation, Marker, State
from ticketd.protocol.reading import read
from ticketd.protocol.vocabulary import REF

_FEW_QUESTIONS = 8
_CUT = re.compile(rb"\n(?=#|- \[\d\d:\d\d\] Q-|- \*\*(?:Event|%b) #)" % "事件".encode())
_RECEIPT = re.compile(r"- \[\d\d:\d\d\] Q-(\d{1,9})(?!\d)")
_MAY_HIDE = re.compile(r"```|~~~|^\s*<|^ +#|-->|\r(?!$)", re.M)
_ABOVE_A_QUESTION = "### Questions for the Tower\n"


class _Piece(NamedTuple):
    kind: str  # question, receipt or event; empty for a piece that always stays.
    numbers: frozenset[int]  # The questions that it names.
    frame: str = ""  # What it does to the structure of the text below.


def of(old: bytes, new: bytes) -> tuple[bytes, bytes] | None:
    """None if the order is short, or if its structure changes."""
    if new.count(b"\n#### ") < _FEW_QUESTIONS or not _within_limits(old, new):
        return None
    before, after = _CUT.split(old), _CUT.split(new)
    pieces = {text: _piece(text) for text in {*before, *after}}
    if _frames(before, pieces) != _frames(after, pieces):
        return None
    needed = _needed(before, after, pieces)
    named = {number for text in needed for number in pieces[text].numbers}
    questions = [each for each in pieces.values() if each.kind == "question"]
    claims = Counter(number for each in questions for number in each.numbers)
    spare = {number for number, count in claims.items() if count == 1} - named
    kept = needed | {text for text in pieces if not pieces[text].numbers <= spare}
    return _joined(before, kept), _joined(after, kept)


def _within_limits(*texts: bytes) -> bool:
    return all(
        len(text) <= limits.ORDER_BYTES and text.count(b"\n") < limits.ORDER_LINES
        for text in texts
    )


def _frames(texts: list[bytes], pieces: dict[bytes, _Piece]) -> list[str]:
    return [pieces[text].frame for text in texts if pieces[text].frame]


def _needed(
    before: list[bytes], after: list[bytes], pieces: dict[bytes, _Piece]
) -> set[bytes]:
    """The pieces that are no plain records or have changed, with their neighbours."""
    old_pairs, new_pairs = set(pairwise([*before, b""])), set(pairwise([*after, b""]))
    fixed = {text for text, piece in pieces.items() if not piece.kind} | {b""}
    pairs = old_pairs ^ new_pairs
    pairs |= {pair for pair in new_pairs if pair[0] in fixed or pair[1] in fixed}
    needed = {text for pair in pairs for text in pair}
    for texts in (before, after):
        needed.update(text for text, count in Counter(texts).items() if count > 1)
    return needed & pieces.keys()


def _joined(texts: list[bytes], kept: set[bytes]) -> bytes:
    return b"\n".join(text for text in texts if text in kept)


@lru_cache(maxsize=1 << 14)
def _piece(data: bytes) -> _Piece:
    text = data.decode(errors="replace")
    numbers = frozenset(map(int, re.findall(REF, text)))
    if _MAY_HIDE.search(text):
        return _Piece("", numbers, frame=text)
    first, _, rest = text.partition("\n")
    if first.startswith("#### "):
        is_plain = len(numbers) == 1 and _is_answered(text)
        return _Piece("question" if is_plain else "", numbers)
    if first.startswith("#"):
        return _Piece("", numbers, frame=first)
    if rest.strip() or not first.startswith("- "):
        return _Piece("", numbers)
    if _RECEIPT.match(first):
        return _Piece("receipt" if len(numbers) == 1 else "", numbers)
    return _Piece("" if numbers else "event", numbers)


def _is_answered(entry: str) -> bool:
    """Whether it is one answered question, on which no chain and no message hangs."""
    try:
        order = read.read(f"{_ABOVE_A_QUESTION}{entry}".encode(), "T0.md")
    except Unreadable:
        return False
    simple = Asked | Answered | Escalation | Marker
    if not all(isinstance(record, simple) for record in order.records):
        return False
    states = [(each.state, each.asked.step) for each in order.questions]
    return states == [(State.ANSWERED, None)]
