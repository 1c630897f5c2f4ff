"""Keeps an order's assignment on this machine, and finds what its brief needs."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import convert
from msgspec.structs import asdict

from ticketd.errors import TicketdError, Unreadable
from ticketd.protocol.model import Order, Status
from ticketd.protocol.runs import assignment
from ticketd.protocol.runs.assignment import Assignment
from ticketd.store import preferences
from ticketd.store.home.home import Home
from ticketd.store.listing import Row
from ticketd.store.orders import Listing, locate
from ticketd.system import disk

_DUE = (Status.IN_PROGRESS, Status.PENDING, Status.URGENT)


def _path(home: Home, order_id: str) -> Path:
    """Not with the disposable state: a worker that is running needs it."""
    return home.common_dir / "ticketd-workspaces" / "assignments" / order_id


def save(home: Home, order_id: str, given: Assignment) -> None:
    disk.replace(_path(home, order_id), json.dumps(asdict(given)).encode())


def forget(home: Home, order_id: str) -> None:
    disk.remove(_path(home, order_id))


def read(home: Home, order_id: str) -> Assignment | None:
    with suppress(OSError, ValueError):
        return convert(json.loads(_path(home, order_id).read_bytes()), Assignment)
    return None


def parts_of_brief(home: Home, order: Order) -> Iterator[str]:
    if not order.supervised:
        return
    if given := read(home, order.id):
        domains = home.settings.texts("allowDomain")
        yield from assignment.workspace(order, given, domains, home.door == "mcp")
    yield from assignment.dependencies(list(_dependencies(home, order)))
    rows = Listing(home).rows()
    running = [
        (row.id, row.heading.get("title"))
        for row in rows
        if row.id != order.id and _runs_beside(row, order)
    ]
    yield from assignment.beside(running)
    in_use: list[str] = []
    with suppress(Unreadable):  # `ask` says what is wrong with that file.
        in_use += preferences.read(home.main)
    in_use += [key for row in reversed(rows) for key in row.keys]
    yield from assignment.keys(list(dict.fromkeys(in_use)))


def _runs_beside(row: Row, order: Order) -> bool:
    """Or may begin to, before the worker reads its brief again."""
    is_due = row.heading.get("status") in _DUE
    return is_due and order.id not in row.heading.get("depends_on", ())


def _dependencies(home: Home, order: Order) -> Iterator[Order]:
    for order_id in order.depends_on:
        with suppress(TicketdError):
            yield locate(home, order_id).read()
