"""An order's file as a hook last saw it, so that the next hook needs only a `stat`.

Losing a stamp costs one slow call. This module avoids pathlib and dataclasses, as
importing them would take a good part of a hook's time.
"""

import json
import os


class Stamp:
    def __init__(self, file: str, signature: list[int], marks: list[str]) -> None:
        self.changed = signature != signature_of(file)
        # The worker counts as idle or stalled, and an event shows that it is not.
        self.marked = any(os.path.exists(mark) for mark in marks)


def signature_of(file: str) -> list[int]:
    found = os.stat(file)
    return [found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino]


def path(common_dir: str, order: str) -> str:
    return os.path.join(common_dir, "ticketd", "seen", order.encode().hex())


def encode(file: str, signature: list[int], marks: list[str]) -> bytes:
    return json.dumps([file, signature, marks]).encode()


def read(directory: str, order: str) -> Stamp | None:
    try:
        return Stamp(*json.loads(_text(path(_common_dir(directory), order))))
    except (OSError, ValueError, TypeError):
        return None


def _text(file: str) -> str:
    with open(file, "rb") as opened:
        return os.fsdecode(opened.read()).strip()


def _common_dir(directory: str) -> str:
    """A wrong guess finds no stamp, and then git is asked."""
    root = _work_tree(os.path.abspath(directory))
    git = os.path.join(root, ".git")
    if os.path.isfile(git):
        git = os.path.join(root, _text(git).removeprefix("gitdir: "))
    shared = os.path.join(git, "commondir")
    if os.path.exists(shared):
        return os.path.join(git, _text(shared))
    return git


def _work_tree(directory: str) -> str:
    parent = os.path.dirname(directory)
    if parent == directory or os.path.exists(os.path.join(directory, ".git")):
        return directory
    return _work_tree(parent)
