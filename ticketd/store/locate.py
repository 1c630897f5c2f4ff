"""Finds the file of the order that a user has named."""

from ticketd.errors import BadInput, Refused
from ticketd.protocol import names
from ticketd.store.checkout import Checkout, OrderFile
from ticketd.store.home import Home
from ticketd.store.listing import Listing
from ticketd.store.remote import sync


def locate(home: Home, text: str) -> OrderFile:
    order_id = names.parse_id(text)
    remote = home.settings.remote
    if remote and not home.main.files_of(order_id):
        sync.poll(home, remote, now=True)  # Another machine may have just made it.
    return _by_file_name(home, order_id) or _by_frontmatter(home, order_id)


def _by_file_name(home: Home, order_id: str) -> OrderFile | None:
    """The exact ID in any checkout comes before the same number with a prefix."""
    prefixed: dict[str, list[OrderFile]] = {}
    for checkout in home.checkouts():
        found = _active_files(home, checkout, order_id)
        if exact := [file for file in found if file.id == order_id]:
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
    found = checkout.files_of(order_id)
    if checkout == home.main:
        return found
    # A worktree's copy of an order that has been archived since is only history.
    return [file for file in found if file.id not in home.main.archived_ids()]


def _by_frontmatter(home: Home, order_id: str) -> OrderFile:
    found = [row.file for row in Listing(home).rows() if row.id == order_id]
    if not found:
        message = f"There is no active order {order_id} in {home.main.folder}/."
        raise BadInput("no-such-order", message, "Run: ticketd list")
    return _single(order_id, found)


def _single(order_id: str, found: list[OrderFile]) -> OrderFile:
    if len(found) > 1:
        message = f"{order_id} is the ID of both {found[0].name} and {found[1].name}."
        hint = "Give one of them another ID, or archive it."
        raise Refused("conflict", message, hint)
    return found[0]
