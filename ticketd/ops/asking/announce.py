"""Puts committed questions on a channel: the daemon's socket, else the file."""

from msgspec import Struct, field

from ticketd.channel.client import DaemonLink, Lost
from ticketd.errors import GitFailure, Refused
from ticketd.ops import notify, writes
from ticketd.protocol.model import By, Order, Status
from ticketd.protocol.moves import asking_moves, decisions
from ticketd.protocol.notices import subjects
from ticketd.store import orders, supervisors
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile


class Announced(Struct):
    order: Order
    channel: str = "file"
    url: str | None = None
    warnings: list[str] = field(default_factory=list)


def questions(
    home: Home, file: OrderFile, order: Order, link: DaemonLink | None
) -> Announced:
    """Announces an order's open questions, all of which are in HEAD."""
    if link is None:
        announced = on_the_file(home, file, order, again=True)
    else:
        try:
            announced = _on_the_socket(home, file, order, link)
        except (Lost, Refused) as cause:
            announced = on_the_file(home, file, order, again=True)
            announced.warnings.insert(0, f"{cause} Using the file instead.")
    order = announced.order
    waiting = order.unsettled and order.status != Status.BLOCKED
    if waiting and notify.no_tower(home) and not supervisors.has_tower(home, order.id):
        announced.warnings.append(_without_a_tower(home, order))
    return announced


def _on_the_socket(
    home: Home, file: OrderFile, order: Order, link: DaemonLink
) -> Announced:
    reply = link.call(
        "register",
        order=order.id,
        checkout=str(file.checkout.root),
        questions=[question.number for question in order.unsettled],
        wake=False,
    )
    sent = notify.send_due(home, file, order)
    warnings = [*link.warnings, *reply.get("warnings", []), *sent.warnings]
    return Announced(order, "socket", reply.get("url"), warnings)


def on_the_file(
    home: Home, file: OrderFile, order: Order, again: bool = False
) -> Announced:
    """Marks the open questions, commits and notifies. No daemon will retry that."""
    announced = Announced(order)
    if asking_moves.mark(order):
        try:
            change = orders.write(
                home, file, "channel", "worker", lambda now, _: asking_moves.mark(now)
            )
        except GitFailure as error:
            warning = f"The file channel's marker was not written: {error}"
            announced.warnings.append(warning)
        else:
            announced.order = change.order
            # The new marker makes a wake-up due. Forcing it would let two waiters
            # each send one.
            again = False
    sent = notify.send_due(home, file, announced.order, again)
    announced.warnings += sent.warnings
    if sent.wake_failure:
        _block_if_unheard(home, file, announced)
    return announced


def _block_if_unheard(home: Home, file: OrderFile, announced: Announced) -> None:
    """A Tower that was told before, as by the daemon, will answer all the same."""
    order, facts = announced.order, notify.facts(home)
    unheard = [
        question.number
        for question in order.unsettled
        if not subjects.tower_knows(order, question, facts)
    ]
    if not unheard or not order.under_way:
        return
    try:
        change = writes.fall_back(home, file, unheard, "wake-failed")
    except GitFailure as error:
        announced.warnings.append(f"{order.id} could not be set to BLOCKED: {error}")
    else:
        announced.order = change.order
        announced.warnings += change.warnings


def _without_a_tower(home: Home, order: Order) -> str:
    if home.role == "worker":
        return "No Tower is listening, so the question goes to the user."
    command = decisions.command_to("answer", order, order.unsettled[-1], By.USER)
    return f"No Tower is listening. To answer, run: {command}"
