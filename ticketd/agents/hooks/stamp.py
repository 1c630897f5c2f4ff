"""An order's file as a hook last saw it, so that the next hook needs only a `stat`. Losing it costs one slow call.

Importing pathlib or dataclasses would take a good part of a hook's time.
"""

import json
import os


class Seen:
    def __init__(
        self, file: str, signature: list[int], waiting: bool, dialog_mark: str
    ) -> None:
        self.changed = signature != signature_of(file)
        self.waiting = waiting
        self.at_dialog = os.path.exists(dialog_mark)


def signature_of(file: str) -> list[int]:
    found = os.stat(file)
    return [found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino]


def path(common_dir: str, order: str) -> str:
    return os.path.join(common_dir, "ticketd", "seen", order.encode().hex())


def encode(file: str, signature: list[int], waiting: bool, dialog_mark: str) -> bytes:
    return json.dumps([file, signature, waiting, dialog_mark]).encode()


def read(directory: str, order: str) -> Seen | None:
    try:
        return Seen(*json.loads(_text(path(_common_dir(directory), order))))
    except (OSError, ValueError, TypeError):
        return None


def _text(file: str) -> str:
    with open(file, "rb") as opened:
        return os.fsdecode(opened.read()).strip()


def _common_dir(directory: str) -> str:
    """A wrong guess finds no stamp, and then git is asked."""
    directory = os.path.abspath(directory)
    while not os.path.exists(
        git := os.path.join(directory, ".git")
    ) and directory != os.path.dirname(directory):
        directory = os.path.dirname(directory)
    if os.path.isfile(git):
        git = os.path.join(directory, _text(git).removeprefix("gitdir: "))
    shared = os.path.join(git, "commondir")
    return os.path.join(git, _text(shared)) if os.path.exists(shared) else git
