"""The life of an order: new, start, finish and renew."""

from dataclasses import dataclass

from ticketd.errors import bad_input
from ticketd.ops import notify, roles
from ticketd.protocol import inputs, limits, names, transitions, views
from ticketd.protocol.model import By, Order, Status
from ticketd.store import new_order, orders
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home

FINISH_STATUSES = (
    Status.DONE,
    Status.FIXED,
    Status.PARTIAL,
    Status.FAILED,
    Status.BLOCKED,
)


@dataclass(frozen=True)
class Done:
    file: OrderFile
    order: Order
    warnings: list[str]

    def to_json(self) -> views.Json:
        return self.file.view(self.order) | {"warnings": self.warnings}


def new(home: Home, title: str, body: str = "", timeout: int | None = None) -> Done:
    title = inputs.required(title, "The title", limits.TITLE_CHARS)
    if timeout is not None and not 0 <= timeout <= limits.TIMEOUT_MINUTES:
        raise bad_input(
            f"The timeout must be from 0 to {limits.TIMEOUT_MINUTES} minutes."
        )
    file = new_order.create(home, title, body.strip("\n"), timeout)
    return Done(file, file.read(), list(home.main.config.warnings))


def start(home: Home, order_id: str) -> Done:
    file = home.locate(order_id)
    change = orders.write(home, file, "start", "worker", transitions.start)
    return Done(change.file, change.order, notify.changed(home, change))


def finish(home: Home, order_id: str, status: Status = Status.DONE) -> Done:
    """A repeat changes nothing, but sends the wake-up if that is still due."""
    file = home.locate(order_id)
    change = orders.write(
        home,
        file,
        "finish",
        "worker",
        lambda order, _: transitions.finish(order, status),
    )
    order = change.order
    warnings = notify.changed(home, change)
    unread = [question.number for question in order.questions if question.undelivered]
    if unread and status != Status.BLOCKED:
        warnings.append(
            f"The answer to {names.refs(unread)} has no receipt. To read it, run:"
            f" ticketd show {order.id}"
        )
    return Done(change.file, order, warnings)


def renew(home: Home, order_id: str, by: By, instruction: str = "") -> Done:
    roles.refuse_worker(home, "renew an order")
    change = orders.write(
        home,
        home.locate(order_id),
        "renew",
        by,
        lambda order, at: transitions.renew(order, by, instruction, at),
    )
    notify.spare_the_tower(home, change.order)
    return Done(change.file, change.order, notify.changed(home, change))
