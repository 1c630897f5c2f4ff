"""The repositories that this user has used ticketd in.

Each is a small file in the user's state directory, so writers need no lock.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from ticketd.store import files

STATE_VARIABLE = "TICKETD_STATE_DIR"
_SUFFIX = ".path"


def folder() -> Path:
    state = os.environ.get(STATE_VARIABLE)
    if not state:
        state = platformdirs.user_state_dir("ticketd", appauthor=False)
    return Path(state) / "repositories"


def entry(root: Path) -> Path:
    name = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    return folder() / (name + _SUFFIX)


def note(root: Path) -> None:
    """A state directory that cannot be written must not stop the work."""
    files.save_state(entry(root), os.fsencode(root))


def forget(root: Path) -> None:
    with suppress(OSError):
        entry(root).unlink()


def roots() -> list[Path]:
    found = set()
    for path in folder().glob(f"*{_SUFFIX}"):
        with suppress(OSError):
            root = Path(os.fsdecode(path.read_bytes()))
            if entry(root) == path:
                found.add(root)
    return sorted(found)
