"""A repository as plain data: its paths, this machine's settings, and the clock."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from ticketd.store.settings import Settings


def system_clock() -> datetime:
    return datetime.now().astimezone()


def state_dir(common_dir: Path) -> Path:
    """Shared by all worktrees. All of it may be deleted at any time."""
    return common_dir / "ticketd"


def lock_path(common_dir: Path, name: str) -> Path:
    """Apart from the state, since deleting a held lock would let a second holder in."""
    return common_dir / "ticketd-locks" / f"{name}.lock"


class Repo(Struct, frozen=True):
    workdir: Path  # Where the caller is, which need not be where the orders are.
    root: Path
    git_dir: Path
    common_dir: Path
    settings: Settings
    pinned: bool = False  # `root` alone holds the orders.
    door: str = "cli"  # Only for the trailer of a commit.
    write_id: str = ""  # With one, a repeat commits nothing twice.
    writes_tower_logs: bool = True
    environ: Mapping[str, str] = {}
    clock: Callable[[], datetime] = system_clock
    # The signature of git's config file, from just before `settings` were read.
    config_signature: tuple[int, ...] | None = None

    @property
    def state_dir(self) -> Path:
        return state_dir(self.common_dir)

    def lock_path(self, name: str) -> Path:
        return lock_path(self.common_dir, name)

    @property
    def role(self) -> str | None:
        return self.environ.get("TICKETD_ROLE", "").strip().lower() or None

    def part(self, name: str) -> Self:
        """For one of a write's several commits. `name` is one word."""
        return (
            replace(self, write_id=f"{self.write_id}/{name}") if self.write_id else self
        )

    def now(self) -> datetime:
        return self.clock().replace(microsecond=0)
