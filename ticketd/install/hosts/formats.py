"""Reads a host's settings, and edits no more of the text than it must.

They are TOML, or JSON with comments. The user's lines stay as they are.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit
from msgspec import Struct

from ticketd.install.hosts.additions import Tree
from ticketd.protocol.text import BOM

_STRING_OR_COMMENT = re.compile(
    r'"(?:[^"\\]|\\.)*+"?|//[^\r\n]*|/\*.*?(?:\*/|\Z)', re.S
)
_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_REST_OF_LINE = re.compile(r"[ \t]*\r?\n")
_DECODER = json.JSONDecoder()


def _load_json(text: str) -> Any:
    bare = _without_comments(text)
    if not bare.strip():
        return {}
    return json.loads(bare, object_pairs_hook=_unique, parse_constant=_not_json)


def _without_comments(text: str) -> str:
    def blank(found: re.Match[str]) -> str:
        token = found[0]
        left_open = token.startswith("/*") and not token[2:].endswith("*/")
        if token.startswith('"') or left_open:
            return token
        return re.sub(r"[^\r\n]", " ", token)

    return _STRING_OR_COMMENT.sub(blank, text)


def _rewrite_json(text: str, wanted: dict[str, Any]) -> str:
    """The text, with members added and removed until it says `wanted`."""
    if not _without_comments(text).strip():
        newline = _newline(text)
        if text and not text.endswith("\n"):
            text += newline
        text += "{}" + newline
    while _load_json(text) != wanted:
        bare = _without_comments(text)
        text = _Container(text, bare, bare.index("{")).edited_towards(wanted)
    return text


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    return found


def _not_json(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


class _Member(Struct, frozen=True):
    key: str | None  # None in an array.
    value: Any
    start: int
    value_start: int
    end: int


class _Container:
    """One object or array of the text. An edit returns the whole new text."""

    def __init__(self, text: str, bare: str, start: int) -> None:
        self.text, self.bare, self.start = text, bare, start
        self.members: list[_Member] = []
        position = self._skip(start + 1)
        while bare[position] not in "]}":
            self.members.append(self._member_at(position))
            position = self._skip(self.members[-1].end)
        self.close = position

    def _skip(self, position: int) -> int:
        return position + len(_matched(_SEPARATORS, self.bare, position))

    def _member_at(self, start: int) -> _Member:
        key, value_start = None, start
        if self.bare[self.start] == "{":
            key, key_end = _DECODER.raw_decode(self.bare, start)
            value_start = self._skip(key_end)
        value, end = _DECODER.raw_decode(self.bare, value_start)
        return _Member(key, value, start, value_start, end)

    def edited_towards(self, wanted: Any) -> str:
        """Mends the first difference."""
        if isinstance(wanted, dict):
            return self._towards_object(wanted)
        return self._towards_array(wanted)

    def _towards_object(self, wanted: dict[str, Any]) -> str:
        for index, member in enumerate(self.members):
            if member.key is None or member.key not in wanted:
                return self._without(index)
            if member.value != wanted[member.key]:
                return self._changed(member, wanted[member.key])
        present = {member.key for member in self.members}
        key = next(key for key in wanted if key not in present)
        return self._with(f"{json.dumps(key)}: ", wanted[key])

    def _towards_array(self, wanted: list[Any]) -> str:
        values = [member.value for member in self.members]
        for index, member in enumerate(self.members):
            if index == len(wanted):
                return self._without(index)
            if member.value == wanted[index]:
                continue
            if wanted[index] in values[index:]:
                return self._without(index)
            return self._changed(member, wanted[index])
        return self._with("", wanted[len(values)])

    def _changed(self, member: _Member, wanted: Any) -> str:
        if isinstance(wanted, dict | list) and type(member.value) is type(wanted):
            inner = _Container(self.text, self.bare, member.value_start)
            return inner.edited_towards(wanted)
        written = json.dumps(wanted, ensure_ascii=False)
        return self.text[: member.value_start] + written + self.text[member.end :]

    def _with(self, label: str, value: Any) -> str:
        text = self.text
        content_end = len(text[: self.close].rstrip())
        line_break = re.search(r"\r?\n", text[content_end : self.close])
        if line_break:
            position = content_end + line_break.start()
            added = self._lines(label, value)
        elif not self.members and self._may_unfold():
            position = self.close
            added = self._lines(label, value)
            added += _newline(text) + self._indent_at(self.start)
        elif self.members:
            position = self.members[-1].end
            added = " " + label + json.dumps(value, ensure_ascii=False)
        else:
            position = self.close
            added = label + json.dumps(value, ensure_ascii=False)
        text = text[:position] + added + text[position:]
        if not self.members:
            return text
        last = self.members[-1].end
        return text[:last] + "," + text[last:]

    def _may_unfold(self) -> bool:
        """A file that is written on one line stays so, unless it is empty."""
        whole = self.bare.strip()
        return "\n" in whole or self.start == self.bare.index("{")

    def _lines(self, label: str, value: Any) -> str:
        """A member on lines of its own, each after a line break."""
        first_key = re.search(r'\n([ \t]+)"', self.bare)
        unit = first_key[1] if first_key else "  "
        indent = self._indent_at(self.start) + unit
        if self.members and "\n" in self.text[self.start : self.members[-1].start]:
            indent = self._indent_at(self.members[-1].start)
        written = label + json.dumps(value, indent=unit, ensure_ascii=False)
        lead = _newline(self.text) + indent
        return "".join(lead + line for line in written.split("\n"))

    def _indent_at(self, position: int) -> str:
        return _matched(_INDENT, self.text, self.text.rfind("\n", 0, position) + 1)

    def _without(self, index: int) -> str:
        member = self.members[index]
        before, after = self.text[: member.start], self.text[member.end :]
        is_last = member is self.members[-1]
        if not is_last:
            comma = self.bare.index(",", member.end) - member.end
            after = after[:comma] + after[comma + 1 :]
        elif index:
            comma = self.bare.index(",", self.members[index - 1].end)
            before = before[:comma] + before[comma + 1 :]
        elif not (
            before[self.start + 1 :] + self.text[member.end : self.close]
        ).strip():
            return before[: self.start + 1] + self.text[self.close :]
        line_above = before.rstrip(" \t")
        if line_above.endswith("\n") and _REST_OF_LINE.match(after):
            return line_above[:-1].removesuffix("\r") + after.lstrip(" \t")
        if is_last:
            return before.removesuffix(" ") + after
        return before + after.removeprefix(" ")


def _matched(pattern: re.Pattern[str], text: str, position: int) -> str:
    found = pattern.match(text, position)
    return found[0] if found else ""


def load(name: str, data: bytes | None) -> Tree:
    """Raises ValueError for what could not be written back without loss."""
    if name.endswith(".toml"):
        return tomllib.loads(_text(data))
    tree = _load_json(_text(data))
    if not isinstance(tree, dict):
        raise ValueError("it is not a JSON object")
    return tree


def rewrite(name: str, old: bytes | None, tree: Tree) -> bytes:
    """The file `old`, edited to say `tree`."""
    edit = _rewrite_toml if name.endswith(".toml") else _rewrite_json
    text = edit(_text(old), dict(tree))
    if old and old.startswith(BOM.encode()):
        text = BOM + text
    return text.encode(errors="backslashreplace")


def has_content(data: bytes) -> bool:
    """A comment counts."""
    return _text(data).strip() not in ("", "{}")


def has_json_comments(name: str, data: bytes | None) -> bool:
    text = _text(data)
    return name.endswith(".json") and _without_comments(text) != text


def _text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8-sig")


def _rewrite_toml(old: str, tree: Tree) -> str:
    for candidate in _toml_candidates(old, tree):
        with suppress(ValueError):
            if tomllib.loads(candidate) == tree:
                return candidate
    raise ValueError("ticketd's entries cannot be edited in it as it is written")


def _toml_candidates(old: str, tree: Tree) -> Iterator[str]:
    """Edits that may give `tree`, the least intrusive first."""
    before = tomllib.loads(old)
    newline = "\r\n" if "\r\n" in old else "\n"
    added = _tables(_beyond(tree, before), newline)
    if not old:
        yield added + newline
    elif old.endswith("\n"):
        yield old + newline + added + newline
    else:
        yield old + newline + newline + added

    removed = _tables(_beyond(before, tree), newline)
    yield old.replace(newline + removed + newline, "", 1)
    yield old.replace(newline + newline + removed, "", 1)
    yield old.replace(removed + newline, "", 1)

    # An inline table cannot be extended from outside, or the user has edited ours.
    document = tomlkit.parse(old)
    _update(document, before, tree)
    yield tomlkit.dumps(document)


def _tables(tree: Tree, newline: str) -> str:
    return tomlkit.dumps(tree).strip().replace("\n", newline)


def _beyond(tree: Tree, other: Tree) -> Tree:
    """What `tree` has and `other` lacks."""
    found: Tree = {}
    for key, value in tree.items():
        if key not in other:
            found[key] = value
        elif isinstance(value, dict) and value != other[key]:
            found[key] = _beyond(value, other[key])
    return found


def _update(document: Tree, before: Tree, tree: Tree) -> None:
    for key in before.keys() - tree.keys():
        del document[key]
    for key, value in tree.items():
        if value == before.get(key):
            continue
        if key in before and isinstance(value, dict):
            _update(document[key], before[key], value)
        else:
            document[key] = value
