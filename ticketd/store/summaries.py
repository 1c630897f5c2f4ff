"""What the listing keeps of each order."""

import hashlib
import pickle
from collections.abc import Iterator
from typing import Any, NamedTuple

from ticketd.errors import TicketdError
from ticketd.protocol import config, views
from ticketd.protocol.runs import accounting, supervision, timeline
from ticketd.store import current
from ticketd.store.checkout import Checkout
from ticketd.store.order_file import OrderFile

_ORDERS_A_CALL = 1000


class Summary(NamedTuple):
    heading: dict[str, Any]  # The order without its questions. Empty if unreadable.
    problem: str | None = None
    lost: str | None = None  # A warning that a commit has lost records.
    live: bool = False  # Someone has still to answer, receive or resume something.
    has_questions: bool = False
    keys: tuple[str, ...] = ()  # Those of its answered questions.
    fingerprint: int = 0
    pickled: bytes = b""  # The order, and what is committed of it.
    in_head: bool = False  # Some version of it is committed.
    in_hand: bool = False  # `work` has it, and has yet to finish or to check it.
    last_record: float = 0  # The time of its latest record, in seconds.
    is_committed: bool = False  # It has records, and its file is just as in HEAD.


def of(checkout: Checkout, names: list[str]) -> Iterator[tuple[str, Summary, bool]]:
    """Each name, its summary, and whether that holds for as long as the file does."""
    _ = checkout.config  # If that is broken, it is no fault of one order's.
    for start in range(0, len(names), _ORDERS_A_CALL):
        drafts = {}
        for name in names[start : start + _ORDERS_A_CALL]:
            try:
                drafts[name] = current.draft(checkout, name)
            except TicketdError as error:
                yield name, Summary({}, str(error)), True
        committed = current.committed(checkout, list(drafts))
        for (name, (file, in_flight)), known in zip(
            drafts.items(), committed, strict=True
        ):
            try:
                standing = current.unite(checkout, file, known, in_flight)
                summary = _summary(OrderFile(checkout, name), standing)
            except TicketdError as error:
                summary = Summary({}, str(error))
            yield name, summary, not in_flight


def _summary(file: OrderFile, standing: current.Current) -> Summary:
    order = standing.order
    timeout = config.timeout_minutes(order.timeout, file.checkout.config)
    heading = views.heading(order, file.relative, timeout)
    heading["checkout"] = str(file.checkout.root)
    lost = standing.loss_warning
    in_head = standing.committed is not None
    if not order.records:
        return Summary(heading, lost=lost, in_head=in_head)
    committed = standing.committed.order if standing.committed else None
    answered = [question.asked for question in order.questions if question.answer]
    return Summary(
        heading,
        lost=lost,
        live=accounting.is_live(order),
        has_questions=bool(order.questions or order.chains),
        keys=tuple(asked.key for asked in answered if asked.key),
        fingerprint=int.from_bytes(
            hashlib.sha256(standing.union.version.data).digest()
        ),
        pickled=pickle.dumps((order, committed)),
        in_head=in_head,
        in_hand=supervision.is_in_hand(order),
        is_committed=standing.is_committed and committed is not None,
        last_record=timeline.last_record(order),
    )
