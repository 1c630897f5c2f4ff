"""The frontmatter: read as strings, and changed one value at a time.

python-frontmatter only loads the YAML here. Its `loads` gives no line numbers and takes
unclosed frontmatter for body text, and its `dumps` rewrites every key and drops
comments. With PyYAML it takes 30 ms to import, so plain `key: value` lines do without.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from ticketd.errors import Unreadable
from ticketd.protocol import limits
from ticketd.protocol.text import BOM, decode

_READ_KEYS = (
    "id",
    "status",
    "tower_question",
    "renew_count",
    "worker_question_timeout",
)
_PLAIN_ENTRY = re.compile(
    r'([a-z_]{1,80}): (?:"([^"\\]*)"|(\w(?:[\w ./+-]*\w)?))',
)
_NULLS = ("", "~", "null")


class HeaderKey(Struct, frozen=True):
    """A top-level key, which takes lines `start` up to `end`.

    `columns` are its value's, if that is on the key's line. In a `{…}` mapping, `stop`
    is the line and column where the value ends.
    """

    key: str
    start: int
    end: int
    indent: int
    columns: tuple[int, int] | None
    stop: tuple[int, int] | None = None


class Header(Struct, frozen=True):
    values: dict[str, Any]
    entries: tuple[HeaderKey, ...] = ()
    end: int = 0  # The first line of the body: 0 if there is no frontmatter.

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if not isinstance(value, str) or value.strip().lower() in _NULLS:
            return None
        return value.strip()

    def entry(self, key: str) -> HeaderKey | None:
        return next((entry for entry in self.entries if entry.key == key), None)

    @property
    def duplicates(self) -> list[HeaderKey]:
        first = {entry.key: entry for entry in reversed(self.entries)}
        return [entry for entry in self.entries if first[entry.key] is not entry]


def parse(lines: Sequence[str]) -> Header:
    start = next((number for number, line in enumerate(lines) if line.strip()), None)
    if start is None or lines[start].rstrip() != "---":
        return Header({})
    later = range(start + 1, len(lines))
    end = next((n for n in later if lines[n].rstrip() in ("---", "...")), None)
    if end is None:
        message = "The frontmatter is never closed."
        raise Unreadable("frontmatter", start + 1, message, "End it with a --- line.")
    source = "".join(line + "\n" for line in lines[start + 1 : end])
    values, entries = load_yaml(source, start + 1)
    header = Header(values, entries, end + 1)
    for entry in header.duplicates:
        if entry.key in _READ_KEYS:
            message = f"The key {entry.key} is given twice."
            raise Unreadable("frontmatter", entry.start + 1, message, "Keep one.")
    return header


def load_file(data: bytes | None) -> Header:
    """A file that is all YAML. None stands for one that is missing."""
    return Header(*load_yaml(decode(data or b"").removeprefix(BOM)))


def load_yaml(
    text: str, offset: int = 0
) -> tuple[dict[str, Any], tuple[HeaderKey, ...]]:
    """A YAML mapping with lower-case keys.

    Scalars stay strings, so 0113 is not 75 and `on` is not True.
    """
    return _load_plain(text, offset) or load_fully(text, offset)


def _load_plain(
    text: str, offset: int
) -> tuple[dict[str, Any], tuple[HeaderKey, ...]] | None:
    """None unless each line is a key with a few words or a simply quoted text."""
    values = {}
    entries = []
    for number, line in enumerate(text.removesuffix("\n").split("\n"), offset):
        found = _PLAIN_ENTRY.fullmatch(line)
        if not found or not line.isprintable():
            return None
        key, quoted_text, words = found.groups()
        values[key] = words or quoted_text
        entries.append(HeaderKey(key, number, number + 1, 0, (len(key) + 2, len(line))))
    return values, tuple(entries)


def load_fully(
    text: str, offset: int = 0
) -> tuple[dict[str, Any], tuple[HeaderKey, ...]]:
    """As `load_yaml`, for any YAML."""
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    # YAML breaks lines at these too, but lines are counted here as CommonMark does.
    text = re.sub("[\x85\u2028\u2029]", " ", text)
    try:
        entries = _entries(text, loader, offset)
        values = YAMLHandler().load(text, Loader=loader) or {}
    except yaml.YAMLError as error:
        raise _broken(error, text, offset) from None
    if not isinstance(values, dict):
        message = "The YAML is not a mapping of keys."
        hint = "Write each as `key: value`, with an ASCII colon and a space."
        raise Unreadable("frontmatter", offset + 1, message, hint)
    return {str(key).lower(): value for key, value in values.items()}, entries


def _broken(error: Exception, text: str, offset: int) -> Unreadable:
    """The parser's errors have a mark and a problem; the decoder's, a byte position."""
    if mark := getattr(error, "problem_mark", None):
        line = mark.line
    else:
        line = text.encode().count(b"\n", 0, getattr(error, "position", 0))
    problem = getattr(error, "problem", None) or getattr(error, "reason", None)
    message = f"The YAML is broken: {problem or 'it cannot be parsed'}."
    hint = "Mend the YAML; a value that holds ': ' needs quotes."
    return Unreadable("frontmatter", offset + line + 1, message, hint)


def _events(text: str, loader: Any, offset: int) -> Iterator[tuple[Any, int]]:
    """Each of the parser's events, and the depth of nesting after it."""
    import yaml

    depth = 0
    event: Any
    for event in yaml.parse(text, loader):
        line = offset + event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            # A few hundred bytes of aliases can stand for gigabytes.
            message = "YAML aliases are not read."
            raise Unreadable("frontmatter", line, message, "Repeat the value.")
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > limits.NESTING:
            message = f"YAML is nested more than {limits.NESTING} deep, the limit."
            raise Unreadable("limit", line, message)
        yield event, depth


