"""Finds the orders that `lint` was pointed at, checks them, and applies `--fix`."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from ticketd.errors import BadInput, Unreadable, bad_input
from ticketd.lint import check
from ticketd.lint.check import fixed
from ticketd.lint.rule import Finding
from ticketd.lint.subject import LintSubject
from ticketd.protocol import config, names
from ticketd.protocol.config import Config
from ticketd.protocol.model import Order
from ticketd.protocol.reading import read
from ticketd.protocol.runs.dependencies import Graph, Node
from ticketd.store import files
from ticketd.store.checkout import (
    ARCHIVE,
    CONTROL_TOWER_FOLDER,
    config_of,
    file_names,
    folder_in,
)
from ticketd.store.git import config as git_config
from ticketd.store.git.repository import open_repository
from ticketd.store.history.first_spellings import FirstSpellings, looks_formatted
from ticketd.store.home.home import Home, open_home
from ticketd.store.orders import locate
from ticketd.store.writing import commit


class _Dependencies:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._nodes: dict[Path, Node] = {}
        self._clear: set[str] = set()

    def graph_of(self, order: Order) -> Graph:
        """The order and what it depends on, as far as that may lead to a cycle."""
        found = {order.id: Node.of(order)}
        wanted = list(order.depends_on)
        while wanted:
            for path in self._paths.get(_number_of(wanted.pop()), ()):
                node = self._node(path)
                if node.id not in found:
                    found[node.id] = node
                    wanted += () if node.id in self._clear else node.depends_on
        graph = Graph(list(found.values()))
        self._clear |= graph.clear_of_cycles
        return graph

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


_FOLDERS = (CONTROL_TOWER_FOLDER, "workorders")


class _Target(NamedTuple):
    directory: Path
    name: str
    shown: str


class Linted(Struct):
    findings: list[Finding] = field(default_factory=list)
    orders: int = 0
    fixed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def lint(
    directory: Path, given: Sequence[str], now: datetime, fix: bool = False
) -> Linted:
    """`given` holds files, folders and IDs; with none, all active orders are checked.

    Files and folders need no repository.
    """
    report = Linted()
    found = [target for each in given for target in _named(directory, each, report)]
    if not given:
        found = list(_active(open_home(directory)))
    unique = {(each.directory, each.name): each for each in found}
    folders: dict[Path, tuple[Config, dict[str, tuple[str, ...]]]] = {}
    neighbours = cache(_Dependencies)
    for target in unique.values():
        if target.directory not in folders:
            team = _config(target.directory, report)
            folders[target.directory] = team, _twins(target.directory, now)
        team, twins_by_name = folders[target.directory]
        twins = twins_by_name.get(target.name, ())
        data = _data(target.directory / target.name)
        graph_of = neighbours(target.directory).graph_of
        subject = LintSubject(target.shown, data, team, now, twins, graph_of)
        findings = check.order(subject)
        if findings and looks_formatted(subject):
            subject = _as_first_spelled(target, subject)
            findings = check.order(subject)
        if fix and findings:
            mended = _fix(target, subject)
            if mended:
                report.fixed.append(target.shown)
                findings = check.order(
                    LintSubject(target.shown, mended, team, now, twins, graph_of)
                )
        report.findings += findings
        report.orders += 1
    return report


def _as_first_spelled(target: _Target, subject: LintSubject) -> LintSubject:
    """What only respells a committed record is that record."""
    try:
        repository = open_repository(target.directory, {})
    except BadInput:
        return subject
    path = (target.directory.resolve() / target.name).relative_to(repository.root)
    spellings = FirstSpellings(repository, repository.commits(["HEAD"]))
    return spellings.of(subject, {path.as_posix()})


def _orders_in(directory: Path) -> list[str]:
    if not directory.is_dir():
        return []
    with os.scandir(directory) as entries:
        return sorted(
            entry.name
            for entry in entries
            if names.id_of_file(entry.name) and entry.is_file()
        )


def _twins(directory: Path, now: datetime) -> dict[str, tuple[str, ...]]:
    """For each active order that shares its ID, another file that states it too."""
    if _is_archive(directory):
        return {}
    present = _orders_in(directory)
    uses = Counter(map(names.id_of_file, present))
    sharing = defaultdict(list)
    for name in present:
        file_id = names.id_of_file(name)
        if uses[file_id] > 1:
            subject = LintSubject(name, _data(directory / name), Config(), now)
            sharing[file_id, subject.stated_id].append(name)
    twins = {}
    for group in sharing.values():
        for name in group:
            twins[name] = tuple(each for each in group[:2] if each != name)
    return twins


def _is_archive(directory: Path) -> bool:
    return "_archive" in directory.parts[-2:]


def _active(home: Home) -> Iterator[_Target]:
    """Each in the checkout where it lives. Another worktree's copy is only history."""
    taken: set[str | None] = set()
    for checkout in home.checkouts():
        directory = checkout.directory
        prefix = checkout.folder if checkout.root == home.root else directory.as_posix()
        present = _orders_in(directory)
        for name in present:
            if names.id_of_file(name) not in taken:
                yield _Target(directory, name, f"{prefix}/{name}")
        taken.update(map(names.id_of_file, present))
        taken.update(map(names.id_of_file, file_names(directory / ARCHIVE)))


