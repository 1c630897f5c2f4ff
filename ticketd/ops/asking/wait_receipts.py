"""The receipts that a wait writes for what it hands over."""

from collections.abc import Callable

from msgspec import Struct, field

from ticketd.errors import GitFailure, Refused
from ticketd.ops.asking import wait_duties
from ticketd.ops.asking.awaited import Awaited
from ticketd.ops.asking.result import covered
from ticketd.ops.watcher import OrderWatcher
from ticketd.protocol import messages
from ticketd.protocol.messages import Incoming
from ticketd.protocol.model import Edit, Order, Question, Status
from ticketd.protocol.moves import asking_moves, transitions
from ticketd.protocol.situation import Situation
from ticketd.store.writing import commit


class Received(Struct, frozen=True):
    """What is handed over besides the answers that were waited for."""

    revisions: list[Question] = field(default_factory=list)
    messages: list[Incoming] = field(default_factory=list)


def are_due(watcher: OrderWatcher, awaited: Awaited) -> bool:
    if _receipts(watcher.order, awaited, wait_duties.situation(watcher)):
        return True
    return _needs_tidying(watcher)


def write(
    watcher: OrderWatcher, awaited: Awaited, reread: Callable[[], bool]
) -> Received:
    """A push may arrive though its reply is lost, so a failure proves nothing.

    Every revision and message that may have got its receipt is handed over.
    """
    revised: set[int] = set()
    said: set[str] = set()
    seen = [watcher.order]

    def note_news(order: Order) -> None:
        if order.status != Status.BLOCKED:
            revised.update(each.number for each in order.questions if each.revised)
            said.update(each.ref for each in messages.undelivered(order))

    def receive(order: Order, at: Situation) -> list[Edit]:
        note_news(order)
        seen.append(order)
        return _receipts(order, awaited, at)

    try:
        wait_duties.write(watcher, awaited, "receipt", receive)
    except (GitFailure, Refused) as error:
        watcher.warnings.append(f"The receipt is left for later: {error}")
        watcher.order = seen[-1]
        watcher.forget()
        reread()
        note_news(watcher.order)
    return Received(
        [each for each in watcher.order.questions if each.number in revised],
        [each for each in messages.for_worker(watcher.order) if each.ref in said],
    )


def _receipts(order: Order, awaited: Awaited, at: Situation) -> list[Edit]:
    """A BLOCKED order's answers are for the next worker, so they get none."""
    if order.status == Status.BLOCKED:
        return []
    numbers = [each.number for each in covered(order, awaited.numbers)]
    said = [each.ref for each in messages.undelivered(order)]
    return asking_moves.receive(order, numbers) + messages.deliver(order, said, at)


def _needs_tidying(watcher: OrderWatcher) -> bool:
    """Any write clears a flag that is out of date, and finishes a killed write."""
    order = watcher.order
    if commit.was_interrupted(watcher.file.checkout):
        return True
    if order.status == Status.BLOCKED or order.unsettled:
        return False
    return bool(transitions.flag(order))
