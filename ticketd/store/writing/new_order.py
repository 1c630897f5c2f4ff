"""A new order, under an ID that has never been used."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from ticketd.protocol import names
from ticketd.protocol.writing.new_order import Draft, text_of
from ticketd.store import files, lock
from ticketd.store.checkout import file_names
from ticketd.store.history import versions
from ticketd.store.home.home import Home
from ticketd.store.order_file import OrderFile
from ticketd.store.writing import commit, transaction
from ticketd.store.writing.commit import FileEdit, Plan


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
        order_id = _next_id(home)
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


def _next_id(home: Home) -> str:
    """One above every number in any worktree, archive or commit, of any prefix."""
    checkout = home.main
    ids = versions.order_ids(checkout) | checkout.archived_ids()
    present = {name for each in home.checkouts() for name in file_names(each.directory)}
    present.update(file_names(checkout.directory / "_archive"))
    ids.update(filter(None, map(names.id_of_file, present)))
    number = 1 + max((int(each.rpartition("T")[2]) for each in ids), default=0)
    return "-".join(filter(None, [checkout.config.prefix, f"T{number:04}"]))
