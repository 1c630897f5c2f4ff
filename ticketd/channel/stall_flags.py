"""Marks for workers that need a person for something other than a question.

They are files, since an idle host hook looks for them. Losing them costs a line in
`status`.
"""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from ticketd.protocol import names
from ticketd.protocol.notices import notifications
from ticketd.store.checkout import file_names
from ticketd.store.home.home import Home


class Need(StrEnum):
    """Each is the kind of a row in the table of notifications."""

    PERMISSION = "permission"
    EXITED = "worker-exited"
    STOPPED = "worker-stopped"
    NUDGE = "nudge"


def _folder(home: Home) -> Path:
    return home.state_dir / "stalled"


def path(home: Home, order_id: str, need: Need) -> Path:
    return _folder(home) / f"{names.parse_id(order_id)}.{need}"


def mark(home: Home, order_id: str, need: Need) -> None:
    with suppress(OSError):
        path(home, order_id, need).parent.mkdir(parents=True, exist_ok=True)
        path(home, order_id, need).touch()


def clear(home: Home, order_id: str, *needs: Need) -> None:
    """With no `needs`, all of them."""
    for need in needs or Need:
        with suppress(OSError):
            path(home, order_id, need).unlink()


def current(home: Home) -> dict[str, Need]:
    """By each flagged order's ID. The order may have been finished since."""
    found = {}
    for name in sorted(file_names(_folder(home))):
        order_id, _, need = name.rpartition(".")
        if need in tuple(Need):
            found[order_id] = Need(need)
    return found


def phrase(need: Need) -> str:
    return notifications.in_status()[need]
