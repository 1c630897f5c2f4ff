"""What people say to a worker outside an answer, and whether it has arrived.

There are three kinds: a message (`M-1`), a Renew's instruction (`R-1`), and the user's
note on a batch of answers (`N-3` under Q-3, then `N-3.2`). All arrive the same way.
Only a message ends a wait early, and holds `finish` up; and so does a note, in an order
that has gone on under an assumption.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct

from ticketd.errors import Refused, bad_input
from ticketd.protocol import inputs, limits
from ticketd.protocol.effective import only
from ticketd.protocol.model import By, Delivery, Edit, Message, Note, Order, Renewal
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import aware, is_blank

_EVER = datetime.min.replace(tzinfo=UTC)


class Incoming(Struct, frozen=True):
    ref: str
    kind: str  # message, instruction or note
    text: str
    by: By | None
    at: datetime | None
    delivered: bool

    @property
    def sender(self) -> str:
        names: dict[str | None, str] = {"tower": "the Tower", "auto": "ticketd"}
        return names.get(self.by, "the user")


def for_worker(order: Order) -> list[Incoming]:
    """By time, so that what supersedes is read last. The undated come first.

    Within a second the log decides, and what has no place in it comes first.
    """
    places = {each.ref: each.line for each in order.messages}
    for event in order.events:
        if event.kind == "status" and (number := event.fact("renew")):
            places[f"R-{number}"] = event.line
    delivered = {each.ref for each in only(Delivery, order.records)}
    found = []

    def add(ref: str, kind: str, text: str, by: By | None, at: datetime | None) -> None:
        if text:
            found.append(Incoming(ref, kind, text, by, at, ref in delivered))

    for renewal in only(Renewal, order.records):
        ref = f"R-{renewal.number}"
        add(ref, "instruction", renewal.instruction, renewal.by, renewal.at)
    notes: Counter[int] = Counter()
    for note in only(Note, order.records):
        notes[note.number] += 1
        ref = f"N-{note.number}"
        if notes[note.number] > 1:
            ref += f".{notes[note.number]}"
        add(ref, "note", note.text, By.USER, note.at)
    for message in order.messages:
        add(message.ref, "message", message.text, message.by, message.at)
    return sorted(
        found,
        key=lambda each: (aware(each.at or _EVER, _EVER), places.get(each.ref, 0)),
    )


def undelivered(order: Order) -> list[Incoming]:
    return [each for each in for_worker(order) if not each.delivered]


def unseen(order: Order) -> list[Incoming]:
    """What the worker has yet to get, and may not finish without."""
    kinds = ["message"]
    if any(question.assumed for question in order.questions):
        kinds.append("note")
    return [each for each in undelivered(order) if each.kind in kinds]


def tell(order: Order, text: str, by: By, at: Situation) -> list[Edit]:
    text = inputs.clean(text, "The message", limits.TEXT_CHARS)
    if is_blank(text):
        raise bad_input("The message is empty.", "Send it on stdin, or with --file.")
    if order.finished:
        raise Refused(
            "order-finished",
            f"{order.id} is {order.status}: no worker would read a message.",
            f"To send it back with this text, run: ticketd reopen {order.id} --by {by}",
        )
    waiting = [(each.text, each.by) for each in unseen(order)]
    if waiting[-1:] == [(text, by)]:
        return []  # The command is being repeated.
    return [next_message(order, text, by, at)]


def next_message(order: Order, text: str, by: By, at: Situation) -> Message:
    number = 1 + max((each.number for each in order.messages), default=0)
    return Message(number, text, by, at.now)


def deliver(order: Order, refs: Iterable[str], at: Situation) -> list[Edit]:
    """Receipts for those of these that have none."""
    wanted = set(refs)
    return [
        Delivery(int(each.ref[2:].partition(".")[0]), each.ref, at.now)
        for each in undelivered(order)
        if each.ref in wanted
    ]
