"""`_decision-log.md`: an index table, and below it the entries, newest first.

Old entries roll over into files of `_archive/decisions/`. Those are named and listed as
Control Tower does it, and each is a decision log of its own. In the live log, one index
row stands for the whole range of a file.
"""

import re
from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from ticketd.errors import Unreadable
from ticketd.protocol import limits, views
from ticketd.protocol.model import By
from ticketd.protocol.text import format_time, summary
from ticketd.protocol.tower_logs.log_entries import LogEntry, Occasion, inline, label
from ticketd.protocol.tower_logs.outline import RULE, Outline
from ticketd.protocol.vocabulary import EN, ZH, fold, word

FILE = limits.DECISION_LOG

_PHRASES = {
    "index": ("## Index", "## 索引"),
    "columns": ("| ID | Date | Decision | Order |", "| ID | 日期 | 決策 | 相關工單 |"),
    "entries": ("## Entries (newest first)", "## 詳細紀錄（倒序）"),
    "archive": ("## Archive", "## 封存"),
    "archived": ("Archived in `{}`", "已封存於 `{}`"),
    "context": ("Context", "背景"),
    "options": ("Options", "選項"),
    "decision": ("Decision", "決定"),
    "impact": ("Impact", "影響"),
    "order": ("Order", "相關工單"),
    "unstated": ("not stated", "未說明"),
    "own-words": ("An answer in the decider's own words", "自由作答"),
    "no-answer": ("No answer", "不作答"),
    "chose": ("{}", "選 {}"),
    "because": ("{}. Reason: {}", "{}，理由：{}"),
    Occasion.REVISION: ("Revision #{}: ", "答覆修訂 #{}："),
    Occasion.ESCALATION: ("Escalated to the user", "轉問使用者"),
    Occasion.FALLBACK: ("Fell back to BLOCKED", "走備援，工單 BLOCKED"),
}
_COLUMNS = {
    "id": ("id", "編號"),
    "date": ("date", "time", "日期", "時間"),
    "title": ("decision", "title", "summary", "決策", "標題", "摘要"),
    "order": ("order", "orders", "workorder", "relatedorders", "相關工單", "工單"),
}
_INDEX = r"(?:決策)?索引|(?:decision )?index\b"
_ENTRIES = r"(?:詳細|決策)[紀記]錄|(?:entries|decisions|details)\b"
_NUMBER = r"D(\d{1,9})(?:\s?[-–—~～]\s?D(\d{1,9}))?(?!\d)"
_NUMBERED = re.compile(rf"(?:\||#{{2,4}}\s)[\s*`~\[]*{_NUMBER}", re.I)
_NONE_YET = re.compile(r"[_*]?[(（](?:尚無[紀記]錄|none yet)[)）][_*]?$", re.I)


def phrase(name: str, language: str) -> str:
    return _PHRASES[name][language == ZH]


def number_of(line: str) -> int | None:
    """Of an index row or an entry's heading. For a range, its end."""
    found = _NUMBERED.match(line)
    return max(int(found[1]), int(found[2] or 0)) if found else None


def highest(log: Outline) -> int:
    return max(filter(None, map(number_of, log.visible)), default=0)


def empty(language: str, eol: str) -> bytes:
    index = [
        phrase("index", language),
        "",
        phrase("columns", language),
        "|----|------|------|---------|",
    ]
    return eol.join(
        ["# Decision Log", "", *index, "", "---", "", phrase("entries", language), ""]
    ).encode()


class Layout(Struct, frozen=True):
    """Where a log has its parts, by line."""

    language: str
    index: range
    table: list[int]
    columns: list[str]
    rows: list[tuple[int, int]]  # The line and number of each row that has one.
    entries: range
    entry_headings: list[int]

    def row(self, cells: Mapping[str, str]) -> str:
        row = [cells.get(column, "—").replace("|", "／") for column in self.columns]
        return f"| {' | '.join(row)} |"


def layout(log: Outline) -> Layout:
    indexes, lists = log.headings(2, _INDEX), log.headings(2, _ENTRIES)
    if not indexes or not lists:
        message = "It has no index and list of entries that ticketd knows."
        raise Unreadable("file", 1, message)
    index, entries = log.section(indexes[0]), log.section(lists[0])
    language = EN if re.search("[A-Za-z]{5}", log.lines[index.start]) else ZH
    table = [n for n in index if log.visible[n].startswith("|")]
    numbered = [(n, number_of(log.lines[n])) for n in table]
    rows = [(n, number) for n, number in numbered if number]
    columns = _columns([log.lines[n] for n in table], has_numbers=bool(rows))
    if columns[:1] != ["id"] or "title" not in columns:
        message = "Its index is not a table with an ID and a title for each decision."
        raise Unreadable("file", index.start + 1, message)
    headings = log.headings(3, _NUMBER, entries)
    return Layout(language, index, table, columns, rows, entries, headings)


