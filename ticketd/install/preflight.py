"""What is checked before ticketd is installed, so that a refusal changes nothing."""

import os
from collections.abc import Iterable
from pathlib import Path

from ticketd.errors import BadInput, bad_input
from ticketd.store.home.home import Home
from ticketd.store.touched import Touched


def home_directory_doubt(home: Home) -> BadInput | None:
    """The refusal to give if the repository found above is probably one of dotfiles.

    There, a project's settings are the user's own, and apply to every project.
    """
    root, here = home.root.resolve(), home.workdir.resolve()
    if root != Path(os.path.expanduser("~")).resolve():
        return None
    if here == root or home.pinned:
        return None
    return BadInput(
        "no-repository",
        f"{here} is no repository of its own. The one above is your home directory.",
        f"For a project here, run: git init. To set up {root} itself, run this there.",
    )


def require_writable(touched: Iterable[Touched]) -> None:
    for each in touched:
        if each.action == "skipped":
            continue
        # A file is replaced by a rename, so it is its folder that must be writable.
        place = each.path.resolve()
        if each.action != "created" and not place.is_dir():
            place = place.parent
        while not os.path.lexists(place):
            place = place.parent
        if not place.is_dir():
            message = f"{place} is in the way: ticketd needs a folder there."
            raise bad_input(message, "Move it away. Nothing was changed.")
        if not os.access(place, os.W_OK):
            message = f"{each.path} cannot be written, as {place} is read-only."
            raise bad_input(message, "Make it writable. Nothing was changed.")
