"""Cuts a Markdown plan into tasks: at its headings, or at its task list's items."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from ticketd.errors import bad_input
from ticketd.protocol import limits
from ticketd.protocol.backlog import tasks
from ticketd.protocol.backlog.tasks import Need, Task
from ticketd.protocol.reading import blocks
from ticketd.protocol.reading.document import Document
from ticketd.protocol.text import summary

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_TITLE_WIDTH = 120
_BOX = re.compile(r"(\s*(?:[-*+]|\d{1,9}[.)])\s+)[\[［](.?)[\]］](?:\s+|$)")
_DONE = re.compile(
    r"(?i)✅|^\[x\]|^~~.*~~$|[(\[](?:done|completed?|finished)[)\]]$"
    r"|[—–-] (?:done|completed?)$"
)
_NEEDS = re.compile(
    r"(?i)(?:(?P<line>^ *(?:[-*+] +)?)|\(|[.。—–] )[*_]{0,2}"
    r"(?P<label>after|depends[ _]on|dependencies|blocked by|依[賴赖]|前置)"
    r"(?:[*_]{0,2} ?[:：](?:[*_]{1,2}(?!\w))?|(?<=\(depends on))"
    r"(?P<words>(?(line).*|[^()]*))"
)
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


class Plan:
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
                    title = self._lines[start][box.end() :]
                    ticked = bool(box[2].strip())
                    self._items.append(_Piece(title, start, start, end, 0, ticked))
                    taken_up_to = start if ticked else end
        ends = [len(self._lines)] * 7  # Where a section of each level would end.
        for title, start, below, level in reversed(headings):
            done = bool(_DONE.search(title.strip("* ")))
            self._sections.append(_Piece(title, start, below, ends[level], level, done))
            ends[level:] = [start] * (7 - level)
        self._sections.reverse()

    def _pieces(self, by: str) -> list[_Piece]:
        if by == "tasks":
            return self._items
        if by in _LEVELS:
            return [each for each in self._sections if each.level == _LEVELS[by]]
        numbered = [each for each in self._sections if tasks.label(each.title)]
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
        for piece, shared in zip(pieces, self._backgrounds(pieces), strict=True):
            text, needs = self._text(piece)
            title = " ".join(re.sub(r"^\[ \]|\*\*", "", piece.title).split())
            title = title or summary(text)
            if text == piece.title.strip() and len(title) <= _TITLE_WIDTH:
                text = ""
            if shared:
                heading = "## Background from the plan, shared with other orders"
                text = "\n\n".join([text, heading, *shared]).strip("\n")
            title = summary(title, _TITLE_WIDTH)
            yield Task(self._name, title, text, needs, finished=piece.finished)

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

    def _text(self, piece: _Piece) -> tuple[str, list[Need]]:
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
            if (is_after and contrasts) or not (is_whole_line or number == piece.start):
                continue
            listed = [found["words"]]
            if not found["words"].strip():
                listed = list(self._listed_under(number, piece.end))
            needs += [Need(e, f"{self._name}:{number + 1}", is_after) for e in listed]
        if not piece.level:
            lines = [piece.title, textwrap.dedent("\n".join(lines[1:]))]
        return re.sub(r"\A\s*\n", "", "\n".join(lines)).rstrip(), needs

    def _listed_under(self, number: int, end: int) -> Iterator[str]:
        above = _ITEM.match(self._lines[number])
        below = (self._lines[each] for each in range(number + 1, end))
        for line in filter(str.strip, below):
            item = _ITEM.match(line)
            if not item or (above and len(item[1]) <= len(above[1])):
                return
            yield item[2]
