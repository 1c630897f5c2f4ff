"""An order's own change: its branch, less the base and its dependencies' work."""

from msgspec import Struct

from ticketd.landing.ledger import Ledger
from ticketd.protocol.model import Order
from ticketd.protocol.runs import results
from ticketd.store.git import merges
from ticketd.store.git.commits import Size


class OwnChange(Struct, frozen=True):
    start: str  # A commit with all that it was built on, which may be on no branch.
    end: str
    size: Size


def of(ledger: Ledger, order: Order, end: str | None = None) -> OwnChange | None:
    """A merged branch may have been deleted. Then the checked commit stands for it."""
    commits = ledger.commits
    end = end or ledger.tip(order) or results.checked_commit(order)
    if not end or not commits.exists(end):
        return None
    under = ledger.built_on(order, end)
    base = ledger.base_of(order)
    if not base.contains(end):
        # The worker may have merged the base in, or an earlier round may have landed.
        under += filter(None, [commits.fork(end, base.code)])
    if not under:
        return None
    start = commits.united(list(dict.fromkeys(under)))
    return OwnChange(start, end, commits.size(start, end))


def as_commit(ledger: Ledger, order: Order, change: OwnChange) -> str:
    """One commit that makes the change, for `git cherry-pick`."""
    root = ledger.commits.root
    return merges.commit(root, change.end, [change.start], _subject(order))


def carry(ledger: Ledger, order: Order, change: OwnChange, onto: str) -> str | None:
    """The change as one commit on top of `onto`. None if it conflicts there."""
    root = ledger.commits.root
    merged = merges.merge(root, onto, change.end, ancestor=change.start)
    if merged.conflicts:
        return None
    return merges.commit(root, merged.tree, [onto], _subject(order))


def _subject(order: Order) -> str:
    return " ".join(f"{order.id}: {order.title or 'work'}".split())