def _named(start: Path, given: str, report: Linted) -> list[_Target]:
    path = Path(os.path.abspath(start / given))
    if path.is_dir():
        found = _in_folder(path, Path(given))
        if not found:
            report.warnings.append(f"{given} holds no orders.")
        return found
    if path.is_file():
        if _is_order(path):
            return [_Target(path.parent, path.name, Path(given).as_posix())]
        report.warnings.append(
            f"{given} is not an order, and was skipped. An order is a file like"
            " workorders/T0007-invoices.md."
        )
        return []
    if names.is_id(given):
        return _with_id(open_home(start), names.parse_id(given))
    raise bad_input(f"{given} is not a file, a folder or an order's ID.")


def _in_folder(path: Path, shown: Path) -> list[_Target]:
    if not _orders_in(path):  # A project's root stands for its folder of orders.
        folder = folder_in(path, git_config.settings(path).text("dir"))
        path, shown = path / folder, shown / folder
    return [_Target(path, name, (shown / name).as_posix()) for name in _orders_in(path)]


def _is_order(path: Path) -> bool:
    """A report in a subfolder of the orders may have the name of an order."""
    in_subfolder = path.parent.parent.name in _FOLDERS
    if in_subfolder and path.parent.name not in ("_archive", *_FOLDERS):
        return False
    return names.id_of_file(path.name) is not None


def _with_id(home: Home, order_id: str) -> list[_Target]:
    """All files with the ID. `locate` would refuse two, but here that is a finding."""
    active = list(_active(home))
    same = [target for target in active if names.id_of_file(target.name) == order_id]
    if same:
        return same
    name = locate(home, order_id).name
    return [target for target in active if target.name == name]


def _config(directory: Path, report: Linted) -> Config:
    if directory.name == "_archive":
        directory = directory.parent
    elif _is_archive(directory):
        directory = directory.parent.parent
    try:
        team = config_of(directory)
    except Unreadable as error:
        report.warnings.append(f"The defaults are used, because of {error}")
        return Config()
    warnings = list(team.warnings)
    for name in sorted(set(team.rules_off)):
        if name not in check.all_rules():
            warnings.append(f"lint_disable names {name}, which is no rule.")
    report.warnings += [f"{config.FILE}: {warning}" for warning in warnings]
    return team


def _data(path: Path) -> bytes | Unreadable:
    try:
        return files.read(path) or b""
    except Unreadable as failure:
        return failure


def _fix(target: _Target, subject: LintSubject) -> bytes | None:
    """The order's new bytes, if they were written."""
    data = fixed(subject)
    if data is None:
        return None
    path = (target.directory / target.name).resolve()
    with _write_lock(target.directory):
        replaced = files.replace(path, data, subject.data)
    return data if replaced else None


def _write_lock(directory: Path) -> AbstractContextManager[object]:
    """So that a fix cannot overwrite an answer that is being written."""
    try:
        home = open_home(directory, environ={})
    except BadInput:
        return nullcontext()
    return commit.write_lock(home)
