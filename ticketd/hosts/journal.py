"""Each file as `init` found it and as it left it, so that `uninstall` can put back the very bytes.

Without this, `uninstall` still finds ticketd's entries and takes them out.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from ticketd.store import files


@dataclass
class Journal:
    path: Path
    found: dict[str, bytes | None] = field(default_factory=dict)
    left: dict[str, bytes] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)  # Those that were there before.

    @classmethod
    def read(cls, git_dir: Path) -> "Journal":
        path = git_dir / "ticketd" / "init" / "journal.json"
        try:
            saved = json.loads(path.read_bytes())
            found = {
                name: text if text is None else text.encode("latin-1")
                for name, text in saved["found"].items()
            }
            return cls(
                path,
                found,
                {name: saved["left"][name].encode("latin-1") for name in found},
                saved["folders"],
            )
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
        found = {
            name: data if data is None else data.decode("latin-1")
            for name, data in self.found.items()
        }
        left = {name: data.decode("latin-1") for name, data in self.left.items()}
        files.save_state(
            self.path,
            json.dumps(
                {"found": found, "left": left, "folders": self.folders}
            ).encode(),
        )
