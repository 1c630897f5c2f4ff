"""The user's earlier answers, in any order, archived ones too."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from ticketd.errors import TicketdError
from ticketd.protocol.model import By, Question
from ticketd.protocol.precedents import Precedent
from ticketd.store.home.home import Home
from ticketd.store.orders import Listing, Row


def committed(home: Home, wanted: Callable[[Row], bool]) -> list[Precedent]:
    """Those of the wanted orders, the oldest first."""
    listing = Listing(home)
    rows = [*listing.archived(), *listing.rows()]
    asking = [row for row in rows if row.has_questions and wanted(row)]
    found = [each for row in asking for each in _of_row(row)]
    return sorted(found, key=lambda each: each.seconds)


def _of_row(row: Row) -> Iterator[Precedent]:
    with suppress(TicketdError):  # The file has gone since it was listed.
        order = row.orders()[1]
        for question in order.questions if order else ():
            if question.answer and question.answer.by == By.USER:
                yield Precedent(row.id, question)


def latest_by_key(home: Home, keys: Collection[str]) -> dict[str, Question]:
    if not keys:
        return {}
    found = committed(home, lambda row: any(key in keys for key in row.keys))
    return {each.question.asked.key or "": each.question for each in found}
