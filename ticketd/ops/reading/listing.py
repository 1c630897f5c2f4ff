"""The list of active orders."""

from typing import Any

from ticketd.errors import bad_input
from ticketd.ops import remote
from ticketd.store.home import Home
from ticketd.store.listing import Listing, problems


def list_orders(
    home: Home, status: str | None = None
) -> tuple[list[dict[str, Any]], list[str]]:
    """The orders without their questions, and warnings."""
    wanted = None if status is None else _known(status)
    warnings = remote.refresh(home, now=True)
    rows = Listing(home).rows()
    found = [
        row.heading
        for row in rows
        if row.heading and wanted in (None, row.heading["status"])
    ]
    return found, warnings + problems(rows)


def _known(status: str) -> str:
    from ticketd.protocol.model import Status

    if (
        wanted := status.strip().upper().replace("-", "_").replace(" ", "_")
    ) not in tuple(Status):
        raise bad_input(f"The status must be one of: {', '.join(Status)}.")
    return wanted
