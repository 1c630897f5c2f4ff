"""A new order, under an ID that has never been used."""

import os
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from ticketd.errors import Unreadable
from ticketd.protocol import names
from ticketd.protocol.writing.new_order import Draft, text_of
from ticketd.store import files, lock
from ticketd.store.checkout import ARCHIVE, file_names
from ticketd.store.git import searches
from ticketd.store.history import versions
from ticketd.store.home.home import Home
from ticketd.store.order_file import OrderFile
from ticketd.store.writing import commit, transaction
from ticketd.store.writing.commit import FileEdit, Plan

T = TypeVar("T")


def create(home: Home, draft: Draft) -> OrderFile:
    """A marker file lets a retry after a crash return the same order, not a second.

    It names the file that is about to be committed, and is locked while its process
    lives. If one is found unlocked, that process was killed or its push got no reply.
    """
    checkout = home.main
    request = f"{zlib.crc32(repr(draft).encode()):08x}"
    marker = home.state_dir / "new" / f"{request}-{os.urandom(8).hex()}"
    held: lock.Lock | None = None

    def remember(file: OrderFile) -> None:
        nonlocal held
        held = held or lock.acquire(marker)
        assert held  # The marker's name is random, so nobody else can hold it.
        held.write(os.fsencode(file.name))

    def decide() -> tuple[list[Plan], OrderFile]:
        for other in _abandoned(marker, request):
            made = _made(home, other)
            if made:
                remember(made)
                other.unlink()
                return [], made
            other.unlink(missing_ok=True)
        order_id = next(_free_ids(home))
        file = OrderFile(checkout, names.file_name(order_id, draft.title))
        data = text_of(draft, order_id, checkout.config.language)
        remember(file)
        message = commit.message(
            f"{order_id} new", "new", home.role or "user", home.door
        )
        return [Plan([FileEdit(file.relative, None, data)], message)], file

    try:
        file = transaction.transact(home, checkout, decide)
        with suppress(OSError):
            marker.unlink()
    finally:
        if held:
            held.release()
    if marker.exists():  # Windows could not delete it while it was open.
        with suppress(OSError):
            marker.unlink()
    return file


def create_all(
    home: Home,
    choose: Callable[[Iterator[str]], tuple[Mapping[str, Draft], T]],
    dry_run: bool = False,
) -> T:
    """In one commit. `choose` is given the free IDs, and returns drafts by ID."""
    checkout = home.main

    def edit(order_id: str, draft: Draft) -> FileEdit:
        file = OrderFile(checkout, names.file_name(order_id, draft.title))
        try:
            data = text_of(draft, order_id, checkout.config.language)
        except Unreadable as error:
            raise error.within(f'The order "{draft.title}"') from None
        return FileEdit(file.relative, None, data)

    def decide() -> tuple[list[Plan], T]:
        drafts, result = choose(_free_ids(home))
        if not drafts:
            return [], result
        ids = list(drafts)
        subject = "..".join(dict.fromkeys([ids[0], ids[-1]])) + " new"
        message = commit.message(subject, "new", home.role or "user", home.door)
        return [Plan([edit(*each) for each in drafts.items()], message)], result

    return decide()[1] if dry_run else transaction.transact(home, checkout, decide)


def present(home: Home) -> dict[Path, str]:
    """The file of every order, archived ones too, with its ID."""
    folders = home.main.directory / ARCHIVE, home.main.directory
    return {
        folder / name: order_id
        for folder in folders
        for name in sorted(file_names(folder))
        if (order_id := names.id_of_file(name))
    }


def _abandoned(own: Path, request: str) -> list[Path]:
    """The markers that other processes have left for the same request."""
    same = [name for name in file_names(own.parent) if name.startswith(request)]
    others = [own.with_name(name) for name in same if name != own.name]
    return [marker for marker in others if not lock.is_held(marker)]


def _made(home: Home, marker: Path) -> OrderFile | None:
    file = OrderFile(home.main, os.fsdecode(files.read(marker) or b""))
    if not file.path.is_file():
        return None
    return file


def _free_ids(home: Home) -> Iterator[str]:
    """From one above every number in any worktree, archive or commit, of any prefix."""
    checkout = home.main
    ids = versions.order_ids(checkout) | checkout.archived_ids()
    # After a reset, an answer for the order that had the ID may still be on its way.
    made = "\n".join(searches.subjects_made(checkout, "ticketd: "))
    ids.update(re.findall(r"(?m)(T\d+) new$", made))
    files_now = {
        name for each in home.checkouts() for name in file_names(each.directory)
    }
    files_now.update(file_names(checkout.directory / "_archive"))
    ids.update(filter(None, map(names.id_of_file, files_now)))
    highest = max((int(each.rpartition("T")[2]) for each in ids), default=0)
    for number in count(highest + 1):
        yield "-".join(filter(None, [checkout.config.prefix, f"T{number:04}"]))
