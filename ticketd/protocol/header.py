"""The frontmatter: read as strings, and changed a line at a time, because dumping YAML rewrites all of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ticketd.errors import Unreadable
from ticketd.protocol import limits

_READ_KEYS = (
    "id",
    "status",
    "tower_question",
    "renew_count",
    "worker_question_timeout",
)
_NULLS = ("", "~", "null")


@dataclass(frozen=True)
class Entry:
    """A top-level key. It takes lines `start` up to `end`; `columns` is set if its value is on the key's line."""

    key: str
    start: int
    end: int
    indent: int
    columns: tuple[int, int] | None
    stop: tuple[int, int] | None = (
        None  # In a `{…}` mapping: the line and column where the value ends.
    )


@dataclass(frozen=True)
class Header:
    values: dict[str, Any]
    entries: tuple[Entry, ...] = ()
    end: int = 0  # The first line of the body: 0 if there is no frontmatter.

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        return (
            value.strip()
            if isinstance(value, str) and value.strip().lower() not in _NULLS
            else None
        )

    def entry(self, key: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.key == key), None)

    @property
    def duplicates(self) -> list[Entry]:
        first = {entry.key: entry for entry in reversed(self.entries)}
        return [entry for entry in self.entries if first[entry.key] is not entry]


def parse(lines: Sequence[str]) -> Header:
    start = next((number for number, line in enumerate(lines) if line.strip()), None)
    if start is None or lines[start].rstrip() != "---":
        return Header({})
    end = next(
        (
            n
            for n in range(start + 1, len(lines))
            if lines[n].rstrip() in ("---", "...")
        ),
        None,
    )
    if end is None:
        raise Unreadable(
            "frontmatter",
            start + 1,
            "The frontmatter is never closed.",
            "End it with a --- line.",
        )
    values, entries = load_yaml(
        "".join(line + "\n" for line in lines[start + 1 : end]), start + 1
    )
    header = Header(values, entries, end + 1)
    for entry in header.duplicates:
        if entry.key in _READ_KEYS:
            raise Unreadable(
                "frontmatter",
                entry.start + 1,
                f"The key {entry.key} is given twice.",
                "Keep one.",
            )
    return header


def load_yaml(text: str, offset: int = 0) -> tuple[dict[str, Any], tuple[Entry, ...]]:
    """A YAML mapping with lower-case keys. Scalars stay strings, so 0113 is not 75 and `on` is not True."""
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    # YAML breaks lines at these too; CommonMark, by which lines are counted here, does not.
    text = re.sub("[\x85\u2028\u2029]", " ", text)
    try:
        entries = _entries(text, loader, offset)
        values = YAMLHandler().load(text, Loader=loader) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(
            error, "reason", "it cannot be parsed"
        )
        line = (
            offset
            + 1
            + (
                mark.line
                if mark
                else text.encode().count(b"\n", 0, getattr(error, "position", 0))
            )
        )
        hint = "Mend the YAML; a value that holds ': ' needs quotes."
        raise Unreadable(
            "frontmatter", line, f"The YAML is broken: {problem}.", hint
        ) from None
    if not isinstance(values, dict):
        hint = "Write each as `key: value`, with an ASCII colon and a space."
        raise Unreadable(
            "frontmatter", offset + 1, "The YAML is not a mapping of keys.", hint
        )
    return {str(key).lower(): value for key, value in values.items()}, entries


def _entries(text: str, loader: Any, offset: int) -> tuple[Entry, ...]:
    import yaml

    entries = []
    depth = last_line = 0
    key: Any = None
    flow = False
    for event in yaml.parse(text, loader):
        start: Any = event.start_mark
        end: Any = event.end_mark
        scalar = isinstance(event, yaml.ScalarEvent)
        if isinstance(event, yaml.AliasEvent):
            # A few hundred bytes of aliases can stand for gigabytes.
            raise Unreadable(
                "frontmatter",
                offset + start.line + 1,
                "YAML aliases are not read.",
                "Repeat the value.",
            )
        if isinstance(event, yaml.CollectionStartEvent):
            flow = flow if depth else bool(event.flow_style)
            depth += 1
            if depth > limits.NESTING:
                message = f"YAML is nested more than {limits.NESTING} deep, the limit."
                raise Unreadable("limit", offset + start.line + 1, message)
            continue
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if end.index > start.index:
            last_line = end.line + (end.column > 0)
        if depth == 1 and key is None and scalar:
            key = event
        elif depth == 1 and key is not None:
            columns = (
                (start.column, end.column)
                if scalar and key.start_mark.line == end.line
                else None
            )
            first, stop = (
                offset + key.start_mark.line,
                ((offset + end.line, end.column) if flow else None),
            )
            entries.append(
                Entry(
                    key.value.lower(),
                    first,
                    offset + last_line,
                    key.start_mark.column,
                    columns,
                    stop,
                )
            )
            key = None
    return tuple(entries)


def with_field(lines: list[str], key: str, value: str | None, eol: str) -> list[str]:
    """`lines`, which have their ends and a frontmatter, with one key set or removed."""
    header = parse([line.rstrip("\r\n") for line in lines])
    entry = header.entry(key)
    if entry and entry.columns and value is not None:
        start, end = entry.columns
        return _replace(
            lines,
            (entry.start, start),
            (entry.start, end),
            value if end > start else f" {value}",
        )
    if header.entries and header.entries[0].stop:
        return _with_flow_field(
            lines, header.entries, entry, f"{key}: {value}" if value is not None else ""
        )
    brace = (
        None
        if header.entries
        else next((n for n in range(header.end) if lines[n].lstrip()[:1] == "{"), None)
    )
    if brace is not None and value is not None:
        inside = (brace, lines[brace].index("{") + 1)
        return _replace(lines, inside, inside, f"{key}: {value}")
    indent = " " * (header.entries[0].indent if header.entries else 0)
    start, end = (entry.start, entry.end) if entry else (header.end - 1, header.end - 1)
    while (
        end > start and not lines[end - 1].strip()
    ):  # A block scalar takes the blank lines after it.
        end -= 1
    return (
        lines[:start]
        + ([] if value is None else [f"{indent}{key}: {value}{eol}"])
        + lines[end:]
    )


def _with_flow_field(
    lines: list[str], entries: Sequence[Entry], entry: Entry | None, pair: str
) -> list[str]:
    stops = [each.stop for each in entries if each.stop]
    if entry is None:
        return _replace(lines, stops[-1], stops[-1], pair and f", {pair}")
    position = entries.index(entry)
    start, stop = (entry.start, entry.indent), stops[position]
    if not pair and position:  # One comma goes with it.
        start = stops[position - 1]
    elif not pair and len(entries) > 1:
        stop = (entries[1].start, entries[1].indent)
    return _replace(lines, start, stop, pair)


def _replace(
    lines: list[str], start: tuple[int, int], stop: tuple[int, int], text: str
) -> list[str]:
    return [
        *lines[: start[0]],
        lines[start[0]][: start[1]] + text + lines[stop[0]][stop[1] :],
        *lines[stop[0] + 1 :],
    ]


def quoted(text: str) -> str:
    """A YAML scalar on one line that reads back as `text`."""
    plain = (
        char if char.isprintable() and char not in '"\\' else f"\\U{ord(char):08x}"
        for char in text
    )
    return (
        '"'
        + "".join(plain).replace("\\U00000022", '\\"').replace("\\U0000005c", "\\\\")
        + '"'
    )
