"""An entry of ticketd's in a host's settings: how it is found, added and removed."""

import re
from collections.abc import MutableMapping
from typing import Any

from msgspec import Struct, field

Tree = MutableMapping[str, Any]


class Misshapen(Exception):
    """The settings parse, but lack a table or a list where the host expects one."""


def find(tree: Tree, path: tuple[str, ...], kind: type = object) -> Any:
    """What stands at this path, or None."""
    found: Any = tree
    for depth, key in enumerate(path, 1):
        if key not in found:
            return None
        found = found[key]
        expected = dict if depth < len(path) else kind
        if not isinstance(found, expected):
            place = ".".join(path[:depth])
            raise Misshapen(f"{place} is not what the host expects there")
    return found


def _reach(tree: Tree, path: tuple[str, ...]) -> Tree:
    for key in path:
        if key not in tree:
            tree[key] = {}
        tree = tree[key]
    return tree


def prune(tree: Tree, path: tuple[str, ...], original: Tree) -> None:
    """Drops the empty tables and lists along this path that `original` lacks."""
    for depth in range(len(path), 0, -1):
        place = path[:depth]
        if find(tree, place) in ({}, []) and find(original, place) is None:
            del _reach(tree, place[:-1])[place[-1]]


class McpServer(Struct, frozen=True):
    """An MCP server. One that has this name already is left as the user wrote it."""

    path: tuple[str, ...]
    value: dict[str, Any]

    @property
    def label(self) -> str:
        return "MCP server"

    def present(self, tree: Tree) -> bool:
        return find(tree, self.path, dict) is not None

    def add(self, tree: Tree) -> None:
        _reach(tree, self.path[:-1])[self.path[-1]] = self.value

    def remove(self, tree: Tree) -> None:
        del _reach(tree, self.path[:-1])[self.path[-1]]


class Permission(Struct, frozen=True):
    """A member of a list."""

    path: tuple[str, ...]
    value: str

    @property
    def label(self) -> str:
        return "permissions"

    def present(self, tree: Tree) -> bool:
        return self.value in (find(tree, self.path, list) or [])

    def add(self, tree: Tree) -> None:
        _reach(tree, self.path[:-1]).setdefault(self.path[-1], []).append(self.value)

    def remove(self, tree: Tree) -> None:
        find(tree, self.path).remove(self.value)


class Hook(Struct, frozen=True):
    """A handler of an event, known by its command in any group and with any path."""

    event: str
    command: str
    timeout: int
    matcher: str | None = None
    options: dict[str, Any] = field(default_factory=dict)  # More keys of the handler.

    @property
    def path(self) -> tuple[str, ...]:
        return ("hooks", self.event)

    @property
    def label(self) -> str:
        return "hooks"

    def handlers(self, tree: Tree) -> list[tuple[Tree, Tree]]:
        """Pairs of a group and a handler of ticketd's in it."""
        name = self.command.rpartition(" hook ")[2].split()[0]
        ours = re.compile(
            rf"(?:\S*/|'[^']*/)?ticketd(?:\.exe)?'? hook {name}(?: --for \S+)?"
        )
        groups = [
            each for each in find(tree, self.path, list) or [] if isinstance(each, dict)
        ]
        return [
            (group, handler)
            for group in groups
            for handler in find(group, ("hooks",), list) or []
            if isinstance(handler, dict) and ours.fullmatch(str(handler.get("command")))
        ]

    def present(self, tree: Tree) -> bool:
        return bool(self.handlers(tree))

    def add(self, tree: Tree) -> None:
        group: dict[str, Any] = {"matcher": self.matcher} if self.matcher else {}
        handler = {"type": "command", "command": self.command, "timeout": self.timeout}
        group["hooks"] = [handler | self.options]
        _reach(tree, ("hooks",)).setdefault(self.event, []).append(group)

    def remove(self, tree: Tree) -> None:
        for group, handler in self.handlers(tree):
            group["hooks"].remove(handler)
            if not group["hooks"]:
                find(tree, self.path).remove(group)


Setting = McpServer | Permission | Hook
