"""A work tree, its folder of orders, and one order's file in it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ticketd.errors import BadInput, Unreadable, bad_input
from ticketd.protocol import config, names
from ticketd.protocol.config import Config
from ticketd.protocol.vocabulary import EN, ZH
from ticketd.store import files, git, versions

if TYPE_CHECKING:
    from ticketd.protocol.model import Order
    from ticketd.store.truth import Standing

T = TypeVar("T")

CONTROL_TOWER_FOLDER = "_ct-workorders"
ARCHIVE = versions.ARCHIVE
_GLOBAL_CONFIGS = (
    ".claude/control-tower-data/config.yaml",
    ".claude/control-tower-config.yaml",
)
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}


def folder_in(root: Path, setting: str | None) -> str:
    if setting is None:
        if (root / CONTROL_TOWER_FOLDER).is_dir():
            return CONTROL_TOWER_FOLDER
        return "workorders"
    folder = PurePosixPath(os.path.normpath(setting).replace(os.sep, "/"))
    if folder.is_absolute() or {"..", ".git"} & set(folder.parts) or not folder.parts:
        raise bad_input(
            "ticketd.dir must be a folder inside the work tree.",
            "Run: git config ticketd.dir workorders",
        )
    return str(folder)


def config_files(directory: Path) -> list[Path]:
    """The team's, then this machine's in order of precedence."""
    return [
        directory / config.FILE,
        *(Path(os.path.expanduser("~"), each) for each in _GLOBAL_CONFIGS),
    ]


def config_of(directory: Path) -> Config:
    """The protocol values for the orders in this directory."""

    def values(*paths: Path) -> dict[str, object]:
        for path in paths:
            if (data := files.read(path)) is not None:
                try:
                    return config.values_of(data)
                except Unreadable as error:
                    raise error.within(str(path)) from None
        return {}

    team, *machine = config_files(directory)
    language = EN
    if CONTROL_TOWER_FOLDER in directory.parts[-3:]:
        language = ZH
    return config.parse(values(team), values(*machine), language)


def file_names(directory: Path) -> list[str]:
    try:
        return os.listdir(directory)
    except (FileNotFoundError, NotADirectoryError):
        return []


class Restorer(Protocol):
    def steadily(self, action: Callable[[], T]) -> T: ...


@dataclass(frozen=True)
class Checkout:
    root: Path
    folder: str
    known_git_dir: Path | None = field(default=None, compare=False)
    restorer: Restorer | None = field(default=None, compare=False)

    def steadily(self, action: Callable[[], T]) -> T:
        """`.ticketd/` is brought back if `git clean` deletes it under the action."""
        if self.restorer is None:
            return action()
        return self.restorer.steadily(action)

    @cached_property
    def directory(self) -> Path:
        return self.root / self.folder

    @cached_property
    def git_dir(self) -> Path:
        return self.known_git_dir or Path(
            git.text(self.root, "rev-parse", "--absolute-git-dir")
        )

    @cached_property
    def config(self) -> Config:
        return config_of(self.directory)

    def file(self, name: str) -> "OrderFile":
        return OrderFile(self, name)

    def files_of(self, order_id: str) -> list["OrderFile"]:
        """The files with this ID or, for an unprefixed one, with this number."""
        found = (
            (name, names.id_of_file(name))
            for name in file_names(self.directory)
            if order_id in name and (self.directory / name).is_file()
        )
        return [
            self.file(name)
            for name, each in sorted(found)
            if each and order_id in (each, names.unprefixed(each))
        ]

    def archived_ids(self) -> set[str]:
        return set(
            filter(None, map(names.id_of_file, file_names(self.directory / ARCHIVE)))
        )

    def operation(self) -> str | None:
        """The merge, rebase or the like that is under way.

        Aborting one would erase a commit that was made during it.
        """
        present = set(file_names(self.git_dir))
        if "reftable" in present:
            refs = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
            present |= {
                ref
                for ref in refs
                if not git.attempt(
                    self.root, "rev-parse", "--verify", "-q", ref
                ).returncode
            }
        return next(
            (name for marker, name in _OPERATIONS.items() if marker in present), None
        )


@dataclass(frozen=True)
class OrderFile:
    checkout: Checkout
    name: str

    @property
    def id(self) -> str:
        return names.id_of_file(self.name) or self.name

    @property
    def path(self) -> Path:
        return self.checkout.directory / self.name

    @property
    def relative(self) -> str:
        return f"{self.checkout.folder}/{self.name}"

    def data(self) -> bytes:
        data = files.read(self.path)
        if data is None:
            raise BadInput(
                "no-such-order",
                f"{self.relative} is no longer there.",
                "Run: ticketd list",
            )
        return data

    def parse(self, data: bytes) -> "Order":
        from ticketd.protocol import read

        return read.read(data, self.name, self.checkout.config.language)

    def standing(self) -> "Standing":
        from ticketd.store import truth  # A warm listing does without the reader.

        return self.checkout.steadily(lambda: truth.standing(self.checkout, self.name))

    def read(self) -> "Order":
        """The working file, plus every committed record that it lacks."""
        return self.standing().order

    def read_with_text(self) -> tuple["Order", str]:
        version = self.standing().union.version
        return version.order, "\n".join([*version.document.lines, ""])

    def committed(self) -> "Order | None":
        """The order without what is uncommitted. None if git has no readable one."""
        from ticketd.store import truth

        checkout = self.checkout
        found = checkout.steadily(lambda: next(truth.committed(checkout, [self.name])))
        return found.order if found else None

    def view(self, order: "Order") -> dict[str, Any]:
        from ticketd.protocol import views

        timeout = config.timeout_minutes(order.timeout, self.checkout.config)
        return views.order(order, self.relative, timeout) | {
            "checkout": str(self.checkout.root)
        }
