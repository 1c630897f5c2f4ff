"""What this machine remembers of the remote. All of it is disposable."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from ticketd.store import files
from ticketd.store.checkout import file_names
from ticketd.store.home.home import Home


class Contact(Struct, frozen=True):
    tried_at: float = 0
    synced_at: float | None = None
    failures: int = 0
    code: str | None = None
    error: str | None = None


class Sent(Struct, frozen=True):
    """The last commit that was pushed. It may have arrived although no reply did."""

    commit: str = ""
    # The checksum of each working file that went into the commit.
    absorbed: dict[str, int] = field(default_factory=dict)


def contact(home: Home) -> Contact:
    return files.load_fields(home.state_dir / "remote-contact", Contact) or Contact()


def sent(home: Home) -> Sent:
    return files.load_fields(home.state_dir / "remote-sent", Sent) or Sent()


def save(home: Home, state: Contact | Sent) -> None:
    if isinstance(state, Contact):
        name = "remote-contact"
    else:
        name = "remote-sent"
    files.save_fields(home.state_dir / name, state)


def _fetched_folder(home: Home) -> Path:
    return home.state_dir / "arrivals"  # The name that released versions use.


def note_fetched(home: Home, name: str, old_blob: str) -> None:
    """Any command may fetch another machine's change. The timers announce it."""
    if not (_fetched_folder(home) / name).exists():
        files.save_state(_fetched_folder(home) / name, old_blob.encode())


def take_fetched(home: Home) -> dict[str, str]:
    """Each changed order's file name, and its blob from before."""
    found = {}
    for name in file_names(_fetched_folder(home)):
        if name.lower().endswith(".md"):
            with suppress(OSError):
                blob = (_fetched_folder(home) / name).read_text()
                (_fetched_folder(home) / name).unlink()
                found[name] = blob
    return found
