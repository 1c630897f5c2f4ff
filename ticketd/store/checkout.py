"""A work tree and its folder of orders, as the files show them. It calls no git."""

import os
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec import Struct

from ticketd.errors import Unreadable, bad_input
from ticketd.protocol import config, names
from ticketd.protocol.config import Config
from ticketd.protocol.vocabulary import EN, ZH
from ticketd.store import files

CONTROL_TOWER_FOLDER = "_ct-workorders"
ARCHIVE = "_archive/workorders"
OWN_CHECKOUT = ".ticketd"
POINTER = "MOVED.md"  # Stays behind when the orders move to a branch.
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


def git_dir_named_by(root: Path) -> Path | None:
    """What a linked work tree's `.git` file points to, which may be gone."""
    if not (root / ".git").is_file():
        return None
    line = os.fsdecode(files.read(root / ".git") or b"").rstrip("\r\n")
    if not line.startswith("gitdir: "):
        return None
    return (root / line.removeprefix("gitdir: ")).resolve()


class Checkout(Struct, frozen=True, dict=True):
    root: Path
    folder: str
    known_git_dir: Path | None = None
    own_branch: str | None = None  # Set for `.ticketd/`, which ticketd keeps in place.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checkout) and self.directory == other.directory

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.directory)

    @cached_property
    def directory(self) -> Path:
        return self.root / self.folder

    @cached_property
    def git_dir(self) -> Path:
        return self.known_git_dir or git_dir_named_by(self.root) or self.root / ".git"

    @cached_property
    def config(self) -> Config:
        return config_of(self.directory)

    def archived_ids(self) -> set[str]:
        return set(
            filter(None, map(names.id_of_file, file_names(self.directory / ARCHIVE)))
        )

    def operation(self) -> str | None:
        """The merge, rebase or the like that is under way.

        Aborting one would erase a commit that was made during it.
        """
        present = set(file_names(self.git_dir))
        return next(
            (name for marker, name in _OPERATIONS.items() if marker in present), None
        )

    def rebase_start(self) -> str | None:
        """The commit to which an abort of the rebase that is under way would return."""
        for kind in ("merge", "apply"):
            if start := files.read(self.git_dir / f"rebase-{kind}" / "orig-head"):
                return start.decode().strip()
        return None
