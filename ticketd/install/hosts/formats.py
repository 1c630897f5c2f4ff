"""Reads a host's JSON or TOML settings, and edits no more of the text than it must."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress

import tomlkit

from ticketd.install.hosts import json_text
from ticketd.install.hosts.entries import Tree
from ticketd.protocol.text import BOM


def load(name: str, data: bytes | None) -> Tree:
    """Raises ValueError for what could not be written back without loss."""
    if name.endswith(".toml"):
        return tomllib.loads(_text(data))
    tree = json_text.loads(_text(data))
    if not isinstance(tree, dict):
        raise ValueError("it is not a JSON object")
    return tree


def rewrite(name: str, old: bytes | None, tree: Tree) -> bytes:
    """The file `old`, edited to say `tree`."""
    edit = _rewrite_toml if name.endswith(".toml") else json_text.rewrite
    text = edit(_text(old), dict(tree))
    if old and old.startswith(BOM.encode()):
        text = BOM + text
    return text.encode(errors="backslashreplace")


def has_content(data: bytes) -> bool:
    """A comment counts."""
    return _text(data).strip() not in ("", "{}")


def has_json_comments(name: str, data: bytes | None) -> bool:
    text = _text(data)
    return name.endswith(".json") and json_text.without_comments(text) != text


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
