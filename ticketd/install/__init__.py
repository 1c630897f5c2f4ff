"""Installing ticketd in a repository, and taking it out again."""

from pathlib import Path

from msgspec import Struct


class Touched(Struct, frozen=True):
    """A file that a set-up command has changed, or would change."""

    path: Path
    action: str  # created, changed, removed, renamed, restored or skipped
    note: str = ""

    def to_json(self) -> dict[str, object]:
        return {
            "path": str(self.path),
            "action": self.action,
            "note": self.note or None,
        }
