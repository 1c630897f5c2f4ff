from datetime import datetime, timedelta

import pytest

from ticketd.protocol import brief, fit_brief
from ticketd.protocol.model import By, Delivery, Event, Message, Order, Report, Status

AT = datetime.fromisoformat("2026-03-02T09:00:00+08:00")
MINUTE = timedelta(minutes=1)


def fitting(*records):
    taken = Event(1, "taken", "here", at=AT)
    return Order("T0001", "Export", Status.DONE, "en", records=(taken, *records))


def begun(number, start):
    facts = (("of", "tip"), ("from", start), ("onto", "next"), ("base", "main"))
    return Event(number, "fit", "begun", facts=facts, at=AT)


@pytest.mark.parametrize(("start", "is_named"), [("tip", True), ("abc123", False)])
def test_a_fit_that_begins_afresh_is_shown_the_one_before(start, is_named):
    passed = Event(3, "fit", "passed", facts=(("commit", "abc123"),), at=AT)
    text = "\n".join(
        fit_brief.parts(fitting(begun(2, "tip"), passed, begun(4, start)), [])
    )
    assert ("git show --remerge-diff abc123" in text) == is_named


def test_a_fit_is_not_told_again_what_its_report_has_answered():
    order = fitting(
        Message(1, text="Mend it", by=By.USER, at=AT),
        Delivery(1, ref="M-1", at=AT),
        Report(1, "Mended", AT + MINUTE),
        begun(2, "tip"),
        Message(2, text="Keep theirs", by=By.USER, at=AT + 2 * MINUTE),
        Delivery(2, ref="M-2", at=AT + 2 * MINUTE),
    )
    text = brief.text(order, "")
    assert "M-1, message from the user (dealt with before this fit):" in text
    assert "M-2, message from the user:" in text
