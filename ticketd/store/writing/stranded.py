"""An order has one home. If that is out of reach, nothing goes on in another copy."""

import re
from contextlib import suppress

from ticketd.errors import Refused, Unreadable
from ticketd.protocol.merging import losses, spelling
from ticketd.store.current import Current
from ticketd.store.git import refs, searches
from ticketd.store.git.objects import GitProgram
from ticketd.store.home.home import Home
from ticketd.store.order_file import OrderFile

_TRAILER = "Ticketd-Event"


def require_home(home: Home, file: OrderFile, standing: Current) -> None:
    if home.settings.branch or standing.committed is None:
        return
    branch = _branch_ahead(file, standing) or _branch_left(home, file)
    if branch:
        root = home.main.root
        raise Refused(
            "no-home",
            f"{file.id} lives on the branch {branch}, which is not checked out. "
            f"{file.path} is only a copy of it.",
            f"Merge or delete that branch or, in {root}, run: git switch {branch}",
        )


def _branch_ahead(file: OrderFile, standing: Current) -> str | None:
    """A branch on which ticketd has written records that this copy has never had."""
    root = file.checkout.root
    if not searches.branches_ahead(root, file.relative, _TRAILER):
        return None
    written_on = sorted(map(refs.of_branch, _written_on(file, standing.order.id)))
    homes = searches.branches_ahead(root, file.relative, _TRAILER, written_on)
    here = standing.union.version
    for branch, data in _copies(file, homes).items():
        with suppress(Unreadable):
            there = spelling.as_first_written(here.with_data(data), here)
            # That branch may be from before a loss that was meant.
            if losses.accepts(here.order, there.order):
                continue
            lost = losses.compare(there, here).losses
            if any(losses.is_binding(each.record, there.order) for each in lost):
                return branch
    return None


def _written_on(file: OrderFile, order_id: str) -> set[str]:
    """Idle branches that were checked out when ticketd committed to the order.

    A backup, or a colleague's branch, only points at commits that were made elsewhere.
    """
    root = file.checkout.root
    commits = searches.subjects_committed_on(root, searches.idle_branches(root))
    ours = re.compile(rf"ticketd: {re.escape(order_id)}\b")
    return {branch for branch, subject in commits if ours.match(subject)}


def _branch_left(home: Home, file: OrderFile) -> str | None:
    """The branch that held the order in the main checkout, before that was switched."""
    if file.checkout == home.main:
        return None
    left = searches.branches_left(home.main.root)
    holding = _copies(file, set(left) & searches.idle_branches(file.checkout.root))
    return next((branch for branch in left if branch in holding), None)


def _copies(file: OrderFile, branches: set[str]) -> dict[str, bytes]:
    names = sorted(branches)
    wanted = [f"refs/heads/{branch}:{file.relative}" for branch in names]
    contents = GitProgram(file.checkout.root).blobs(wanted)
    return {name: data for name, data in zip(names, contents, strict=True) if data}
