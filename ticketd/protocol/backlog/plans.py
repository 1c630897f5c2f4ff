"""Cuts a Markdown plan into tasks: at its headings, or at its task list's items."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import bad_input
from ticketd.protocol import limits
from ticketd.protocol.backlog import tasks
from ticketd.protocol.backlog.tasks import Prerequisite, Task
from ticketd.protocol.reading import blocks
from ticketd.protocol.reading.document import Document
from ticketd.protocol.text import summary

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_TITLE_WIDTH = 120
_STEPS = ("task", "step", "phase", "stage", "milestone")
_WRAPPED = 50  # A shorter line was ended on purpose.
# A document that numbers such headings numbers its chapters, and not its tasks.
_CHAPTER = re.compile(
    r"overview|introduction|background|context|summary|motivation|problem"
    r"|(?:non-)?goals?|scope|requirements|risks|open questions|tasks|to-?do"
)
_BOX = re.compile(r"(\s*(?:[-*+]|\d{1,9}[.)])\s+)[\[［](.?)[\]］](?:\s+|$)")
_DONE = re.compile(
    r"(?i)✅|^\[x\]|^~~.*~~$|[(\[](?:done|completed?|finished)[)\]]$"
    r"|[—–-] (?:done|completed?)$"
)
_NEEDS = re.compile(
    r"(?i)(?:(?P<line>^ *(?:[-*+] +)?)|\(|[.。—–] )[*_]{0,2}"
    r"(?P<label>after|depends[ _]on|dependencies|blocked by|依[賴赖]|前置)"
    r"(?:[*_]{0,2} ?[:：](?:[*_]{1,2}(?!\w))?|(?<=\(depends on)"
    r"|(?<=\(after)(?= (?:[\d\s,&#–-]|and|tasks?)+\)))"
    r"(?P<words>(?(line).*|[^()]*))"
)
_NEEDS_IN_TITLE = re.compile(r"(?i) \((?:after|depends on)\b[^()]*\)$")
_BEFORE = re.compile(r"(?im)^[ *_+-]*before[*_]{0,2}[:：]")
_ITEM = re.compile(r"( *)[-*+] +(.*)")


class _Piece(Struct, frozen=True):
    """Lines `start` up to `end`. Its text begins at `below`."""

    title: str
    start: int
    below: int
    end: int
    level: int = 0  # A heading's. An item has none.
    finished: bool = False


class PlanFile:
    def __init__(self, document: Document, name: str) -> None:
        self._name = name
        self._lines = document.lines
        self._first = document.header.end
        self._code: set[int] = set()
        self._sections: list[_Piece] = []
        self._items: list[_Piece] = []
        self._parse()

    def _parse(self) -> None:
        source = "\n" * self._first + "\n".join(self._lines[self._first :])
        tokens = blocks.parser().parse(source)
        headings = []
        taken_up_to = 0
        paragraph_ends = {
            token.map[0]: token.map[1]
            for token in tokens
            if token.type == "paragraph_open" and token.map
        }
        for token, following in pairwise([*tokens, None]):
            if token is None or not token.map:
                continue
            start, end = token.map
            if token.type in ("fence", "code_block", "html_block", "blockquote_open"):
                self._code.update(range(start, end))
            elif token.type == "heading_open" and token.level == 0 and following:
                headings.append((following.content, start, end, int(token.tag[1])))
            elif token.type == "list_item_open" and start >= taken_up_to:
                box = _BOX.match(self._lines[start])
                if box:
                    below = self._end_of_title(start, paragraph_ends.get(start, start))
                    wrapped = map(str.strip, self._lines[start + 1 : below])
                    title = " ".join([self._lines[start][box.end() :], *wrapped])
                    ticked = bool(box[2].strip())
                    self._items.append(_Piece(title, start, below, end, 0, ticked))
                    taken_up_to = start if ticked else end
        ends = [len(self._lines)] * 7  # Where a section of each level would end.
        for title, start, below, level in reversed(headings):
            done = bool(_DONE.search(title.strip("* ")))
            section = _Piece(title, start, below, ends[level], level, done)
            boxes = _within(self._items, section)
            if boxes and all(each.finished for each in boxes):
                section = replace(section, finished=True)
            self._sections.append(section)
            ends[level:] = [start] * (7 - level)
        self._sections.reverse()

    def _end_of_title(self, start: int, paragraph_end: int) -> int:
        """An item's title goes on where its line was wrapped."""
        for number in range(start + 1, paragraph_end):
            is_wrapped = len(self._lines[number - 1]) >= _WRAPPED
            if not is_wrapped or _NEEDS.match(self._lines[number]):
                return number
        return max(start + 1, paragraph_end)

    def _numbered(self) -> list[_Piece]:
        return [each for each in self._sections if tasks.label(each.title)]

    def _pieces(self, by: str) -> list[_Piece]:
        if by == "tasks":
            return self._items
        if by in _LEVELS:
            return [each for each in self._sections if each.level == _LEVELS[by]]
        numbered = self._numbered()
        called_tasks = [each for each in numbered if tasks.kind(each.title) == "task"]
        numbered = called_tasks or numbered  # Phases and the like only group them.
        level = min((each.level for each in numbered), default=0)
        return [each for each in numbered if each.level == level]

    def ways(self) -> list[str]:
        """The cuts that its author may have meant."""
        levels = [by for by in _LEVELS if len(self._pieces(by)) > 1]
        found = levels[:1]
        for outer, inner in pairwise(levels[:2]):
            # Subsections that are few, or alike in every section, are only its parts.
            titles = [tasks.folded(each.title) for each in self._pieces(inner)]
            distinct = len(set(titles))
            if distinct >= len(self._pieces(outer)) and 3 * distinct > 2 * len(titles):
                found.append(inner)
        numbered = self._pieces("numbered")
        if len(numbered) > 1 and numbered not in map(self._pieces, found):
            found.append("numbered")
        if self._items:
            found.append("tasks")
        return found or [by for by in _LEVELS if self._pieces(by)][:2][-1:]

    def way_of(self, keys: Collection[str]) -> str | None:
        """The cut that an earlier import has taken, if it made any of these tasks."""

        def matches(by: str) -> int:
            titles = map(_title, self._pieces(by))
            return sum(Task(self._name, title).key in keys for title in titles)

        best = max(["numbered", *_LEVELS, "tasks"], key=matches)
        return best if matches(best) else None

    def evident_way(self) -> str | None:
        """One run of numbered headings is the plan, whatever else it holds."""
        pieces = self._pieces("numbered")
        if len(pieces) < 2 or not _count_once(pieces):
            return None
        if any(_CHAPTER.fullmatch(tasks.bare(each.title)) for each in pieces):
            return None
        inside = {line for each in pieces for line in range(each.start, each.end)}
        others = (each for each in self._numbered() if each.start not in inside)
        return "numbered" if all(_within(pieces, each) for each in others) else None

    def _are_steps(self, pieces: Sequence[_Piece]) -> bool:
        """Such as `Task 2`, or `2.` over `2.1`. A bare number only makes a list."""

        def is_step(piece: _Piece) -> bool:
            parts = (tasks.label(each.title) for each in _within(self._items, piece))
            has_parts = any("." in each for each in parts)
            return has_parts or tasks.kind(piece.title) in _STEPS

        return _count_once(pieces) and 2 * sum(map(is_step, pieces)) > len(pieces)

    def describe(self, by: str) -> str:
        titles = [each.title for each in self._pieces(by) if not each.finished]
        examples = ", ".join(f'"{summary(title, 30)}"' for title in titles[:2])
        return f"--by {by} gives {len(titles)}" + f" ({examples})" * bool(titles)

    def cut(self, by: str) -> Iterator[Task]:
        pieces = self._pieces(by)
        if not pieces:
            others = "; ".join(map(self.describe, self.ways()))
            raise bad_input(f"--by {by} finds nothing in {self._name}.", others)
        limits.check(self._name, len(pieces), limits.IMPORTED_ORDERS, "tasks")
        found = list(map(self._task, pieces, self._backgrounds(pieces)))
        if 2 * sum(bool(tasks.label(each.title)) for each in found) > len(found):
            found = [
                replace(each, plain_title=tasks.unnumbered(each.order_title))
                for each in found
            ]
        if self._are_steps(pieces) and not any(each.needs for each in found):
            return _one_after_another(found)
        return iter(found)

    def _task(self, piece: _Piece, shared: Sequence[str]) -> Task:
        text, needs = self._text(piece)
        title = _title(piece) or summary(text)
        if text == piece.title.strip() and len(text) <= _TITLE_WIDTH:
            text = ""
        if shared and not re.fullmatch(r"# .*", "\n".join(shared)):
            heading = "## Background from the plan, shared with other orders"
            text = "\n\n".join([text, heading, *shared]).strip("\n")
        task = Task(self._name, title, text, needs, finished=piece.finished)
        if any(each.where == self._place(piece.start) for each in needs):
            return replace(task, plain_title=_NEEDS_IN_TITLE.sub("", title))
        return task

    def _place(self, number: int) -> str:
        return f"{self._name}:{number + 1}"

    def _backgrounds(self, pieces: Sequence[_Piece]) -> list[list[str]]:
        """Text outside the pieces goes to all those in the nearest section with any."""
        inside = {line for each in pieces for line in range(each.start, each.end)}
        starts = [each.start for each in pieces]
        whole = _Piece("", self._first, self._first, len(self._lines))
        found: list[list[str]] = [[] for _ in pieces]
        around: list[_Piece] = []
        size = 0
        for section, following in pairwise([whole, *self._sections, None]):
            assert section
            around = [each for each in around if each.level < section.level] + [section]
            lines = range(section.start, following.start if following else whole.end)
            text = "\n".join(self._lines[n] for n in lines if n not in inside)
            if not text.strip():
                continue
            spans = (
                range(bisect_left(starts, each.start), bisect_left(starts, each.end))
                for each in reversed(around)
            )
            receivers = next(filter(None, spans))
            size += len(text) * len(receivers)
            limits.check("The text that its orders share", size, limits.IMPORT_BYTES)
            text = re.sub(r"\A\s*\n", "", text).rstrip()
            for position in receivers:
                found[position].append(text)
        return found

    def _text(self, piece: _Piece) -> tuple[str, list[Prerequisite]]:
        lines = self._lines[piece.below : piece.end]
        # Under `Before:`, an `After:` describes the change.
        contrasts = _BEFORE.search("\n".join(lines)) is not None
        needs = []
        for number in range(piece.start, piece.end):
            found = _NEEDS.search(self._lines[number].expandtabs(4))
            if not found or number in self._code:
                continue
            is_after = found["label"].lower() == "after"
            is_whole_line = found["line"] is not None
            if (is_after and contrasts) or not (is_whole_line or number < piece.below):
                continue
            listed = [found["words"]]
            if not found["words"].strip():
                listed = list(self._listed_under(number, piece.end))
            needs += [
                Prerequisite(each, self._place(number), is_after) for each in listed
            ]
        if not piece.level:
            lines = [piece.title, textwrap.dedent("\n".join(lines))]
        return re.sub(r"\A\s*\n", "", "\n".join(lines)).rstrip(), needs

    def _listed_under(self, number: int, end: int) -> Iterator[str]:
        above = _ITEM.match(self._lines[number])
        below = (self._lines[each] for each in range(number + 1, end))
        for line in filter(str.strip, below):
            item = _ITEM.match(line)
            if not item or (above and len(item[1]) <= len(above[1])):
                return
            yield item[2]


def _title(piece: _Piece) -> str:
    return summary(re.sub(r"^\[ \]|\*\*", "", piece.title), _TITLE_WIDTH)


def _within(pieces: Sequence[_Piece], section: _Piece) -> Sequence[_Piece]:
    first, last = (
        bisect_left(pieces, line, key=lambda each: each.start)
        for line in (section.start, section.end)
    )
    return pieces[first:last]


def _count_once(pieces: Sequence[_Piece]) -> bool:
    """Whether each has a number that no other has."""
    return len({tasks.label(each.title) for each in pieces} - {""}) == len(pieces)


def _one_after_another(steps: Sequence[Task]) -> Iterator[Task]:
    """Nothing waits for a finished step, so the one before that is named too."""
    before: list[Prerequisite] = []
    for step in steps:
        own = Prerequisite(tasks.label(step.title), step.source)
        if step.finished:
            yield step
            before.append(own)
        else:
            yield replace(step, needs=before)
            before = [own]