def enter(log: Outline, entries: Mapping[int, LogEntry], now: datetime) -> bytes:
    """The log with these entries, by D number, in its own layout and language."""
    parts = layout(log)
    newest_first = sorted(entries.items(), reverse=True)
    _add_rows(log, parts, newest_first, now)
    texts = [_lines(*each, parts.language, now) for each in newest_first]
    _add_entries(log, parts, texts)
    return log.data()


def _columns(table: list[str], has_numbers: bool) -> list[str]:
    """What each column of the index holds, or "" for one that ticketd leaves empty."""
    if len(table) < 2 or table[1].strip("|-: \t"):
        return []
    heads = [fold(cell).strip("*") for cell in table[0].strip().strip("|").split("|")]
    names = {head: name for name, known in _COLUMNS.items() for head in known}
    columns = [names.get(head, "") for head in heads]
    # Whatever the first column is called, D numbers in it show what it holds.
    is_empty = len(table) == 2
    if has_numbers or (is_empty and heads[0] == "#" and "id" not in columns):
        columns[0] = "id"
    return columns


def _add_rows(
    log: Outline, parts: Layout, entries: list[tuple[int, LogEntry]], now: datetime
) -> None:
    numbered = parts.rows
    rows = []
    for number, entry in entries:
        cells = {
            "id": label(number),
            "date": f"{now:%Y-%m-%d}",
            "title": _title(entry, parts.language),
            "order": entry.order_id,
        }
        rows.append(parts.row(cells))
    ascending = "決策索引" in log.lines[parts.index.start]  # Its rows ascend.
    if len(numbered) > 1:
        ascending = numbered[0][1] < numbered[-1][1]
    if ascending:
        rows.reverse()
    above = numbered[-1][0] if ascending and numbered else parts.table[1]
    log.insert(above + 1, rows)


def _gap(log: Outline, older: list[int]) -> list[str]:
    """A rule parts the entries if one stands above the second, or only, entry."""
    if older:
        heading = older[:2][-1]
        text_above = next(line for line in reversed(log.lines[:heading]) if line)
        if RULE.match(text_above):
            return ["", "---", ""]
    return [""]


def _add_entries(log: Outline, parts: Layout, entries: list[list[str]]) -> None:
    section, older = parts.entries, parts.entry_headings
    gap = _gap(log, older)
    lines: list[str] = []
    for entry in entries:
        if lines:
            lines += gap
        lines += entry
    if older:
        log.insert(older[0], lines + gap)
    elif placeholders := [n for n in section if _NONE_YET.match(log.visible[n])]:
        log.remove(placeholders[0])
        log.insert(placeholders[0], lines)
    else:
        log.insert_block(log.end_of(section), lines)


def _title(entry: LogEntry, language: str) -> str:
    outcome = _outcome(entry, language)
    return inline(f"{entry.name} {summary(entry.asked.text)} → {outcome}")


def _outcome(entry: LogEntry, language: str) -> str:
    if entry.answer:
        return _revision(entry, language) + entry.choice
    return phrase(entry.event, language)


def _revision(entry: LogEntry, language: str) -> str:
    if entry.answer is None or entry.event != Occasion.REVISION:
        return ""
    return phrase(Occasion.REVISION, language).format(entry.answer.revision)


def _lines(number: int, entry: LogEntry, language: str, now: datetime) -> list[str]:
    def field(name: str, value: str = "") -> str:
        heading = f"**{phrase(name, language)}**{word(':', language)}"
        return f"- {heading}{inline(value)}".rstrip()

    asked = entry.asked
    options = [f"[{each.letter}] {each.label}" for each in asked.options]
    if len(options) < 2:  # Control Tower requires two.
        options += [
            phrase(name, language)
            for name in ("own-words", "no-answer")[: 2 - len(options)]
        ]
    return [
        f"### {label(number)} {now:%Y-%m-%d} — {_title(entry, language)}",
        "",
        field("context", f"{entry.name}{word(':', language)}{asked.text}"),
        field("options"),
        *(f"  - {inline(each)}" for each in options),
        field("decision", _decision(entry, language, now)),
        field("impact", asked.impact or phrase("unstated", language)),
        field("order", entry.order_id),
    ]


