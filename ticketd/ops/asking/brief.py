"""Gives a worker its brief, and logs the receipts for what the brief held."""

import textwrap
from contextlib import suppress

from msgspec import Struct

from ticketd.errors import TicketdError, Unreadable
from ticketd.ops import handover, remote
from ticketd.ops.asking import assignments
from ticketd.ops.handover import Handover
from ticketd.ops.sessions import memory
from ticketd.protocol import brief, fit_brief, messages, rulings, views
from ticketd.protocol.model import Order
from ticketd.protocol.runs import fits
from ticketd.store import outputs
from ticketd.store import rulings as stored_rulings
from ticketd.store.home.home import Home
from ticketd.store.orders import OrderFile, locate


class Brief(Struct, frozen=True):
    file: OrderFile
    order: Order
    text: str
    warnings: list[str]

    def to_json(self) -> views.Json:
        return {
            **views.order_name(self.order.id),
            "status": self.order.written_status,
            "text": self.text,
            "messages": [views.message(e) for e in messages.undelivered(self.order)],
            "warnings": self.warnings,
        }

    @property
    def shown(self) -> Handover:
        return handover.of_all(self.file, self.order)


def prepare(home: Home, order_id: str) -> Brief:
    """Writes nothing. Confirm `shown` once the text has reached the worker whole."""
    warnings = remote.refresh(home, now=True)
    file = locate(home, order_id)
    return of_file(home, file, warnings, memory.has_hooks(home, file.id))


def of_file(
    home: Home, file: OrderFile, warnings: list[str], is_woken: bool = False
) -> Brief:
    order, markdown = file.read_with_text()
    around = list(assignments.parts_of_brief(home, order))
    try:
        around += rulings.for_a_brief(stored_rulings.read(home))
    except Unreadable as error:
        around.append(f"The user has made rulings, but they cannot be read: {error}")
    if order.fitting:
        around += fit_brief.parts(order, _fitted_to(home, order))
    text = brief.text(order, markdown, is_woken, home.door == "mcp", around)
    if output := outputs.latest(home, order):
        quoted = textwrap.indent(output.reveal(), "    ")
        text = f"{text.rstrip()}\n\n## The output of the last failure\n\n{quoted}\n"
    return Brief(file, order, text, warnings)


def _fitted_to(home: Home, order: Order) -> list[Order]:
    fit, found = fits.unfinished(order), []
    for name, _ in fit.to if fit else ():
        with suppress(TicketdError):
            found.append(locate(home, name).read())
    return found
