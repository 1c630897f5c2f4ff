"""A worker sets its report."""

from ticketd.ops import notify
from ticketd.ops.orders import Done
from ticketd.protocol import reports
from ticketd.store import orders
from ticketd.store.home import Home


def report(home: Home, order_id: str, text: str) -> Done:
    change = orders.write(
        home,
        home.locate(order_id),
        "report",
        "worker",
        lambda order, at: reports.set_report(order, text, at),
    )
    return Done(change.file, change.order, notify.changed(home, change))
