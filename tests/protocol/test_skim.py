"""A skim gives up, or says what the reader says."""

import itertools

import pytest

from tests.lint.scenes import HEAD, answer, question
from ticketd.protocol import views
from ticketd.protocol.reading import read, skim
from ticketd.protocol.reading.document import Document
from ticketd.protocol.runs import supervision, timeline

NAME = "T0001-invoices.md"
DONE = HEAD.replace("IN_PROGRESS", "DONE")
LOG = "\n## ticketd log\n\n"
PARTS = [
    question(1),
    answer(1),
    answer(1, "[B] No"),
    answer(1, "TBD"),
    answer(1).replace("- ", "* ", 1),
    answer(1).replace("- ", "  - ", 1),
    question(1) + answer(1),
    question(2) + "- Key: column\n" + answer(2),
    "\n```\n",
    "\n<!--\n",
    "\n### Notes\n",
    LOG + "- **Event #1**: taken here (2026-03-02T23:00:00-11:00)\n",
    LOG + "- **Event #2**: released (2026-03-01T09:00:00+08:00)\n",
]


def skimmed(text):
    return skim.skim(Document(text.encode()), NAME, "en")


def test_whatever_is_skimmed_has_nothing_left_to_do():
    count = 0
    for parts in itertools.product(PARTS, repeat=3):
        text = DONE + "".join(parts)
        if found := skimmed(text):
            count += 1
            order = read.read(text.encode(), NAME)
            assert views.heading(found.order, "", 0) == views.heading(order, "", 0), (
                text
            )
            assert not supervision.is_in_hand(order), text
            assert not any(each.asked.key for each in order.questions), text
            assert timeline.last_record(order) < found.quiet_since, text
    assert count > 50


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (DONE + question(1) + answer(1) + PARTS[-2] + PARTS[-1], True),
        (HEAD + question(1) + answer(1), False),
    ],
)
def test_only_a_finished_order_is_skimmed(text, expected):
    assert bool(skimmed(text)) == expected
