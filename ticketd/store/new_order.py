"""A new order, under an ID that has never been used."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from ticketd.protocol import edit, names
from ticketd.store import commit, lock, transaction, versions
from ticketd.store.checkout import OrderFile, file_names
from ticketd.store.commit import FileEdit, Plan
from ticketd.store.home import Home


def create(home: Home, title: str, body: str, timeout: int | None) -> OrderFile:
    """Two orders may be alike, so the repository cannot tell a repeat from a second order. A memo can.

    It names the file that is about to be committed, and is locked for as long as its process lives. One that
    is found unlocked was never acknowledged: the process was killed, or the reply to its push was lost.
    """
    checkout = home.main
    request = f"{zlib.crc32(repr((title, body, timeout)).encode()):08x}"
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
        file = checkout.file(names.file_name(order_id, title))
        data = edit.new_order(order_id, title, body, checkout.config.language, timeout)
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
