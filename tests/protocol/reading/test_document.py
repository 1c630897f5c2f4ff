import pytest

from tests.protocol.orders import EN, ZH, apply, order_of, view_of
from ticketd.protocol.model import Answer, Answered, By
from ticketd.protocol.reading.document import Document
from ticketd.protocol.writing import linecheck

BODY = """## Tower addendum (Renew #1)
- **Answer Q-2**: Later (by user)
## Report
### Questions for the Tower
#### Q-1: Which?
- Options:
  - [A] Keep
  - [B] Drop
- Multiple choice: no
- **Channel**: file
- **Revised Q-1 #2**: [B] Drop (2026-03-02 09:00; user)
#### Q-2: When?
### Interaction log
- [09:00] Q-1 #2: Which? → A (user): [B] Drop
"""


@pytest.mark.parametrize("space", ["\xa0", "\u3000", "\u202f"])
def test_odd_spaces_read_like_clean_ones(space):
    assert len(order_of(BODY).records) == 6
    assert view_of(BODY.replace(" ", space)) == view_of(BODY)


@pytest.mark.parametrize("gap", [" \xa0", "\u3000 ", "\u3000\u3000"])
def test_a_mix_of_spaces_after_a_mark(gap):
    order = order_of(f"{EN}####{gap}Q-1: Which?\n-{gap}**Answer Q-1**: This\n")
    assert order.question(1).answer.text == "This"


def test_an_answer_under_such_a_heading_is_shown_to_control_tower():
    before = ZH.replace("### ", "###\u3000") + "####\u3000Q-1：哪個？\n"
    data = apply(before, Answered(1, Answer((), "這個", By.USER, None))).data
    assert data.startswith(before.encode())
    assert list(linecheck.answer_lines(Document(data).written).values()) == [1]
