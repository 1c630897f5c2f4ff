"""An order has one home. If that is out of reach, nothing goes on in another copy."""

import os
import re
from contextlib import suppress

from ticketd.errors import Refused, Unreadable
from ticketd.protocol.merging import losses, spelling
from ticketd.store.current import Current
from ticketd.store.git import program, refs
from ticketd.store.git.objects import GitProgram
from ticketd.store.home.home import Home
from ticketd.store.order_file import OrderFile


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
    if not _with_new_writes(file, ["--branches"]):
        return None
    written_on = _written_on(file, standing.order.id, _idle_branches(file))
    homes = _with_new_writes(file, sorted(map(refs.of_branch, written_on)))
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


def _with_new_writes(file: OrderFile, branches: list[str]) -> set[str]:
    """Those with a commit of ticketd's to the file that HEAD lacks.

    Git names only one branch for a commit that several have.
    """
    if not branches:
        return set()
    log = program.run(
        file.checkout.root,
        *("log", "--format=%S", "--no-show-signature", "--grep=^Ticketd-Event:"),
        *(*branches, "--not", "HEAD", "--", file.relative),
    )
    return {name.removeprefix("refs/heads/") for name in os.fsdecode(log).split()}


def _written_on(file: OrderFile, order_id: str, branches: set[str]) -> set[str]:
    """Those that were checked out when ticketd committed to the order.

    A backup, or a colleague's branch, only points at commits that were made elsewhere.
    """
    if not branches:
        return set()
    reflogs = program.run(
        file.checkout.root,
        *("log", "--walk-reflogs", "--format=%gD %gs", "--no-show-signature"),
        *(*map(refs.of_branch, sorted(branches)), "--"),
    )
    entry = r"(?m)^refs/heads/(\S+)@\{[^}]*\} commit[^:]*: ticketd: "
    return set(re.findall(rf"{entry}{re.escape(order_id)}\b", os.fsdecode(reflogs)))


def _branch_left(home: Home, file: OrderFile) -> str | None:
    """The branch that held the order in the main checkout, before that was switched."""
    if file.checkout == home.main:
        return None
    reflog = program.attempt(
        home.main.root, "reflog", "--format=%gs", "--max-count=1000"
    )
    left = re.findall(
        r"(?m)^checkout: moving from (\S+) to", os.fsdecode(reflog.stdout)
    )
    holding = _copies(file, set(left) & _idle_branches(file))
    return next((branch for branch in left if branch in holding), None)


def _idle_branches(file: OrderFile) -> set[str]:
    """Those that no work tree has checked out."""
    shown = "--format=%(refname:lstrip=2) %(worktreepath)"
    listed = program.text(file.checkout.root, "for-each-ref", shown, "refs/heads")
    pairs = (line.partition(" ") for line in listed.split("\n"))
    return {branch for branch, _, worktree in pairs if branch and not worktree}


def _copies(file: OrderFile, branches: set[str]) -> dict[str, bytes]:
    names = sorted(branches)
    wanted = [f"refs/heads/{branch}:{file.relative}" for branch in names]
    contents = GitProgram(file.checkout.root).blobs(wanted)
    return {name: data for name, data in zip(names, contents, strict=True) if data}
