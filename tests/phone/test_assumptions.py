from tests.assumed import write
from tests.support import QUESTION
from ticketd.ops import orders
from ticketd.protocol.moves import assumptions


def test_the_card_gains_the_mark_and_still_answers_when_the_order_is_done(phone, repo):
    first = phone.ask(QUESTION)
    terms = assumptions.Terms(confined=True)
    write(repo, lambda order, at: assumptions.assume(order, terms, at))
    orders.finish(repo.home(), "T0001")
    phone.round()
    [card] = [e for e in phone.tray() if e["sequence_id"] == first["sequence_id"]]
    assert "(assumed)" in card["message"] and "(assumed)" not in first["message"]
    assert card["priority"] < first.get("priority", 3)
    assert "is reopened" in phone.press(card, "B")["message"]
    assert repo.order().status == "PENDING"
