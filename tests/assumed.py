"""Orders that rest on an assumption, made without a night."""

from tests.results import done
from tests.support import QUESTION
from ticketd.protocol import inputs
from ticketd.protocol.moves import assumptions
from ticketd.store import orders


def provisional(repo):
    """One order has taken option A of its Q-1, and the next is built on it."""
    first = done(repo, {"a": "1\n"}, "Round the totals")
    done(repo, {"b": "2\n"}, "Export invoices", after=[first])
    choice = inputs.questions(QUESTION)[0], "A"
    write(repo, lambda order, at: assumptions.ask_as_taken(order, [choice], at), first)


def write(repo, move, order_id="T0001"):
    home = repo.home()
    orders.write(home, orders.locate(home, order_id), "assume", "supervisor", move)
