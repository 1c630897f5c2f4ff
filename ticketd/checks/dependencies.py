"""Gives lint the orders that one order depends on, reading no others."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from ticketd.errors import Unreadable
from ticketd.protocol import names
from ticketd.protocol.model import Order
from ticketd.protocol.reading import read
from ticketd.protocol.runs.dependencies import Graph, Node
from ticketd.store import files
from ticketd.store.checkout import ARCHIVE, file_names


class Folder:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._nodes: dict[Path, Node] = {}

    def graph_of(self, order: Order) -> Graph:
        """The order, and all that it depends on, directly or not."""
        found = {order.id: Node.of(order)}
        wanted = list(order.depends_on)
        while wanted:
            for path in self._paths.get(_number_of(wanted.pop()), ()):
                node = self._node(path)
                if node.id not in found:
                    found[node.id] = node
                    wanted += node.depends_on
        return Graph(list(found.values()))

    @cached_property
    def _paths(self) -> dict[str, list[Path]]:
        paths = defaultdict(list)
        for directory in (self._directory, self._directory / ARCHIVE):
            for name in file_names(directory):
                if order_id := names.id_of_file(name):
                    paths[_number_of(order_id)].append(directory / name)
        return paths

    def _node(self, path: Path) -> Node:
        if path not in self._nodes:
            try:
                node = Node.of(read.read(files.read(path) or b"", path.name))
            except Unreadable:
                node = Node(names.id_of_file(path.name) or path.name, None)
            self._nodes[path] = node
        return self._nodes[path]


def _number_of(order_id: str) -> str:
    return names.unprefixed(names.without_suffix(order_id))
