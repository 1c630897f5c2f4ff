import pytest

from tests.reliability.assuming_simulation import AssumingNight
from tests.reliability.promises import Broken
from tests.reliability.supervisor_simulation import simulate
from ticketd.landing.ledger import Ledger
from ticketd.protocol.model import Order
from ticketd.protocol.moves import assumptions
from ticketd.protocol.runs import scheduling
from ticketd.protocol.runs.scheduling import Step


def test_the_promises_hold_with_assumptions_in_play():
    happened = simulate(range(20), AssumingNight)
    wanted = ("step assume", "provisional", "provisional dependant", "overruled")
    assert [e for e in (*wanted, "confirmed when finished") if not happened[e]] == []


@pytest.mark.parametrize(
    ("owner", "name", "instead"),
    [
        # Nothing is assumed.
        (scheduling, "TABLE", [e for e in scheduling.TABLE if e.step != Step.ASSUME]),
        # Everything with a recommendation is.
        (assumptions, "BARS", assumptions.BARS[1:]),
        # Another answer leaves the order finished.
        (assumptions, "reopen_if_overruled", lambda *_: []),
        # A dependency's assumption goes unnoticed.
        (Ledger, "_gather_assumptions", lambda _, order: [order]),
        # The user is not told of what is assumed.
        (Order, "inbox", property(lambda order: order.awaited)),
    ],
)
def test_it_fails_when_a_rule_is_broken(owner, name, instead, monkeypatch):
    monkeypatch.setattr(owner, name, instead)
    with pytest.raises(Broken):
        simulate(range(100), AssumingNight)
