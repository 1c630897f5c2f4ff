"""Drafts that ticketd has had to overwrite. They are kept beside the orders."""

from pathlib import Path

from ticketd.store import files
from ticketd.store.checkout import Checkout, file_names

FOLDER = "_kept"


def keep(checkout: Checkout, name: str, data: bytes) -> Path:
    """Puts a copy where it is not taken for an order, and nothing overwrites it."""
    number = 1
    while True:
        path = checkout.directory / FOLDER / f"{number}-{name}"
        if files.read(path) == data or files.replace(path, data, None):
            return path
        number += 1


def holds(path: str) -> bool:
    """Whether the path, which starts at the folder of orders, is a kept draft's."""
    return path.startswith(f"{FOLDER}/")


def paths(checkout: Checkout) -> list[Path]:
    folder = checkout.directory / FOLDER
    return [folder / name for name in sorted(file_names(folder))]
