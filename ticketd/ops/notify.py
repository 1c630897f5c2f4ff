"""Everything that follows a commit: waking the Tower, telling the user, and the fallback to BLOCKED."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ticketd.channel import client, notices, sent_log, tower_routes
from ticketd.channel.client import Link, Lost
from ticketd.channel.tower_routes import Notification
from ticketd.errors import GitFailure, Refused
from ticketd.ops import remote
from ticketd.protocol import names, transitions
from ticketd.protocol.effective import only
from ticketd.protocol.model import Asked, Fallback, Order, Status
from ticketd.store import orders
from ticketd.store.checkout import OrderFile
from ticketd.store.home import Home
from ticketd.store.orders import Change


@dataclass
class Delivery:
    order: Order
    channel: str = "file"
    url: str | None = None
    warnings: list[str] = field(default_factory=list)


def open_link(home: Home) -> Link | None:
    return None if tower_routes.needs_file_channel(home) else client.connect(home)


def questions(home: Home, file: OrderFile, order: Order, link: Link | None) -> Delivery:
    """Notifies the Tower of an order's open questions, all of which are in HEAD."""
    delivery = Delivery(order)
    if link:
        try:
            numbers = [question.number for question in order.unsettled]
            reply = link.call(
                "register",
                order=order.id,
                checkout=str(file.checkout.root),
                questions=numbers,
            )
            delivery = Delivery(
                order,
                "socket",
                reply.get("url"),
                [*link.warnings, *reply.get("warnings", [])],
            )
        except (Lost, Refused) as cause:
            delivery.warnings.append(f"{cause} Using the file instead.")
    if delivery.channel == "file":
        through_file(home, file, delivery)
    order = delivery.order
    if order.unsettled and order.status != Status.BLOCKED:
        notices.tell_user(
            home,
            "escalated",
            order,
            [each for each in order.unsettled if each.user_only],
        )
        # With a remote, the Tower may well be on another machine.
        if not tower_routes.has_tower(home) and not home.settings.remote:
            notices.tell_user(home, "no-tower", order, order.unsettled)
            command = f"ticketd answer {order.id} {order.unsettled[-1].ref}"
            command += (
                " LETTER" * bool(order.unsettled[-1].asked.options) + " --by user"
            )
            delivery.warnings.append(
                f"No Tower is listening. To answer, run: {command}"
            )
    return delivery


def through_file(home: Home, file: OrderFile, delivery: Delivery) -> None:
    """Marks the open questions, commits, and sends one notification from this process."""
    if transitions.mark(delivery.order):
        try:
            change = orders.write(
                home,
                file,
                "channel",
                "worker",
                lambda order, _: transitions.mark(order),
            )
        except GitFailure as error:
            delivery.warnings.append(
                f"The file channel's marker was not written: {error}"
            )
        else:
            delivery.order = change.order
            if not change.edits:  # Another waiter was first, and notifies.
                return
    order = delivery.order
    if not order.unsettled or order.status == Status.BLOCKED:
        return
    failure = tower_routes.wake(
        home, Notification(order.id, "question", order.language)
    )
    if failure is None:
        for question in order.unsettled:
            sent_log.claim(home, sent_log.woken_key(order, question))
        return
    delivery.warnings.append(f"The Tower could not be woken: {failure}.")
    try:
        change = fall_back(
            home, file, [each.number for each in order.unsettled], "wake-failed"
        )
        delivery.order = change.order
        delivery.warnings += change.warnings
    except GitFailure as error:
        delivery.warnings.append(f"{order.id} could not be set to BLOCKED: {error}")


def fall_back(
    home: Home,
    file: OrderFile,
    numbers: Sequence[int],
    cause: str,
    role: str = "worker",
) -> Change:
    change = orders.write(
        home,
        file,
        "fallback",
        role,
        lambda order, at: transitions.fall_back(order, numbers, cause, at),
    )
    return replace(change, warnings=tuple(changed(home, change)))


def changed(home: Home, change: Change) -> list[str]:
    """Tells waiters to look again, and the Tower and the user of a fallback. Returns warnings."""
    order = change.order
    # Whoever has just answered a chain's step is there for the next.
    if any(question.asked.step for question in change.before.questions):
        for question in (
            order.question(asked.number)
            for asked in only(Asked, change.edits)
            if asked.step
        ):
            sent_log.claim(home, sent_log.woken_key(order, question))
            sent_log.claim(home, sent_log.key("user", order, question))
    client.nudge(home, order.id)
    warnings = [*change.warnings, *remote.warnings(home)]
    if any(isinstance(edit, Fallback) for edit in change.edits):
        warnings += blocked(home, order)
    return warnings


def blocked(home: Home, order: Order) -> list[str]:
    occasion = (
        f"{order.renew_count} {names.refs([each.number for each in order.unsettled])}"
    )
    notices.tell_user(home, "blocked", order, order.unsettled, once=occasion)
    for question in order.unsettled:
        sent_log.claim(home, sent_log.woken_key(order, question))
    return tower(home, order, "help")


def tower(home: Home, order: Order, event: str) -> list[str]:
    """Sends `help`, `done` or `partial`: through the daemon, which retries, if there is one."""
    if link := open_link(home):
        with link:
            try:
                link.call(
                    "notify", order=order.id, event=event, language=order.language
                )
                return link.warnings
            except (Lost, Refused):
                pass
    failure = tower_routes.wake(home, Notification(order.id, event, order.language))
    return [f"The Tower could not be woken: {failure}."] if failure else []
