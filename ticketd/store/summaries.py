"""Reads the orders for the listing. A warm listing does not load this."""

import hashlib
import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ticketd.errors import TicketdError, Unreadable
from ticketd.protocol import config, views
from ticketd.protocol.merging import damage
from ticketd.protocol.merging.version import Version
from ticketd.protocol.model import Order
from ticketd.protocol.reading import skim
from ticketd.protocol.reading.document import Document
from ticketd.protocol.runs import accounting, supervision, timeline
from ticketd.protocol.text import same_text
from ticketd.store import current
from ticketd.store.checkout import Checkout
from ticketd.store.git.objects import GitProgram, is_blob
from ticketd.store.history.versions import History

_ORDERS_A_CALL = 1000


class Summary(NamedTuple):
    """The fields of `listing.Row`, which explains them."""

    heading: dict[str, Any]
    problem: str | None = None
    lost: str | None = None
    live: bool = False
    has_questions: bool = False
    keys: tuple[str, ...] = ()
    fingerprint: int = 0
    pickled: bytes = b""
    in_head: bool = False
    in_hand: bool = False
    quiet_since: float = 0
    is_committed: bool = False
    is_skimmed: bool = False


def of(
    checkout: Checkout, history: History, names: Sequence[str], skims: bool = True
) -> Iterator[tuple[str, Summary, bool]]:
    """Each name, its summary, and whether that holds for as long as the file does."""
    _ = checkout.config  # If that is broken, it is no fault of one order's.
    stored = {}
    if history.tip.commit and len(names) > _ORDERS_A_CALL:
        stored = GitProgram(checkout.root).files(history.tip.commit, [checkout.folder])
    for start in range(0, len(names), _ORDERS_A_CALL):
        drafts = {}
        for name in names[start : start + _ORDERS_A_CALL]:
            try:
                drafts[name] = current.draft(checkout, name)
            except TicketdError as error:
                yield name, Summary({}, str(error)), True
        settled = [file for file, in_flight in drafts.values() if not in_flight]
        for name, summary in (
            _skimmed(checkout, history, settled, stored) if skims else ()
        ):
            del drafts[name]
            yield name, summary, True
        del settled
        committed = current.committed(checkout, list(drafts), history)
        for name, known in zip(list(drafts), committed, strict=True):
            file, in_flight = drafts.pop(name)  # Once parsed, it takes much memory.
            try:
                standing = current.unite(checkout, file, known, in_flight)
                summary = _summary(checkout, standing)
            except TicketdError as error:
                summary = Summary({}, str(error))
            yield file.name, summary, not in_flight


def _skimmed(
    checkout: Checkout, history: History, drafts: list[Version], stored: dict[str, str]
) -> Iterator[tuple[str, Summary]]:
    """The finished orders whose files are just as they are committed.

    `stored` has blob IDs by path. Where one fits, git need not be asked for the blob.
    """
    if history.tip.commit is None:
        return
    found = {}
    for file in drafts:
        with suppress(Unreadable):
            # Not `file.document`, which would stay in memory with the file.
            skimmed = skim.skim(Document(file.data), file.name, file.language)
            if skimmed and not damage.conflict_lines(file.data):
                found[f"{checkout.folder}/{file.name}"] = file, skimmed
    unsure = [
        path
        for path, (file, _) in found.items()
        if not is_blob(stored.get(path, ""), file.data)
    ]
    contents = GitProgram(checkout.root).in_commit(history.tip.commit, unsure)
    committed = dict(zip(unsure, contents, strict=True))
    for path, (file, skimmed) in found.items():
        if path not in committed or same_text(file.data, committed[path]):
            summary = Summary(
                _heading(checkout, file.name, skimmed.order),
                has_questions=skimmed.has_questions,
                fingerprint=_fingerprint(file),
                in_head=True,
                quiet_since=skimmed.quiet_since,
                is_committed=True,
                is_skimmed=True,
            )
            yield file.name, summary


def _summary(checkout: Checkout, standing: current.Current) -> Summary:
    order = standing.order
    heading = _heading(checkout, standing.file.name, order)
    lost = standing.loss_warning
    in_head = standing.committed is not None
    if not (order.records or order.agent):  # The heading has all else that `work` asks.
        return Summary(heading, lost=lost, in_head=in_head)
    committed = standing.committed_order
    answered = [question.asked for question in order.questions if question.answer]
    return Summary(
        heading,
        lost=lost,
        live=accounting.is_live(order),
        has_questions=bool(order.questions or order.chains),
        keys=tuple(asked.key for asked in answered if asked.key),
        fingerprint=_fingerprint(standing.union.version),
        pickled=pickle.dumps((order, committed)),
        in_head=in_head,
        in_hand=supervision.is_in_hand(order),
        is_committed=standing.is_committed and committed is not None,
        quiet_since=timeline.last_record(order),
    )


def _heading(checkout: Checkout, name: str, order: Order) -> dict[str, Any]:
    timeout = config.timeout_minutes(order.timeout, checkout.config)
    heading = views.heading(order, f"{checkout.folder}/{name}", timeout)
    return heading | {"checkout": str(checkout.root)}


def _fingerprint(version: Version) -> int:
    return int.from_bytes(hashlib.sha256(version.data).digest())
