"""Finds the file of the order that a user has named, by its ID or by its path."""

from contextlib import suppress
from pathlib import Path

from ticketd.errors import BadInput, Refused, TicketdError
from ticketd.protocol import names
from ticketd.store import missing
from ticketd.store.checkout import Checkout
from ticketd.store.home import own_checkout
from ticketd.store.home.home import Home
from ticketd.store.listing import Listing
from ticketd.store.order_file import OrderFile, files_of


def locate(home: Home, text: str) -> OrderFile:
    """The file of the order that `text` names."""
    try:
        return own_checkout.steadily(home.main, lambda: _find(home, text))
    except TicketdError:
        if not home.has_moved():
            raise
    return locate(home.refreshed(), text)


def _find(home: Home, text: str) -> OrderFile:
    if names.is_path(text):
        return _by_path(home, Path(text.strip()))
    order_id = names.parse_id(text)
    _fetch_if_missing(home, names.without_suffix(order_id))
    return _by_file_name(home, order_id) or _by_frontmatter(home, order_id)


def _fetch_if_missing(home: Home, file_id: str) -> None:
    remote = home.settings.remote
    if remote and not files_of(home.main, file_id):
        from ticketd.store.writing import sync  # It loads the whole write path.

        sync.poll(home, remote, now=True)  # Another machine may have just made it.


def _by_path(home: Home, path: Path) -> OrderFile:
    """The path of a worktree's copy names the order too, wherever that lives."""
    file_id = names.id_of_file(path.name)
    if file_id and _is_in_orders_folder(home, path):
        _fetch_if_missing(home, file_id)
        for checkout in home.checkouts():
            for file in _active_files(home, checkout, file_id):
                if file.name == path.name:
                    return file
    raise _no_such_order(home, str(path))


def _is_in_orders_folder(home: Home, path: Path) -> bool:
    """A relative path starts at the caller's directory or at a checkout's root."""
    if path.parent == Path():
        return True
    for checkout in home.checkouts():
        for start in (home.workdir, checkout.root):
            with suppress(ValueError, RuntimeError):  # A NUL, or a loop of links.
                if (start / path.parent).resolve() == checkout.directory.resolve():
                    return True
    return False


def _by_file_name(home: Home, order_id: str) -> OrderFile | None:
    """The exact ID in any checkout comes before the same number with a prefix."""
    file_id = names.without_suffix(order_id)
    prefixed: dict[str, list[OrderFile]] = {}
    for checkout in home.checkouts():
        found = _active_files(home, checkout, file_id)
        if order_id != file_id:
            found = _stating(order_id, found)
        if exact := [file for file in found if file.id == file_id]:
            return _single(order_id, exact)
        for full_id in {file.id for file in found}:
            prefixed.setdefault(full_id, [file for file in found if file.id == full_id])
    if len(prefixed) > 1:
        message = f"{order_id} could be {' or '.join(sorted(prefixed))}."
        raise BadInput("no-such-order", message, "Give the full ID.")
    if prefixed:
        return _single(*prefixed.popitem())
    return None


def _active_files(home: Home, checkout: Checkout, order_id: str) -> list[OrderFile]:
    found = files_of(checkout, order_id)
    if checkout == home.main:
        return found
    # A worktree's copy of an order that has been archived since is only history.
    return [file for file in found if file.id not in home.main.archived_ids()]


def _by_frontmatter(home: Home, order_id: str) -> OrderFile:
    found = [row.file for row in Listing(home).rows() if row.id == order_id]
    if not found:
        raise _why_missing(home, order_id)
    return _single(order_id, found)


def _single(order_id: str, found: list[OrderFile]) -> OrderFile:
    """Beside T0032.5, T0032 is the order that states just that. Nothing is guessed."""
    if len(found) == 1:
        return found[0]
    stating = _stating(order_id, found)
    if len(stating) == 1:
        return stating[0]
    listed = ", ".join(f"{_stated_id(file)} ({file.relative})" for file in found)
    message = f"{order_id} is the ID of {len(found)} orders: {listed}."
    hint = "Name one by its own ID or by its path."
    if stating:
        hint = "Name one by its path. To mend it, delete the copy or change one ID."
    raise Refused("conflict", message, hint)


def _stating(order_id: str, found: list[OrderFile]) -> list[OrderFile]:
    stating = []
    for file in found:
        stated = _stated_id(file)
        if order_id in (stated, names.unprefixed(stated)):
            stating.append(file)
    return stating


def _stated_id(file: OrderFile) -> str:
    try:
        return file.parse(file.data()).id
    except TicketdError:
        return file.id


def _why_missing(home: Home, order_id: str) -> BadInput:
    if file := missing.archived(home.main, order_id):
        message = f"There is no active order {order_id}. It is archived: {file.path}"
        hint = f"To work on it again, git mv it back into {home.main.directory}."
        return BadInput("no-such-order", message, hint)
    if missing.deleted(home.main, order_id):
        message = f"There is no active order {order_id}. Its file was deleted."
        hint = f"To put it back, run: ticketd repair {order_id}"
        return BadInput("no-such-order", message, hint)
    if not home.settings.branch and (
        branch := missing.branch_with(home.main, order_id)
    ):
        message = f"{order_id} lives on the branch {branch}, which is not checked out."
        hint = f"Merge that branch or, in {home.main.root}, run: git switch {branch}"
        return BadInput("no-such-order", message, hint)
    return _no_such_order(home, order_id)


def _no_such_order(home: Home, name: str) -> BadInput:
    message = f"There is no active order {name} in {home.main.folder}/."
    return BadInput("no-such-order", message, "Run: ticketd list")
