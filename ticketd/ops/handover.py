"""What a worker is shown, and its receipts.

A door calls `confirm` only once its reply has gone out. So a kill at any point repeats
the news, and never loses it.
"""

from collections.abc import Sequence

from msgspec import Struct

from ticketd.errors import TicketdError
from ticketd.ops import notify
from ticketd.protocol import messages
from ticketd.protocol.effective import only
from ticketd.protocol.messages import Incoming
from ticketd.protocol.model import Edit, Order, Receipt, Status
from ticketd.protocol.moves import asking_moves
from ticketd.protocol.situation import Situation
from ticketd.store import orders
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile


class Handover(Struct, frozen=True):
    file: OrderFile
    answers: Sequence[Receipt] = ()
    said: Sequence[Incoming] = ()

    def __bool__(self) -> bool:
        return bool(self.answers or self.said)

    def receipts(self, order: Order, at: Situation) -> list[Edit]:
        """Only for what was shown: `order` may have gained more since."""
        if order.status == Status.BLOCKED:
            return []
        due = asking_moves.receive(order, [each.number for each in self.answers])
        answers = [each for each in due if each in self.answers]
        refs = [each.ref for each in self.said]
        return [*answers, *messages.deliver(order, refs, at)]


def of(file: OrderFile, order: Order, numbers: Sequence[int]) -> Handover:
    """These answers, every revision and every message, unless they have receipts."""
    if order.status == Status.BLOCKED:
        return Handover(file)  # They are for the next worker.
    answers = only(Receipt, asking_moves.receive(order, numbers))
    return Handover(file, answers, messages.undelivered(order))


def of_all(file: OrderFile, order: Order) -> Handover:
    if order.stopped:
        return Handover(file)
    return of(file, order, [question.number for question in order.questions])


def confirm(home: Home, shown: Handover | None) -> list[str]:
    """Returns warnings. What the Tower reads has not reached the worker."""
    if home.role == "tower" or not shown:
        return []
    try:
        change = orders.write(home, shown.file, "receipt", "worker", shown.receipts)
    except TicketdError as error:
        return [f"The receipt is left for later: {error}"]
    return notify.changed(home, change)
