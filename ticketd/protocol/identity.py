"""The one answer to "is this the same record?".

| A later version that                                       | is        |
|------------------------------------------------------------|-----------|
| is equal, or differs only in its times or its place        | same      |
| fills in what was left unsaid: a field, an item, a decider | same      |
| differs only in bullets, emphasis marks, escapes or spaces | respelled |
| differs in anything else                                   | different |
"""

import hashlib
import html
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from enum import StrEnum
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol.model import PLACE, Answered, Asked, Chain, Receipt, Record
from ticketd.protocol.vocabulary import REF

_FENCE = re.compile(r"(?:`{3,}|~{3,})(?=[^`]*$)")
_MARKERS = re.compile(r"(?:[\s>]|(?:[-*+]|\d{1,9}[.)])(?=\s))*+")
_AUTOLINK = re.compile(r"<([^\s<>]+[:@][^\s<>]+)>")
_RULE = re.compile(r"[-|:\s]+")
_MARKUP = re.compile(r"[\s*_`\\]+")
_CODE_LAYOUT = re.compile(r"""['";,()]""")
_HEADING_END = " .,;:!。，；：！#"
_NEAR_MISS = re.compile(rf".{{0,24}}{REF}")

# A question's fields that may be filled in later, and those that may also grow.
_STATED = ("recommended", "blocking", "kind", "key")
_PROSE = ("why", "impact", "detail")

Spelling = Callable[[str], str]


class Match(StrEnum):
    SAME = "same"
    RESPELLED = "respelled"
    DIFFERENT = "different"


def compare(old: Record, new: Record) -> Match:
    """How `new` stands to `old`, the version that was there first."""
    if old == new or _says(old, new, _spaced):
        return Match.SAME
    if _says(old, new, bare):
        return Match.RESPELLED
    return Match.DIFFERENT


def stands_for(old: Record, new: Record) -> bool:
    return compare(old, new) != Match.DIFFERENT


def question_key(asked: Asked) -> str:
    """Names a question for good. After a reset, its number may be another's."""
    return f"Q-{asked.number} {asked.asked_at} {asked.text}"


def stamp(asked: Asked) -> str:
    """Stands for a question as it was shown. It changes when an answer might."""
    parts = asked.text, asked.detail, asked.impact, asked.options, asked.multi
    shown = _values(parts, bare)
    return hashlib.sha256(repr(list(shown)).encode()).hexdigest()[:12]


def same_question(draft: Asked, asked: Asked) -> bool:
    """Whether asking `draft` would only repeat `asked`. A draft has no number yet."""
    numbered = replace(
        draft, number=asked.number, asked_at=asked.asked_at, deadline=asked.deadline
    )
    return numbered == asked


@lru_cache(maxsize=4096)
def bare(markdown: str) -> str:
    """The text without all that a formatter may change. Signs and digits stay."""
    parts = []
    in_code = False
    for line in html.unescape(markdown).replace("<br>", "\n").split("\n"):
        words = _MARKERS.sub("", line, count=1)
        if _FENCE.match(words):
            in_code = not in_code
            words = words.lstrip("`~")
        elif in_code:
            words = _CODE_LAYOUT.sub("", words)
        elif words.startswith("#"):
            words = words.rstrip(_HEADING_END)
        elif _RULE.fullmatch(words):
            words = ""
        parts.append(_MARKUP.sub("", _AUTOLINK.sub(r"\1", words)))
    return "".join(parts)


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _says(old: Record, new: Record, spelling: Spelling) -> bool:
    if old.number != new.number:
        return False
    if isinstance(old, Receipt) and isinstance(new, Receipt):
        # A receipt sums the answer up, and the worker may do that in other words.
        revision_kept = old.answer.revision == new.answer.revision
        return revision_kept and old.answer.choices in ((), new.answer.choices)
    if type(old) is not type(new):
        return False
    if not _details_kept(old, new, spelling):
        return False
    return _equal(_core(old), _core(new), spelling)


def _details_kept(old: Record, new: Record, spelling: Spelling) -> bool:
    """Whether `new` has all of what may be added to a record later."""
    if isinstance(old, Asked) and isinstance(new, Asked):
        return _fields_kept(old, new, spelling)
    if isinstance(old, Answered) and isinstance(new, Answered):
        return old.answer.by in (None, new.answer.by)
    if isinstance(old, Chain) and isinstance(new, Chain):
        items = {item.key: item for item in new.items}
        return all(_equal(item, items.get(item.key), spelling) for item in old.items)
    return True


def _equal(one: object, other: object, spelling: Spelling) -> bool:
    return list(_values(one, spelling)) == list(_values(other, spelling))


def _core(record: Record) -> object:
    """The part of a record that may never change."""
    if isinstance(record, Asked):
        return record.text, record.options, record.multi, record.step, record.about
    if isinstance(record, Answered):
        return record.answer.revision, record.answer.choices, record.answer.text
    if isinstance(record, Chain):
        return record.text, record.topic
    return record


def _values(value: object, spelling: Spelling) -> Iterator[object]:
    """All that is in a value, in order, but for its times."""
    if isinstance(value, tuple):
        yield len(value)
        for each in value:
            yield from _values(each, spelling)
    elif isinstance(value, Struct):
        for name in value.__struct_fields__:
            if name not in (*PLACE, "at"):
                yield from _values(getattr(value, name), spelling)
    elif isinstance(value, str):
        yield spelling(value)
    elif isinstance(value, datetime):
        yield value.isoformat()
    else:
        yield value


def _fields_kept(old: Asked, new: Asked, spelling: Spelling) -> bool:
    for name in _STATED:
        if getattr(old, name) not in (None, getattr(new, name)):
            return False
    return all(
        _words_kept(getattr(old, name) or "", getattr(new, name) or "", spelling)
        for name in _PROSE
    )


def _words_kept(before: str, after: str, spelling: Spelling) -> bool:
    if spelling(before) == spelling(after):
        return True
    # A mistyped answer line is read as part of a field. Mending it takes it out.
    lines = [line for line in before.split("\n") if not _NEAR_MISS.match(line)]
    remaining = iter(after.split())
    return all(word in remaining for line in lines for word in line.split())
