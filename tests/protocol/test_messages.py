import re

from tests.support import Clock
from ticketd.ops import orders
from ticketd.ops.answering import messages as telling
from ticketd.protocol import messages
from ticketd.protocol.model import By, Status


def test_renews_and_messages_of_one_second_keep_their_order(repo):
    def texts():
        return [each.text for each in messages.for_worker(repo.order())]

    repo.new()
    home = repo.home(Clock())
    for turn in "12":
        telling.tell(home, "T0001", f"before {turn}", By.USER)
        orders.finish(home, "T0001", Status.BLOCKED)
        orders.renew(home, "T0001", By.USER, f"renew {turn}")
        telling.tell(home, "T0001", f"after {turn}", By.USER)
    said = ["before 1", "renew 1", "after 1", "before 2", "renew 2", "after 2"]
    assert texts() == said
    brief = repo.run("brief T0001").out
    assert re.findall(r"(?:before|renew|after) [12]", brief)[:6] == said

    # Format 2 names no Renew in its log.
    repo.path().write_text(re.sub(", renew=[12]", "", repo.text()))
    repo.commit()
    assert texts() == [*said[1::3], "before 1", "after 1", "before 2", "after 2"]
