from datetime import UTC, datetime

import pytest

from ticketd.protocol import config
from ticketd.protocol.moves import offers
from ticketd.protocol.reading import read
from ticketd.protocol.situation import Situation

AT = Situation(datetime(2026, 3, 2, tzinfo=UTC), config.parse({}, {}, "en"))
ORDER = """---
id: T0001
status: {status}
---

### Questions for the Tower

#### Q-1: What is it called?
{answer}
"""


@pytest.mark.parametrize(
    ("status", "answered", "offered"),
    [
        ("PENDING", True, "revise tell"),
        ("IN_PROGRESS", False, "answer tell"),
        ("BLOCKED", False, "answer renew_awaits tell"),
        ("BLOCKED", True, "revise renew tell"),
        ("FAILED", False, "answer renew_awaits reopen"),
        ("FAILED", True, "renew reopen"),
        ("DONE", True, "reopen"),
        ("ABANDONED", False, "reopen"),
    ],
)
def test_what_is_offered(status, answered, offered):
    answer = "- **Answer Q-1**: Ledger" if answered else ""
    text = ORDER.format(status=status, answer=answer)
    order = read.read(text.encode(), "T0001-a.md")
    found = {
        "answer": offers.answer(order, order.question(1), AT),
        "revise": offers.revise(order, order.question(1), AT),
        "renew": offers.renew(order, AT),
        "renew_awaits": offers.renew_awaits(order, AT),
        "reopen": offers.reopen(order, AT),
        "tell": offers.tell(order, AT),
    }
    assert [name for name in found if found[name]] == offered.split()
