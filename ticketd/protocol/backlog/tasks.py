"""A task is a piece of a backlog that may become an order. Tasks name each other."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from ticketd.protocol import names

_KINDS = r"(?:task|step|phase|stage|part|milestone|section|item)s?"
_NUMBER = r"\d{1,6}(?:\.\d{1,6})*[a-z]?"
# A plan's own numbering: `3.`, `2.1`, `Task 3:` or `T003`. `404 page` has none.
_LABEL = re.compile(
    rf"\W*(?:{_KINDS} ?#?({_NUMBER})\b|(\d{{1,6}}(?:\.\d{{1,6}})+|\d{{1,6}}(?=[.):、]))"
    r"|(t\d{2,}|[a-z]{2,9}-\d[\d.]*(?=:)))(?:\W+|$)"
)
_POSITION = re.compile(rf"(?:{_KINDS} ?|[a-z]{{2,9}}-)?#?({_NUMBER})")
_RANGE = re.compile(rf"(?:{_KINDS} ?)?(\d{{1,3}}) ?(?:[-–~]|\.\.|to) ?(\d{{1,3}})")
_NONE = re.compile(r"(?:none|nothing|n/a|no dep\w*|無|无)\b.*|no|\W*")


class Prerequisite(Struct, frozen=True):
    """What a task says that it comes after, as written."""

    words: str
    where: str  # For a message, as in PLAN.md:12.
    strict: bool = True  # Else it may be prose, or name a package.


class Task(Struct, frozen=True, dict=True):
    source: str  # A plan's path, a folder, a forge's project or a proposer's ID.
    title: str
    text: str = ""
    needs: Sequence[Prerequisite] = ()
    own_id: str = ""  # The source's ID for it, which holds when the title changes.
    finished: bool = False
    proposed_by: str = ""
    closes: str = ""
    timeout: int | None = None
    repeat: int = 0  # How many tasks above it have the same name.
    plain_title: str = ""  # Without the numbers that mean something only in its plan.

    @property
    def order_title(self) -> str:
        return self.plain_title or self.title

    @cached_property
    def key(self) -> str:
        """Names it from one import to the next, wherever it has moved in its source."""
        name = self.own_id.casefold() or bare(self.title)
        return f"{self.source}#{name}" + f"#{self.repeat + 1}" * bool(self.repeat)

    @cached_property
    def fingerprint(self) -> str:
        words = [bare(self.title), *self.text.split()]
        return hashlib.sha256(ascii(words).encode()).hexdigest()[:12]


def folded(words: str) -> str:
    plain = unicodedata.normalize("NFKC", words).casefold()
    return " ".join(re.sub(r"[*`\"“”「」~✅]|__", "", plain).split()).strip(" .。")


def label(title: str) -> str:
    found = _LABEL.match(folded(title))
    return "".join(found.groups("")) if found else ""


def kind(title: str) -> str:
    """The word before its number, such as `task` or `phase`."""
    found = re.match(rf"\W*({_KINDS}) ?#?\d", folded(title))
    return found[1] if found else ""


def unnumbered(title: str) -> str:
    """As it is written, but for its number. An ID stays."""
    found = re.match(_LABEL.pattern, title, re.IGNORECASE)
    if not found or not found.lastindex or found[3]:
        return title
    rest = title[found.end(found.lastindex) :]
    return re.sub(r"^[.):：、]?\s*(?:[—–-]\s+)?", "", rest) or title


def bare(title: str) -> str:
    """A title without its number, which changes when a task is put in above."""
    words = folded(title)
    found = _LABEL.match(words)
    return words[found.end() if found else 0 :] or words


def told_apart(tasks: Sequence[Task]) -> Iterator[Task]:
    seen: Counter[str] = Counter()
    for task in tasks:
        yield replace(task, repeat=seen[task.key]) if seen[task.key] else task
        seen[task.key] += 1


def is_reference(words: str) -> bool:
    """Whether it can only be meant as a task's or an order's name."""
    return bool(_POSITION.fullmatch(words)) or names.is_id(words)


class Index:
    """The tasks of one source, by every name that another may call them."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._named: dict[str, list[Task]] = {}
        labels = [folded(task.own_id) or label(task.title) for task in tasks]
        # Where a source numbers its tasks, a number means that, and not the position.
        is_numbered = 2 * sum(bool(_POSITION.fullmatch(e)) for e in labels) > len(tasks)
        for position, (task, own) in enumerate(zip(tasks, labels, strict=True), 1):
            number = _number(own) if is_numbered else str(position)
            for name in {own, number, folded(task.title), bare(task.title)} - {""}:
                self._named.setdefault(name, []).append(task)

    def named(self, words: str) -> list[Task]:
        return self._named.get(words) or self._named.get(_number(words), [])

    def split(self, written: str) -> Iterator[str]:
        """Each name in a list. A title may itself hold a comma, `and` or brackets."""
        words = folded(written)
        if words in self._named:
            yield words
            return
        words = re.sub(r"\([^()]*\)|[\[\]]", "", words).strip()
        if _NONE.fullmatch(words):
            return
        for part in filter(None, map(folded, re.split("[,;、]", words))):
            if part in self._named:
                yield part
                continue
            for name in filter(None, re.split(r"(?:^| )(?:and|&|\+) ", part)):
                if span := _RANGE.fullmatch(name):
                    first, last = sorted(map(int, span.groups()))
                    yield from map(str, range(first, last + 1))
                elif all(map(is_reference, name.split())):
                    yield from name.split()
                else:
                    yield name


def _number(words: str) -> str:
    """7 for `Task 7`, `#07` or BACK-7. Backlog.md may change its prefix."""
    found = None if names.is_id(words) else _POSITION.fullmatch(words)
    return re.sub(r"\b0+(?=\d)", "", found[1]) if found else ""
