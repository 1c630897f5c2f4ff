"""A worker sets its report."""

from ticketd.ops import notify
from ticketd.ops.orders import Done
from ticketd.protocol.moves import reports
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.store.orders import locate


def report(home: Home, order_id: str, text: str) -> Done:
    change = orders.write(
        home,
        locate(home, order_id),
        "report",
        "worker",
        lambda order, at: reports.set_report(order, text, at),
    )
    return Done(change.file, change.order, notify.changed(home, change))
