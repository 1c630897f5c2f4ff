"""What a connection needs of the daemon that it belongs to, and of its orders."""

from pathlib import Path
from typing import Protocol

from ticketd.agents.bat.board import Board
from ticketd.channel import wire
from ticketd.daemon.listener import Listener
from ticketd.daemon.params import OfOrder
from ticketd.errors import BadInput, bad_input
from ticketd.ops.asking import ask
from ticketd.ops.home import Home, OrderFile, open_home
from ticketd.ops.timers.leases import Leases
from ticketd.ops.timers.timers import Timers
from ticketd.protocol.model import Order
from ticketd.store.orders import locate


class Host(Protocol):
    listener: Listener
    leases: Leases
    timers: Timers
    board: Board

    @property
    def home(self) -> Home: ...

    @property
    def url(self) -> str | None: ...

    @property
    def waiters(self) -> int: ...

    async def link_to(self, order_id: str) -> wire.Message: ...

    def changed(self, order_id: str | None) -> None: ...

    def reconsider(self) -> None: ...

    def stop(self, why: str) -> None: ...


def named_order(host: Host, given: OfOrder) -> OrderFile:
    home = _home_of(host.home, given.checkout)
    try:
        return locate(home, given.order)
    except BadInput:  # The folder may be newer than the last scan.
        return locate(home.refreshed(), given.order)


def committed(file: OrderFile, numbers: list[int]) -> Order:
    """The daemon takes nobody's word that a question is committed."""
    in_head = file.committed()
    if in_head and all(in_head.find(number) for number in numbers):
        return ask.require_committed(file, in_head, in_head, numbers)
    return ask.require_committed(file, file.read(), in_head, numbers)


def grant_leases(host: Host, file: OrderFile, order: Order, numbers: list[int]) -> None:
    host.leases.grant(
        (order.id, question.number)
        for question in order.unsettled
        if question.number in numbers and question.blocks and not question.file_channel
    )
    if file.checkout != host.home.main:
        host.timers.registered[order.id] = file


def _home_of(home: Home, root: str | None) -> Home:
    if root is None or root == str(home.main.root):
        return home
    if not (root.isprintable() and Path(root).is_absolute()):
        raise bad_input("`checkout` is the absolute path of a work tree.")
    other = open_home(Path(root), environ={"CT_HOME": root})
    if other.common_dir != home.common_dir:
        raise bad_input("`checkout` belongs to another repository.")
    return other
