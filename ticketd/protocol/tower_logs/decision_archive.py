"""Rolls the decision log's old entries over into files of `_archive/decisions/`.

The files are named and listed as Control Tower does it, and each is a decision log of
its own. In the live log, one index row stands for the whole range of a file.
"""

from msgspec import Struct

from ticketd.protocol.tower_logs import decision_log
from ticketd.protocol.tower_logs.decision_log import Layout
from ticketd.protocol.tower_logs.entries import label
from ticketd.protocol.tower_logs.outline import Outline

FOLDER = "_archive/decisions"
# Control Tower's budget for a log is 400 KB.
FULL_BYTES = 256 << 10
_KEPT_BYTES = 32 << 10
_FILE_BYTES = 256 << 10
_LEAST_BYTES = 32 << 10  # If less could move, it is not the entries that fill the log.
_HEADING = r"封存|archived?\b"


class Archive(Struct, frozen=True):
    path: str  # Relative to the folder of orders.
    data: bytes


class _Entry(Struct, frozen=True):
    number: int
    lines: range
    size: int


def roll_over(log: Outline, taken: set[str]) -> list[Archive]:
    """Takes the old entries out of `log`. `taken` has the names in the archive."""
    layout = decision_log.layout(log)
    old = _old_entries(log, layout)
    if sum(entry.size for entry in old) < _LEAST_BYTES:
        return []
    archives = [_move(log, layout, group, taken) for group in _groups(old)]
    _list(log, layout, archives)
    return archives


def _old_entries(log: Outline, layout: Layout) -> list[_Entry]:
    """Oldest first, all but the newest few."""
    starts = layout.entry_headings
    ends = [*starts[1:], log.end_of(layout.entries)]
    entries = []
    for start, end in zip(starts, ends, strict=False):
        lines = range(start, end)
        number = decision_log.number_of(log.lines[start]) or 0
        entries.append(_Entry(number, lines, len(log.text_of(lines).encode())))
    entries.sort(key=lambda entry: entry.number)
    kept = 0
    while entries and kept < _KEPT_BYTES:
        kept += entries.pop().size
    return entries


def _groups(entries: list[_Entry]) -> list[list[_Entry]]:
    groups: list[list[_Entry]] = [[]]
    size = 0
    for entry in entries:
        if size + entry.size > _FILE_BYTES and groups[-1]:
            groups.append([])
            size = 0
        groups[-1].append(entry)
        size += entry.size
    return groups


def _move(
    log: Outline, layout: Layout, entries: list[_Entry], taken: set[str]
) -> Archive:
    span = f"{label(entries[0].number)}-{label(entries[-1].number)}"
    path = f"{FOLDER}/{_free_name(span, taken)}"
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
        title = decision_log.phrase("archived", layout.language).format(path)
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
        heading = decision_log.phrase("archive", layout.language)
        log.insert_block(len(log.lines), [heading, "", *items])
        return
    end = log.end_of(log.section(headings[0]))
    if log.lines[end - 1].startswith("- "):
        log.insert(end, items)
    else:
        log.insert_block(end, items)