def _entries(text: str, loader: Any, offset: int) -> tuple[HeaderKey, ...]:
    import yaml

    entries = []
    flow = False
    key: Any = None  # The event of the key whose value is being read.
    next_line = 0  # The line after the last text so far.
    for event, depth in _events(text, loader, offset):
        if isinstance(event, yaml.CollectionStartEvent):
            if depth == 1:
                flow = bool(event.flow_style)
            continue
        start, end = event.start_mark, event.end_mark
        if end.index > start.index:
            next_line = end.line + 1 if end.column else end.line
        if depth != 1:
            continue
        scalar = isinstance(event, yaml.ScalarEvent)
        if key is None:
            key = event if scalar else None
            continue
        on_key_line = scalar and key.start_mark.line == end.line
        entry = HeaderKey(
            key=key.value.lower(),
            start=offset + key.start_mark.line,
            end=offset + next_line,
            indent=key.start_mark.column,
            columns=(start.column, end.column) if on_key_line else None,
            stop=(offset + end.line, end.column) if flow else None,
        )
        entries.append(entry)
        key = None
    return tuple(entries)


def with_field(lines: list[str], key: str, value: str | None, eol: str) -> list[str]:
    """`lines`, which have their ends and a frontmatter, with one key set or removed."""
    header = parse([line.rstrip("\r\n") for line in lines])
    entry = header.entry(key)
    pair = "" if value is None else f"{key}: {value}"
    if entry and entry.columns and value is not None:
        start, end = entry.columns
        if start == end:  # It was empty, so no space follows the colon.
            value = f" {value}"
        return _replace(lines, (entry.start, start), (entry.start, end), value)
    if header.entries and header.entries[0].stop:
        return _with_flow_field(lines, header.entries, entry, pair)
    if pair and not header.entries:
        for number, line in enumerate(lines[: header.end]):
            if line.lstrip().startswith("{"):
                inside = (number, line.index("{") + 1)
                return _replace(lines, inside, inside, pair)
    return _with_block_field(lines, header, entry, pair, eol)


def _with_block_field(
    lines: list[str], header: Header, entry: HeaderKey | None, pair: str, eol: str
) -> list[str]:
    start = end = header.end - 1
    if entry:
        start, end = entry.start, entry.end
    # The blank lines after a block scalar count as its own, but they stay.
    while end > start and not lines[end - 1].strip():
        end -= 1
    if not pair:
        return lines[:start] + lines[end:]
    indent = header.entries[0].indent if header.entries else 0
    return [*lines[:start], " " * indent + pair + eol, *lines[end:]]


def _with_flow_field(
    lines: list[str], entries: Sequence[HeaderKey], entry: HeaderKey | None, pair: str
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
    return '"' + "".join(map(_in_quotes, text)) + '"'


def _in_quotes(char: str) -> str:
    if char in '"\\':
        return f"\\{char}"
    if char.isprintable():
        return char
    return f"\\U{ord(char):08x}"
