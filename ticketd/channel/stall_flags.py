"""Workers that need a person for something other than a question. Losing this costs a line in `status`."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from ticketd.protocol import names
from ticketd.store.checkout import file_names
from ticketd.store.home import Home


class Need(StrEnum):
    PERMISSION = "permission"
    EXITED = "worker-exited"


_PHRASES = {
    Need.PERMISSION: "its worker is waiting at a permission dialog",
    Need.EXITED: "its worker exited with the order unfinished",
}


def path(home: Home, order_id: str, need: Need) -> Path:
    return home.state_dir / "attention" / f"{names.parse_id(order_id)}.{need}"


def mark(home: Home, order_id: str, need: Need) -> None:
    with suppress(OSError):
        path(home, order_id, need).parent.mkdir(parents=True, exist_ok=True)
        path(home, order_id, need).touch()


def clear(home: Home, order_id: str, *needs: Need) -> None:
    """With no `needs`, all of them."""
    for need in needs or Need:
        with suppress(OSError):
            path(home, order_id, need).unlink()


def current(home: Home) -> dict[str, str]:
    """A phrase for each order ID. An order that has been finished since may still be among them."""
    marks = [name.rpartition(".") for name in file_names(home.state_dir / "attention")]
    return {
        order_id: phrase
        for need, phrase in _PHRASES.items()
        for order_id, _, found in marks
        if found == need
    }
