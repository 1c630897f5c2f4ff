"""Gets an order's workspace ready: its branch, its dependencies' work, its set-up."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ticketd.landing import starts
from ticketd.landing.starts import GitStep, Start
from ticketd.protocol import limits, messages
from ticketd.protocol.model import By, Edit, Order, Status
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.runs import consent, machines, results, supervision
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import few_names
from ticketd.store.git import refs, work_branches, worktrees
from ticketd.supervisor.night import Night, warning
from ticketd.supervisor.queue import Entry, Snapshot
from ticketd.supervisor.steps import strays, tidying
from ticketd.workspace import places
from ticketd.workspace.runner import Failure
from ticketd.workspace.workspace import Workspace

VANISHED = "its workspace has vanished, with whatever was not yet on its branch"


def unknown_work(night: Night, order_id: str, base: str) -> str:
    """The tip of the order's branch, if it has commits that the base lacks."""
    tip = worktrees.tip(night.home, order_id)
    if tip and not refs.contains(night.home.main_root, base, tip):
        return tip
    return ""


def may_begin(night: Night, entry: Entry) -> bool:
    """False if the user has to decide about a branch of unknown origin first."""
    order = entry.order
    taken = supervision.latest(order, "taken")
    if order.fitting or not (taken and (found := taken.fact("found"))):
        return True
    branch = worktrees.branch_of(order.id)
    question = consent.to_reuse(branch, found, order.language)
    if consent.is_given(order, question):
        return True
    order = night.write(entry, "ask", consent.seeking(question)).order
    if order.status == Status.PAUSED:
        night.say(order.id, "is PAUSED, as the user has chosen")
    return False


class Preparation:
    """Repeating it is harmless. `entry` follows what it writes to the order."""

    def __init__(self, night: Night, entry: Entry, snapshot: Snapshot) -> None:
        self.entry = entry
        self.moves: list[Move] = []  # To be written with the run's start.
        self._night = night
        self._snapshot = snapshot
        self._told: list[str] = []  # For the worker.

    def run(self) -> Path | Failure:
        night = self._night
        with tidying.workspace_for(night, self.entry) as space:
            work_branches.require_free(night.home, space.topic)
            self._open(space)
            status = space.clone.status()
            is_settled = space.is_settled(status)
            tip = space.agree(status) if is_settled else None
            if is_settled and tip is None:
                self._told.append(
                    f"The user has added commits to {space.branch} that clash with"
                    " yours. First merge them: git merge"
                    f" {worktrees.tip(night.home, space.topic)}"
                )
            failure = self._build(space, tip) if tip else self._set_up(space)
            if failure:
                return failure
            self._write()
            strays.note_before_run(space)
            return space.path

    def _open(self, space: Workspace) -> None:
        night, order_id = self._night, space.order_id
        if space.has_vanished:
            night.warn(order_id, VANISHED)
            self._told.append(
                f"Your workspace has vanished, and was made again from {space.branch}."
                " Look at `git log`, and redo what is missing."
            )
            self._write(warning([VANISHED]))
        elif not space.exists and (kept := places.kept(night.home, order_id)):
            self._told.append(
                "Your workspace is new. The files that were not committed in the last"
                f" one are in ../kept/{kept.name}."
            )
        other = machines.taken_from(self.entry.order)
        if other and not space.exists and not supervision.has_begun(self.entry.order):
            self._told.append(
                f"This order was on the machine {other}, and what it has not pushed is"
                " not here. Look at `git log`, redo what is missing, and finish."
            )
        self._write()
        space.open(worktrees.base_commit(night.home, night.options.base))

    def _build(self, space: Workspace, tip: str) -> Failure | None:
        """Puts the branch on the commits that the order is built from."""
        order = self.entry.order
        ledger = self._night.ledger(self._snapshot)
        start = starts.of(ledger, order)
        footing = start.footing
        branches = {worktrees.branch_of(id): each for id, each in footing.dependencies}
        if base := ledger.branches.named(footing.base_name):
            branches[footing.base_name] = base
        space.lend(branches)
        left: Sequence[GitStep] = ()
        is_moving = start.begin != tip or bool(start.steps)
        if is_moving:
            left = self._take_steps(space, start)
        if failure := self._set_up(space):
            return failure
        if left:
            self._leave_to_the_worker(space, left)
        record = partial(_build_on, start)
        if is_moving:
            self._write(record)
            space.note.building = False
            space.bring_home()
        else:
            self.moves.append(record)
        return None

    def _take_steps(self, space: Workspace, start: Start) -> list[GitStep]:
        """Returns those from the first that git cannot take alone."""
        space.begin_building()
        space.clone.reset(start.begin)  # It also undoes the set-up's edits.
        for number, step in enumerate(start.steps):
            if not space.clone.apply(*step):
                space.clone.abort(step.verb)
                return list(start.steps[number:])
        return []

    def _leave_to_the_worker(self, space: Workspace, steps: Sequence[GitStep]) -> None:
        """Only now, since a set-up may not get past conflict markers."""
        first, *later = steps
        if space.clone.apply(*first):
            lines = []
        elif conflicts := space.clone.status().unmerged:
            space.note.conflicts = list(map(os.fsencode, conflicts))
            lines = [
                f"git {first.verb} of {first.label} is under way, with conflicts in"
                f" {few_names(conflicts)}. First resolve them, keeping the intent of"
                " both sides, and commit."
            ]
        else:
            lines, later = [], list(steps)
        lines += [
            f"For {step.label}, run `git {step.verb} {step.commit}`, and resolve any"
            " conflicts."
            for step in later
        ]
        self._told += lines
        space.note.setup = None  # Those commits have not had it.

    def _set_up(self, space: Workspace) -> Failure | None:
        return space.set_up(partial(self._night.warn, space.order_id))

    def _write(self, *moves: Move) -> None:
        """With what the worker has yet to be told."""
        if self._told:
            moves = (*moves, partial(_tell, "\n\n".join(self._told)))
            self._told = []
        if moves:
            self.entry = self._night.write_if_unchanged(self.entry, "built", *moves)


def _build_on(start: Start, order: Order, at: Situation) -> list[Edit]:
    return results.build_on(order, start.footing, at)


def _tell(text: str, order: Order, at: Situation) -> list[Edit]:
    return [messages.next_message(order, text[: limits.TEXT_CHARS], By.AUTO, at)]
