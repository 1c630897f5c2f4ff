"""Reads a host's JSON or TOML settings, and writes them back in the style that they had."""

import json
import re
import tomllib
from contextlib import suppress

import tomlkit

from ticketd.hosts.entries import Tree
from ticketd.protocol.text import BOM


def load(name: str, data: bytes | None) -> Tree:
    """Raises ValueError for what could not be written back without loss."""
    text = _text(data)
    if name.endswith(".toml"):
        try:
            return tomlkit.parse(text)
        except tomlkit.exceptions.TOMLKitError as error:
            raise ValueError(str(error)) from None
    tree = json.loads(text, object_pairs_hook=_unique) if text.strip() else {}
    if not isinstance(tree, dict):
        raise ValueError("it is not a JSON object")
    return tree


def dump(name: str, tree: Tree, like: bytes | None) -> bytes:
    old = _text(like)
    if name.endswith(".toml"):
        text = tomlkit.dumps(tree)
    else:
        indent = re.search(r'\n([ \t]+)"', old)
        text = json.dumps(tree, indent=indent[1] if indent else 2, ensure_ascii=False)
        text += "\n" * (old.endswith("\n") or not old)
    text = text.replace("\n", "\r\n") if b"\r\n" in (like or b"") else text
    return (BOM * (like or b"").startswith(BOM.encode()) + text).encode(
        errors="backslashreplace"
    )


def extended(name: str, tree: Tree, added: Tree, old: bytes | None) -> bytes:
    """`dump`, checked. tomlkit misplaces a table that is added among dotted keys, so there it goes at the end."""
    new = dump(name, tree, old)
    if not isinstance(tree, tomlkit.TOMLDocument) or _says(new, tree):
        return new
    tail = ("\n" + tomlkit.dumps(added)).encode()
    new = (old or b"") + (
        tail.replace(b"\n", b"\r\n") if b"\r\n" in (old or b"") else tail
    )
    if not _says(new, tree):
        raise ValueError("ticketd's entries cannot be added to it as it is written")
    return new


def _says(data: bytes, document: tomlkit.TOMLDocument) -> bool:
    with suppress(ValueError):
        return tomllib.loads(_text(data)) == document.unwrap()
    return False


def _text(data: bytes | None) -> str:
    return (data or b"").decode("utf-8-sig").replace("\r\n", "\n")


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return found


def has_content(data: bytes) -> bool:
    """A comment counts."""
    return _text(data).strip() not in ("", "{}")
