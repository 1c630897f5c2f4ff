"""The orders' folder: its names, and the protocol values that hold in it."""

import os
from pathlib import Path, PurePosixPath

from ticketd.errors import Unreadable, bad_input
from ticketd.protocol import config
from ticketd.protocol.config import Config
from ticketd.protocol.vocabulary import EN, ZH
from ticketd.store import files

CONTROL_TOWER_FOLDER = "_ct-workorders"
ARCHIVE = "_archive/workorders"
POINTER = "MOVED.md"  # Stays behind when the orders move to a branch.
_GLOBAL_CONFIGS = (
    ".claude/control-tower-data/config.yaml",
    ".claude/control-tower-config.yaml",
)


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
