"""Each file as `init` found it and left it, so that `uninstall` restores its bytes.

Without this, `uninstall` still finds ticketd's entries and takes them out.
"""

import json
from pathlib import Path

from msgspec import Struct, field

from ticketd.store import files

_CODEC = "latin-1"  # It carries any bytes through JSON.


class Journal(Struct):
    path: Path
    found: dict[str, bytes | None] = field(default_factory=dict)
    left: dict[str, bytes] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)  # Those that were there before.

    @classmethod
    def read(cls, git_dir: Path) -> "Journal":
        path = git_dir / "ticketd" / "init" / "journal.json"
        try:
            saved = json.loads(path.read_bytes())
            found = {name: _bytes(text) for name, text in saved["found"].items()}
            left = {name: saved["left"][name].encode(_CODEC) for name in found}
            return cls(path, found, left, saved["folders"])
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return cls(path)

    def note(self, name: str, found: bytes | None, left: bytes) -> None:
        self.found[name], self.left[name] = found, left

    def forget(self, name: str) -> None:
        self.found.pop(name, None)
        self.left.pop(name, None)

    def save(self) -> None:
        if not self.found:
            self.path.unlink(missing_ok=True)
            return
        # A host's settings may hold keys.
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        saved = {
            "found": {name: _text(data) for name, data in self.found.items()},
            "left": {name: _text(data) for name, data in self.left.items()},
            "folders": self.folders,
        }
        files.save_state(self.path, json.dumps(saved).encode())


def _bytes(text: str | None) -> bytes | None:
    if text is None:
        return None
    return text.encode(_CODEC)


def _text(data: bytes | None) -> str | None:
    if data is None:
        return None
    return data.decode(_CODEC)
