"""The socket's methods, their `params`, and what they need of the daemon.

`wait` is not here, as it belongs to its connection. Unknown fields are ignored.
"""

import asyncio
import logging
import os
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar

from msgspec import Meta, Struct, ValidationError, convert

from ticketd import __version__
from ticketd.agents.bat.board import Board
from ticketd.channel import wire
from ticketd.daemon.listener import Listener
from ticketd.daemon.page import Page
from ticketd.errors import BadInput, bad_input
from ticketd.ops import notify
from ticketd.ops.asking import ask
from ticketd.ops.home import Home, OrderFile, open_home
from ticketd.ops.timers.leases import Leases
from ticketd.ops.timers.timers import Timers
from ticketd.protocol import names, vocabulary
from ticketd.protocol.model import Order
from ticketd.protocol.notices import notifications
from ticketd.store.orders import locate

Params = dict[str, Any]
T = TypeVar("T")


class OfOrder(Struct, kw_only=True):
    order: Annotated[str, Meta(max_length=64)]
    checkout: str | None = None
    wake: bool | None = True

    def __post_init__(self) -> None:
        self.order = names.parse_id(self.order)


class OfQuestions(OfOrder):
    questions: list[Annotated[int, Meta(ge=0, lt=10**9)]] = []


class OfLine(OfOrder):
    event: str
    keys: list[str] = []
    language: str = vocabulary.EN


def checked(params: Params, kind: type[T]) -> T:
    try:
        return convert(params, kind)
    except ValidationError as error:
        raise bad_input(f"`params` do not fit the method. {error}.") from None


class Daemon(Protocol):
    listener: Listener
    leases: Leases
    timers: Timers
    board: Board
    page: Page

    @property
    def home(self) -> Home: ...

    @property
    def waiters(self) -> int: ...

    def changed(self, order_id: str | None) -> None: ...

    def reconsider(self) -> None: ...

    def stop(self, why: str) -> None: ...


def named_order(daemon: Daemon, given: OfOrder) -> OrderFile:
    home = _home_of(daemon.home, given.checkout)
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


def grant_leases(
    daemon: Daemon, file: OrderFile, order: Order, numbers: list[int]
) -> None:
    daemon.leases.grant(
        (order.id, question.number)
        for question in order.awaited
        if question.number in numbers and question.blocks and not question.file_channel
    )
    if file.checkout != daemon.home.main:
        daemon.timers.registered[order.id] = file


def _home_of(home: Home, root: str | None) -> Home:
    if root is None or root == str(home.main.root):
        return home
    if not (root.isprintable() and Path(root).is_absolute()):
        raise bad_input("`checkout` is the absolute path of a work tree.")
    other = open_home(Path(root), environ={"CT_HOME": root})
    if other.common_dir != home.common_dir:
        raise bad_input("`checkout` belongs to another repository.")
    return other


log = logging.getLogger("ticketd")


async def status(daemon: Daemon, _: Params) -> wire.Message:
    return {
        "pid": os.getpid(),
        "socket": daemon.listener.name,
        "url": daemon.page.url,
        "tenure": daemon.page.url and daemon.page.tenure,
        "version": __version__,
        "protocol": wire.VERSION,
        "waiters": daemon.waiters,
        "pages": daemon.page.news.open_pages,
        "leases": daemon.leases.report(daemon.home.settings.lease_seconds),
    }


async def stop(daemon: Daemon, _: Params) -> wire.Message:
    daemon.stop("asked to")
    return {}


async def changed(daemon: Daemon, params: Params) -> wire.Message:
    if params.get("order") is None:
        daemon.changed(None)
    else:
        daemon.changed(checked(params, OfOrder).order)
    return {}


async def register(daemon: Daemon, params: Params) -> wire.Message:
    """With `wake` false, the Tower sleeps on until the batch's last question."""
    given = checked(params, OfQuestions)
    numbers = given.questions
    file = await asyncio.to_thread(named_order, daemon, given)
    order = await asyncio.to_thread(committed, file, numbers)
    grant_leases(daemon, file, order, numbers)
    woke = False
    if given.wake is not False:
        woke = notify.enqueue(
            daemon.home, daemon.timers.queue, notify.due(daemon.home, order)
        )
    if numbers:
        log.info("register %s %s", order.id, names.refs(numbers))
    daemon.changed(order.id)
    return {"woke": woke, **daemon.page.link_to(order.id)}


async def send_line(daemon: Daemon, params: Params) -> wire.Message:
    """A question's line is not for this: `register` checks first that it is in HEAD."""
    lines = [line for line in notifications.lines() if line != "question"]
    given = checked(params, OfLine)
    if given.event not in lines or given.language not in vocabulary.LANGUAGES:
        raise bad_input(
            f"`event` is one of {', '.join(lines)}, and `language` is en or zh-TW."
        )
    order = Order(given.order, None, None, given.language)
    keys = given.keys or [notify.one_off_key()]
    notice = notifications.passed_on(order, given.event, keys)
    return {"woke": notify.enqueue(daemon.home, daemon.timers.queue, [notice])}


METHODS = {
    "status": status,
    "stop": stop,
    "changed": changed,
    "register": register,
    "notify": send_line,
}
