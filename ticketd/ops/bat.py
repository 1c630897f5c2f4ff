"""What BAT's helper needs: its plain notification, and calls to the daemon."""

from msgspec.structs import replace

from ticketd.channel.client import RESTART, DaemonLink, Lost, connect
from ticketd.errors import Refused
from ticketd.ops import notify, remote
from ticketd.ops.asking.ask import require_committed
from ticketd.protocol.model import Order
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile, locate
from ticketd.store.writing import commit

__all__ = ["REPLY_SECONDS", "RESTART", "DaemonLink", "Lost", "connect", "send_line"]

REPLY_SECONDS = commit.LOCK_SECONDS + 30  # The daemon may have to commit first.


def send_line(
    home: Home, order_id: str, line: str, language: str, wake: bool
) -> str | None:
    """It needs no daemon, and writes nothing. Returns why the wake-up failed."""
    file = locate(home, order_id)
    order = replace(file.read(), language=language)
    if line == "question":
        _require_announceable(file, order)
    if not wake or (line == "question" and not order.unsettled):
        return None
    remote.synchronise(home)
    if line == "question":
        return notify.send_due(home, file, order, again=True).wake_failure
    return notify.pass_on(home, order, line).wake_failure


def _require_announceable(file: OrderFile, order: Order) -> None:
    """Commit before notify: the open questions and their markers must be in HEAD."""
    if not order.questions:
        hint = "If you wrote one, run: ticketd lint"
        raise Refused("no-open-question", f"{order.id} has no question.", hint)
    if not order.unsettled:
        return
    numbers = [question.number for question in order.unsettled]
    in_head = require_committed(file, order, file.committed(), numbers)
    for question in order.unsettled:
        if question.file_channel and not in_head.question(question.number).file_channel:
            message = f"{order.id} has a marker that is not committed."
            raise Refused("not-committed", message, "Commit it first.")
