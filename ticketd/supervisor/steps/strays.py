"""Finds work that a worker may have done in the user's checkout, and not in its own."""

import os

from ticketd.store import files
from ticketd.store.git import work_branches
from ticketd.store.home.home import Home
from ticketd.workspace import leftovers
from ticketd.workspace.places import Stamps
from ticketd.workspace.workspace import Workspace


def note_before_run(space: Workspace) -> None:
    space.note.checkout_head, space.note.checkout_before = _look(space.home)
    space.save()


def note_after_run(space: Workspace) -> None:
    note = space.note
    if note.checkout_before is None:
        return
    head, now = _look(space.home)
    changed = list(leftovers.new_in(now, note.checkout_before))
    if head != note.checkout_head:
        committed = work_branches.committed_directly(space.home, note.checkout_head)
        changed += map(os.fsencode, committed)
    orders = os.fsencode(f"{space.home.main.folder}/")
    changed = [name for name in changed if not name.startswith(orders)]
    note.strays = list(dict.fromkeys([*note.strays, *changed]))
    note.checkout_before = None
    space.save()


def _look(home: Home) -> tuple[str, Stamps]:
    head, names = work_branches.changes_of_user(home)
    stamps = {}
    for name in names:
        signature = files.signature(home.main_root / name)
        stamps[os.fsencode(name)] = signature[0] if signature else -1
    return head, stamps
