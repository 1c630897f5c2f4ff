"""Each target takes any bytes, and fails only on a bug."""

import json
import random
from pathlib import Path

from msgspec.structs import replace

from tests.fuzz import generate
from tests.protocol.orders import NAME, NOW, apply, assert_only_added, order_of
from ticketd.channel import wire
from ticketd.errors import BadInput, Unreadable
from ticketd.protocol import views
from ticketd.protocol.model import Answered, By, Receipt, Renewal, SetField, Source
from ticketd.protocol.moves import asking_moves
from ticketd.protocol.reading import read
from ticketd.protocol.reading.document import Document
from ticketd.protocol.situation import highest_number
from ticketd.protocol.writing import linecheck

_ORDERS = [
    path.read_bytes()
    for path in sorted(
        (Path(__file__).parent.parent / "protocol" / "cases").glob("*.md")
    )
]
_MESSAGES = [
    wire.encode(
        method="register",
        params={"order": "T0001", "questions": [1, 2.5e3, None, "退"]},
    )
]


def reader(data):
    """An order is read or refused by name; neither its line ends nor the short cuts
    change what it says.
    """
    try:
        order = order_of(data)
    except Unreadable:
        return
    json.dumps(views.order(order, NAME, 30), ensure_ascii=False).encode()
    assert order_of(b"\r\n".join([*data.splitlines(), b""])) == order
    document = Document(data)
    assert read._records(document) == order.records
    assert order.renews == tuple(
        section.number for section in document.sections_of("renew")
    )


def splicer(data):
    """Any readable order takes a question and its answer, and a receipt for every
    answer that it holds.
    """
    try:
        order = order_of(data)
    except Unreadable:
        return
    if highest_number(order) < 10**8 and order.renew_count < 10**8:
        exchange(random.Random(data), data)
    if receipts := asking_moves.receive(
        order, [question.number for question in order.questions]
    ):
        assert not any(
            question.undelivered for question in apply(data, *receipts).order.questions
        )


def exchange(rng, data):
    """Splices in every kind of record, made of hostile text, and reads each back with a
    fresh reader.
    """
    language = rng.choice(["en", "zh-TW"])
    before = read.read(data, NAME, language)
    first, second = (generate.question(rng, highest_number(before) + n) for n in (1, 2))
    given = generate.answer(rng, first)
    renew = max(before.renews, default=0) + rng.choice([0, 1]) or 1
    late = Answered(
        second.number, replace(generate.answer(rng, second), source=Source.RENEW), renew
    )
    batches = [
        [first, generate.chain(rng), second],
        [Answered(first.number, given), generate.remark(rng, second)],
        [
            late,
            Receipt(
                first.number, replace(given, at=None, source=Source.LOG, relayed=False)
            ),
        ],
        [Renewal(renew, By.USER, generate.text(rng), NOW), generate.remark(rng, first)],
    ]
    after = data
    for batch in batches:
        after = apply(after, *batch, language=language).data
    order = order_of(after)
    written = [each for batch in batches for each in batch]
    assert sorted(map(repr, map(_placeless, order.records))) == sorted(
        map(repr, map(_placeless, [*before.records, *written]))
    )
    assert_only_added(
        data.removeprefix(b"\xef\xbb\xbf"), after.removeprefix(b"\xef\xbb\xbf")
    )
    assert (order.id, order.status, order.title, order.renew_count) == (
        before.id,
        before.status,
        before.title,
        before.renew_count,
    )
    if before.language == "zh-TW":
        mine = {
            each.line
            for each in order.records
            if each in (Answered(first.number, given), late)
        }
        assert len(mine & set(linecheck.answer_lines(Document(after).lines))) == 2
    flagged = apply(
        after, SetField("status", "BLOCKED"), SetField("tower_question", "open")
    )
    cleared = apply(flagged.data, SetField("tower_question", None)).order
    assert (flagged.order.flagged, cleared.flagged, cleared.status) == (
        True,
        False,
        "BLOCKED",
    )


def _placeless(record):
    return replace(
        record, line=0, **({"after": 0} if isinstance(record, Answered) else {})
    )


def decoder(data):
    """A line is refused, or is a message that can be sent on as one line."""
    try:
        message = wire.decode(data)
    except BadInput:
        return
    assert isinstance(message, dict)
    assert json.dumps(message).encode().count(b"\n") == 0


TARGETS = {
    "reader": (reader, _ORDERS),
    "splicer": (splicer, _ORDERS),
    "decoder": (decoder, _MESSAGES),
}
