"""A new order, under an ID that has never been used."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from ticketd.protocol import names
from ticketd.protocol.new_order import Draft, text_of
from ticketd.store import commit, lock, transaction, versions
from ticketd.store.checkout import OrderFile, file_names
from ticketd.store.commit import FileEdit, Plan
from ticketd.store.home import Home


def create(home: Home, draft: Draft) -> OrderFile:
    """A marker file lets a retry after a crash return the same order, not a second.

    It names the file that is about to be committed, and is locked while its process
    lives. If one is found unlocked, that process was killed or its push got no reply.
    """
    checkout = home.main
    request = f"{zlib.crc32(repr(draft).encode()):08x}"
    memo = home.state_dir / "new" / f"{request}-{os.urandom(8).hex()}"
    held: list[lock.Lock] = []

    def remember(file: OrderFile) -> None:
        held.extend(filter(None, [] if held else [lock.acquire(memo)]))
        held[0].write(os.fsencode(file.name))

    def decide() -> tuple[list[Plan], OrderFile]:
        others = (
            memo.with_name(name)
            for name in file_names(memo.parent)
            if name.startswith(request)
        )
        for other in others:
            if (
                other != memo
                and not lock.is_held(other)
                and (made := _made(home, other))
            ):
                remember(made)
                other.unlink()
                return [], made
        order_id = _next_id(home)
        file = checkout.file(names.file_name(order_id, draft.title))
        data = text_of(draft, order_id, checkout.config.language)
        remember(file)
        message = commit.message(
            f"{order_id} new", "new", home.role or "user", home.door
        )
        return [Plan([FileEdit(file.relative, None, data)], message)], file

    try:
        file = transaction.transact(home, checkout, decide)
        with suppress(OSError):
            memo.unlink()
    finally:
        for each in held:
            each.release()
    with suppress(OSError):  # Windows could not delete it while it was open.
        memo.unlink()
    return file


def _made(home: Home, memo: Path) -> OrderFile | None:
    with suppress(FileNotFoundError):
        if (file := home.main.file(os.fsdecode(memo.read_bytes()))).path.is_file():
            return file
        memo.unlink()
    return None


def _next_id(home: Home) -> str:
    """One above every number in use, archived, in another worktree or ever committed, whatever its prefix."""
    checkout = home.main
    ids = versions.order_ids(checkout) | checkout.archived_ids()
    present = {name for each in home.checkouts() for name in file_names(each.directory)}
    present.update(file_names(checkout.directory / "_archive"))
    ids.update(filter(None, map(names.id_of_file, present)))
    number = 1 + max((int(each.rpartition("T")[2]) for each in ids), default=0)
    return "-".join(filter(None, [checkout.config.prefix, f"T{number:04}"]))
