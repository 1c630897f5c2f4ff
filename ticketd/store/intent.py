"""A note of the commit that ticketd is making, from before it replaces the first file.

It lets the next writer finish or undo the work of one that was killed. It also lets a
reader take the change back: what is still being committed does not count yet.
"""

import difflib
import json
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, convert
from msgspec.structs import asdict, replace

from ticketd.store import files

_AS_TEXT = "latin-1"  # Maps any bytes to a string that JSON can hold, and back.


class Intent(Struct, frozen=True):
    files: dict[str, int]  # Each path, with the CRC of its new content.
    message: str
    # The first file before and after.
    old: str = ""
    new: str = ""
    removed: Sequence[str] = ()  # The former paths of files that were renamed.
    refused: bool = False  # It was undone, but git's autostash may bring it back.

    @property
    def new_data(self) -> bytes:
        return self.new.encode(_AS_TEXT)

    def changes(self, path: str) -> bool:
        """Whether this is the first file, and one that was there before."""
        return path == next(iter(self.files)) and bool(self.old)

    def taken_back(self, path: str, data: bytes) -> bytes:
        if not self.changes(path):
            return data
        return take_back(data, self.old.encode(_AS_TEXT), self.new_data)


def path_in(git_dir: Path) -> Path:
    return git_dir / "ticketd" / "intent"


def save(
    git_dir: Path,
    crcs: dict[str, int],
    message: str,
    old: bytes,
    new: bytes,
    removed: Sequence[str] = (),
) -> None:
    intent = Intent(crcs, message, old.decode(_AS_TEXT), new.decode(_AS_TEXT), removed)
    _save(git_dir, intent)


def _save(git_dir: Path, intent: Intent) -> None:
    files.save_state(path_in(git_dir), json.dumps(asdict(intent)).encode())


def mark_refused(git_dir: Path) -> None:
    if intent := load(git_dir):
        _save(git_dir, replace(intent, refused=True))


def load(git_dir: Path) -> Intent | None:
    try:
        return convert(json.loads(path_in(git_dir).read_bytes()), Intent)
    except (OSError, ValueError):
        return None


def take_back(data: bytes, old: bytes, new: bytes) -> bytes:
    """`data` without the change from `old` to `new`, but with any edit made since."""
    if data in (old, new):
        return old
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    changes = difflib.SequenceMatcher(None, before, after).get_opcodes()
    for kind, old_start, old_end, new_start, new_end in changes:
        added = b"".join(after[new_start:new_end])
        if kind != "equal" and added.strip() and data.count(added) > old.count(added):
            data = data.replace(added, b"".join(before[old_start:old_end]), 1)
    return data
