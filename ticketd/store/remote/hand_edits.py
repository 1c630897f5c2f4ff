"""Edits made by hand in the orders' checkout, to a file that the remote changes."""

from collections import Counter

from ticketd.errors import Unreadable
from ticketd.protocol import names
from ticketd.protocol.model import Answered, Escalation, Order, State, Withdrawal
from ticketd.protocol.reading import read
from ticketd.store import files
from ticketd.store.checkout import Checkout
from ticketd.store.git import working
from ticketd.store.order_file import OrderFile

_DECISIONS = (Answered, Escalation, Withdrawal)


def order_name(checkout: Checkout, path: str) -> str | None:
    directory, _, name = path.rpartition("/")
    if directory == checkout.folder and names.id_of_file(name):
        return name
    return None


def with_decisions(checkout: Checkout) -> list[str]:
    """The orders with a typed answer, or the like, to a committed question."""
    changed = (
        order_name(checkout, path) for path in working.changed_paths(checkout.root)
    )
    orders = [OrderFile(checkout, name) for name in changed if name]
    return [file.relative for file in orders if _has_typed_decision(file)]


def _has_typed_decision(file: OrderFile) -> bool:
    try:
        typed = file.parse(files.read(file.path) or b"")
        in_head = file.committed()
    except Unreadable:
        return False
    if in_head is None:
        return False
    new = Counter(typed.records) - Counter(in_head.records)
    decisions = (each for each in new if isinstance(each, _DECISIONS))
    return any(in_head.find(each.number) for each in decisions)


def carry_over(
    checkout: Checkout, path: str, base: bytes, ours: bytes, theirs: bytes
) -> bytes | None:
    """The remote's file with the edit in it. None if texts or decisions collide."""
    # Where both add lines at one place, as at the end, ours can follow theirs.
    keep_both = bool(base) and _only_adds(base, ours)
    merged = working.merge(base, ours, theirs, keep_both)
    name = order_name(checkout, path)
    if merged is None or name is None:
        return merged
    try:
        orders = [read.read(data, name) for data in (merged, theirs, base)]
    except Unreadable:
        return None
    if not _agrees(*orders):
        return None
    return merged


def _only_adds(base: bytes, edited: bytes) -> bool:
    wanted = base.splitlines()
    found = 0
    for line in edited.splitlines():
        if found < len(wanted) and line == wanted[found]:
            found += 1
    return found == len(wanted)


def _agrees(merged: Order, theirs: Order, base: Order) -> bool:
    """The merge keeps the remote's records and its new answers, with no conflict."""
    if not Counter(theirs.records) <= Counter(merged.records):
        return False
    if not _conflicts(merged) <= _conflicts(theirs):
        return False
    earlier = {question.number: question.answer for question in base.questions}
    now = {question.number: question.answer for question in merged.questions}
    news = [
        each for each in theirs.questions if each.answer != earlier.get(each.number)
    ]
    return all(now.get(each.number) == each.answer for each in news)


def _conflicts(order: Order) -> set[int]:
    return {each.number for each in order.questions if each.state == State.CONFLICT}