def _decision(entry: LogEntry, language: str, now: datetime) -> str:
    said, why = _what_and_why(entry, language)
    if why:
        said = phrase("because", language).format(said, why)
    aside = [format_time(now, language)]
    if answer := entry.answer:
        if answer.relayed:
            aside.append(word("relayed", language))
        aside.append(word(answer.by or By.USER, language))
    inside = word(";", language).join(aside)
    return said + word("(", language) + inside + word(")", language)


def _what_and_why(entry: LogEntry, language: str) -> tuple[str, str | None]:
    answer = entry.answer
    if answer and not answer.choices:
        return _revision(entry, language) + answer.text, None
    if answer:
        letters = ", ".join(answer.choices) if language == ZH else entry.choice
        chose = phrase("chose", language).format(letters)
        return _revision(entry, language) + chose, views.reason(answer, entry.asked)
    if entry.event == Occasion.ESCALATION:
        why = word("dash", language).join(filter(None, [entry.kind, entry.why]))
    else:
        why = word(entry.why, language).format(f"Q-{entry.asked.number}")
    return phrase(entry.event, language), why


ARCHIVE_FOLDER = "_archive/decisions"
# Control Tower's budget for a log is 400 KB.
FULL_BYTES = 256 << 10
_KEPT_BYTES = 32 << 10
_FILE_BYTES = 256 << 10
_LEAST_BYTES = 32 << 10  # If less could move, it is not the entries that fill the log.
_HEADING = r"封存|archived?\b"


class Archive(Struct, frozen=True):
    path: str  # Relative to the folder of orders.
    data: bytes


class _OldEntry(Struct, frozen=True):
    number: int
    lines: range
    size: int


def roll_over(log: Outline, taken: set[str]) -> list[Archive]:
    """Takes the old entries out of `log`. `taken` has the names in the archive."""
    parts = layout(log)
    old = _old_entries(log, parts)
    if sum(entry.size for entry in old) < _LEAST_BYTES:
        return []
    archives = [_move(log, parts, group, taken) for group in _groups(old)]
    _list(log, parts, archives)
    return archives


def _old_entries(log: Outline, layout: Layout) -> list[_OldEntry]:
    """Oldest first, all but the newest few."""
    starts = layout.entry_headings
    ends = [*starts[1:], log.end_of(layout.entries)]
    entries = []
    for start, end in zip(starts, ends, strict=False):
        lines = range(start, end)
        number = number_of(log.lines[start]) or 0
        entries.append(_OldEntry(number, lines, len(log.text_of(lines).encode())))
    entries.sort(key=lambda entry: entry.number)
    kept = 0
    while entries and kept < _KEPT_BYTES:
        kept += entries.pop().size
    return entries


def _groups(entries: list[_OldEntry]) -> list[list[_OldEntry]]:
    groups: list[list[_OldEntry]] = [[]]
    size = 0
    for entry in entries:
        if size + entry.size > _FILE_BYTES and groups[-1]:
            groups.append([])
            size = 0
        groups[-1].append(entry)
        size += entry.size
    return groups


def _move(
    log: Outline, layout: Layout, entries: list[_OldEntry], taken: set[str]
) -> Archive:
    span = f"{label(entries[0].number)}-{label(entries[-1].number)}"
    path = f"{ARCHIVE_FOLDER}/{_free_name(span, taken)}"
    numbers = {entry.number for entry in entries}
    rows = [line for line, number in layout.rows if number in numbers]
    in_order = sorted(entries, key=lambda entry: entry.lines.start)
    moved = [line for entry in in_order for line in entry.lines]
    parts = [
        f"# Decision Log {span}{log.eol}",
        log.text_of([layout.index.start]),
        log.text_of([*layout.table[:2], *rows]),
        log.text_of([layout.entries.start]),
        log.text_of(moved),
    ]
    for line in [*rows, *moved]:
        log.remove(line)
    if rows:
        title = phrase("archived", layout.language).format(path)
        log.insert(rows[0], [layout.row({"id": span, "title": title})])
    return Archive(path, log.eol.join(parts).encode())


def _free_name(span: str, taken: set[str]) -> str:
    name = f"_decision-log-{span}.md"
    copy = 1
    while name in taken:
        copy += 1
        name = f"_decision-log-{span}-{copy}.md"
    return name


def _list(log: Outline, layout: Layout, archives: list[Archive]) -> None:
    items = [f"- [{each.path.rpartition('/')[2]}]({each.path})" for each in archives]
    headings = log.headings(2, _HEADING)
    if not headings:
        heading = phrase("archive", layout.language)
        log.insert_block(len(log.lines), [heading, "", *items])
        return
    end = log.end_of(log.section(headings[0]))
    if log.lines[end - 1].startswith("- "):
        log.insert(end, items)
    else:
        log.insert_block(end, items)
