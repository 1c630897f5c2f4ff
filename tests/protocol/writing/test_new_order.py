import pytest

from tests.protocol.orders import order_of
from ticketd.protocol.writing.new_order import Draft, text_of


@pytest.mark.parametrize(
    "frontmatter",
    [
        "id: T0009\nstatus: DONE\ndepends_on:\n  - T0001\naffects_files: [src/]",
        "{id: T0009, status: DONE, depends_on: [T0001], affects_files: [src/]}",
    ],
)
def test_frontmatter_in_the_body_is_merged(frontmatter):
    draft = Draft("Export", f"---\n{frontmatter}\n---\n\nDo it.", after=("T0002",))
    data = text_of(draft, "T0003", "en")
    order = order_of(data)
    assert (order.id, order.status, order.affects_files) == (
        "T0003",
        "PENDING",
        ("src/",),
    )
    assert order.depends_on == ("T0001", "T0002")
    assert data.count(b"---\n") == 2
    assert b"\n\nDo it.\n" in data


def test_a_body_that_begins_with_a_rule_is_kept():
    body = "---\nRead this first.\n---"
    assert body.encode() in text_of(Draft("Export", body), "T0001", "en")
