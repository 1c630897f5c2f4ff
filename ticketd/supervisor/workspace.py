"""Gets an order's worktree ready: its branch, its dependencies' work, its set-up."""

from collections.abc import Sequence
from pathlib import Path

from ticketd.errors import Refused
from ticketd.install.install import carry_over
from ticketd.protocol.model import Asked, Status
from ticketd.protocol.runs import consent, supervision
from ticketd.protocol.runs.dependencies import Node
from ticketd.store.git import work_branches, worktrees
from ticketd.supervisor import lent_files
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry


def unknown_work(night: Night, order_id: str) -> str:
    """The tip of the order's branch, if it has commits that the base lacks."""
    tip = worktrees.tip(night.home, order_id)
    if tip and not work_branches.is_merged(night.home, tip, night.options.base):
        return tip
    return ""


def prepare(night: Night, entry: Entry, needs: Sequence[str]) -> Path | None:
    """None if the user has to decide something first. Repeating it is harmless."""
    order = entry.order
    taken = supervision.latest(order, "taken")
    if taken and (found := taken.fact("found")):
        question = consent.to_reuse(
            worktrees.branch_of(order.id), found, order.language
        )
        if not _agreed(night, entry, question):
            return None
    path = worktrees.ensure(night.home, order.id, night.options.base).path
    if work_branches.is_prepared(path):
        if needs and _can_start_afresh(night, entry, path):
            return path if _merge_all(night, entry, path, needs) else None
        return path
    work_branches.catch_up(night.home, path, night.options.base)
    if not _merge_all(night, entry, path, needs):
        return None
    lent_files.note(path, carry_over(night.home.worktrees[0][0], path))
    if night.options.setup:
        result = night.chores(entry, path).run("setup", night.options.setup, path)
        if not result.passed:
            raise Refused("not-set-up", result.failure)
    work_branches.mark_prepared(path)
    return path


def _can_start_afresh(night: Night, entry: Entry, path: Path) -> bool:
    """It was sent back or renewed, and its last worker left nothing half done."""
    if supervision.runs(supervision.current_attempt(entry.order)):
        return False
    on_its_branch = work_branches.head(path) == worktrees.tip(
        night.home, entry.order.id
    )
    return on_its_branch and not work_branches.uncommitted(path)


def _merge_all(night: Night, entry: Entry, path: Path, needs: Sequence[str]) -> bool:
    """False if the user has to decide about a conflict first."""
    for order_id in needs:
        merged = _merge(night, entry, path, order_id)
        if not merged:
            return False
    return True


def _merge(night: Night, entry: Entry, path: Path, order_id: str) -> bool:
    tip = worktrees.tip(night.home, order_id)
    # Merged again after a squash, it would undo or clash with the user's later edits.
    if not tip or work_branches.has_work_of(night.home, tip, work_branches.head(path)):
        return True
    branch = worktrees.branch_of(order_id)
    conflicts = work_branches.merge(path, branch)
    if not conflicts:
        return True
    question = consent.to_merge(branch, conflicts, entry.order.language)
    return _agreed(night, entry, question)


def _agreed(night: Night, entry: Entry, question: Asked) -> bool:
    if consent.is_given(entry.order, question):
        return True
    order = night.write(entry, "ask", consent.seeking(question)).order
    if order.status == Status.PAUSED:
        night.say(order.id, "is PAUSED, as the user has chosen")
    return False


def for_checking(night: Night, entry: Entry) -> Path:
    """The worktree. It is made and set up again if somebody has removed it."""
    worktree = worktrees.ensure(night.home, entry.order.id, night.options.base)
    if worktree.created and night.options.setup:
        night.chores(entry, worktree.path).run(
            "setup", night.options.setup, worktree.path
        )
        work_branches.mark_prepared(worktree.path)
    return worktree.path


def remove_merged(night: Night, entries: Sequence[Entry]) -> None:
    """Removes the clean worktrees of checked orders whose branches the base has."""
    for entry in entries:
        order = entry.order
        path = worktrees.path_of(night.home, order.id)
        if not (order.supervised and Node.of(order).released and path.is_dir()):
            continue
        tip = work_branches.head(path)
        if not work_branches.has_work_of(night.home, tip, night.options.base):
            continue
        if not work_branches.uncommitted(path):
            work_branches.remove(night.home, path)
            night.say(order.id, "is merged, so its worktree is removed")
