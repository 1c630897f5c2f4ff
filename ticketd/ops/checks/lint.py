"""Finds the orders that `lint` was pointed at, checks them, and fixes what can be fixed."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ticketd.errors import BadInput, GitFailure, Unreadable, bad_input
from ticketd.lint import check
from ticketd.lint.rule import Finding
from ticketd.lint.subject import Subject
from ticketd.protocol import config, names
from ticketd.protocol.config import Config
from ticketd.store import files
from ticketd.store.checkout import (
    ARCHIVE,
    CONTROL_TOWER_FOLDER,
    config_of,
    file_names,
    folder_in,
)
from ticketd.store.home import Home
from ticketd.store.opening import open_home
from ticketd.store.settings import Settings

_FOLDERS = (CONTROL_TOWER_FOLDER, "workorders")


class _Target(NamedTuple):
    directory: Path
    name: str
    shown: str


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    orders: int = 0
    fixed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def lint(
    directory: Path, given: Sequence[str], now: datetime, fix: bool = False
) -> Report:
    """`given` holds files, folders and IDs. With none, the active orders. Paths need no repository."""
    report = Report()
    found = [target for each in given for target in _named(directory, each, report)]
    folders: dict[Path, tuple[Config, dict[str | None, list[str]]]] = {}
    unique = {
        (each.directory, each.name): each
        for each in (found if given else _active(open_home(directory)))
    }
    for target in unique.values():
        if target.directory not in folders:
            folders[target.directory] = (
                _config(target.directory, report),
                _by_id(target.directory),
            )
        team, by_id = folders[target.directory]
        twins = tuple(
            name
            for name in by_id[names.id_of_file(target.name)][:2]
            if name != target.name
        )
        subject = Subject(target.shown, _data(target), team, now, twins)
        findings = check.order(subject)
        if fix and findings and (mended := _fix(target, subject)):
            report.fixed.append(target.shown)
            findings = check.order(Subject(target.shown, mended, team, now, twins))
        report.findings += findings
        report.orders += 1
    return report


def _orders_in(directory: Path) -> list[str]:
    if not directory.is_dir():
        return []
    with os.scandir(directory) as entries:
        return sorted(
            entry.name
            for entry in entries
            if names.id_of_file(entry.name) and entry.is_file()
        )


def _by_id(directory: Path) -> dict[str | None, list[str]]:
    found: dict[str | None, list[str]] = defaultdict(list)
    for name in () if "_archive" in directory.parts[-2:] else _orders_in(directory):
        found[names.id_of_file(name)].append(name)
    return found


def _active(home: Home) -> Iterator[_Target]:
    """Each in the checkout where it lives: another worktree's copy of it is only history."""
    taken: set[str | None] = set()
    for checkout in home.checkouts():
        own = [
            name
            for name in _orders_in(checkout.directory)
            if names.id_of_file(name) not in taken
        ]
        prefix = (
            checkout.folder
            if checkout.root == home.root
            else checkout.directory.as_posix()
        )
        yield from (
            _Target(checkout.directory, name, f"{prefix}/{name}") for name in own
        )
        taken.update(
            map(names.id_of_file, [*own, *file_names(checkout.directory / ARCHIVE)])
        )


def _named(start: Path, given: str, report: Report) -> list[_Target]:
    path, shown = Path(os.path.abspath(start / given)), Path(given)
    if path.is_dir():
        if not _orders_in(path):  # A project's root stands for its folder of orders.
            folder = folder_in(path, Settings.read(path).text("dir"))
            path, shown = path / folder, shown / folder
        if not (found := _orders_in(path)):
            report.warnings.append(f"{given} holds no orders.")
        return [_Target(path, name, (shown / name).as_posix()) for name in found]
    if path.is_file():
        beside_orders = (
            path.parent.parent.name in _FOLDERS
            and path.parent.name not in ("_archive", *_FOLDERS)
        )
        if names.id_of_file(path.name) and not beside_orders:
            return [_Target(path.parent, path.name, shown.as_posix())]
        report.warnings.append(
            f"{given} is not an order, and was skipped. An order is a file like"
            " workorders/T0007-invoices.md."
        )
        return []
    if not names.ORDER_ID.fullmatch(given.strip().upper()):
        raise bad_input(f"{given} is not a file, a folder or an order's ID.")
    home = open_home(start)
    wanted = names.parse_id(given)
    # `locate` refuses an ID that two files have, and that is a finding here.
    active = list(_active(home))
    if same := [target for target in active if names.id_of_file(target.name) == wanted]:
        return same
    name = home.locate(given).name
    return [target for target in active if target.name == name]


def _config(directory: Path, report: Report) -> Config:
    if "_archive" in directory.parts[-2:]:
        directory = (
            directory.parent
            if directory.name == "_archive"
            else directory.parent.parent
        )
    try:
        team = config_of(directory)
    except Unreadable as error:
        report.warnings.append(f"The defaults are used, because of {error}")
        return Config()
    unknown = (
        sorted(set(team.rules_off) - set(check.all_rules())) if team.rules_off else []
    )
    report.warnings += [f"{config.FILE}: {warning}" for warning in team.warnings]
    report.warnings += [
        f"{config.FILE}: lint_disable names {name}, which is no rule."
        for name in unknown
    ]
    return team


def _data(target: _Target) -> bytes | Unreadable:
    try:
        return files.read(target.directory / target.name) or b""
    except Unreadable as failure:
        return failure


def _fix(target: _Target, subject: Subject) -> bytes | None:
    from ticketd.lint.fix import fixed

    if (data := fixed(subject)) is None:
        return None
    with _write_lock(target.directory):
        return (
            data
            if files.replace(
                (target.directory / target.name).resolve(), data, subject.data
            )
            else None
        )


def _write_lock(directory: Path) -> AbstractContextManager[object]:
    """So that a fix cannot overwrite an answer that is being written."""
    from ticketd.store import commit, lock

    try:
        home = open_home(directory, environ={})
    except BadInput:
        return nullcontext()
    if (
        held := lock.acquire(home.state_dir / "write.lock", commit.LOCK_SECONDS)
    ) is None:
        raise GitFailure(
            "git-busy",
            f"Another ticketd has been writing for over {commit.LOCK_SECONDS} s.",
            "Try again.",
        )
    return held
