"""A fit's own steps: getting its merge ready, and testing what its worker has made."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ticketd.landing import doubts
from ticketd.landing.starts import GitStep, Start
from ticketd.protocol.model import Edit, Order
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.runs import fit_moves, fits, results, supervision
from ticketd.protocol.runs.fits import Fit
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import few_names
from ticketd.store.git import merges, refs, work_branches, worktrees
from ticketd.store.git.branches import WORK
from ticketd.store.git.work_branches import FileChange
from ticketd.supervisor.night import Night, warning
from ticketd.supervisor.queue import Entry, Snapshot
from ticketd.supervisor.steps import claim, fleet, preparing, stacker, tidying
from ticketd.supervisor.steps.claim import SentBack
from ticketd.workspace.runner import Failure
from ticketd.workspace.workspace import Workspace

_MARKER = re.compile(r"(?m)^(?:<{7}|>{7}|\|{7})(?: |\r?$)")
_DIVIDER = re.compile(r"(?m)^={7}\r?$")  # It also underlines a heading.
_ONE_SIDED = "it has resolved a conflict by dropping one side"


def _fit_of(entry: Entry) -> Fit:
    fit = fits.unfinished(entry.order)
    assert fit
    return fit


class FitPreparation(preparing.Preparation):
    def _open(self, space: Workspace) -> None:
        night, order, fit = self._night, self.entry.order, _fit_of(self.entry)
        tip = worktrees.tip(night.home, space.topic)
        if not (space.exists or (tip and supervision.has_begun(order))):
            ledger = night.ledger(self._snapshot)
            if tip and not ledger.holds(fit.start, tip):
                ledger.branches.keep(space.topic, tip)
            refs.update(ledger.commits.root, {WORK + space.topic: fit.start})
        super()._open(space)

    def _build(self, space: Workspace, tip: str) -> Failure | None:
        order, fit = self.entry.order, _fit_of(self.entry)
        ledger = self._night.ledger(self._snapshot)
        branches = {worktrees.branch_of(name): commit for name, commit in fit.to}
        branches[worktrees.branch_of(order.id)] = fit.tip
        if ledger.branches.named(ledger.base.name):
            branches[ledger.base.name] = fit.base
        space.lend(branches)
        label = f"{_others(fit)} into {space.branch}"
        steps = [GitStep("merge", fit.onto, label)]
        if ledger.holds(tip, fit.onto):
            return self._set_up(space)
        start = Start(tip, tuple(steps), results.Footing(fit.base))
        left = self._take_steps(space, start)
        if failure := self._set_up(space):
            return failure
        if left:
            self._leave_to_the_worker(space, left)
        space.note.building = False
        space.bring_home()
        return None

    def _write(self, *moves: Move) -> None:
        """Its brief says it all. A message would be in every later brief too."""
        self._told = []
        super()._write(*moves)


def _others(fit: Fit) -> str:
    return few_names([name for name, _ in fit.to]) or "the base"


def judge(night: Night, entry: Entry, snapshot: Snapshot) -> None:
    order, fit = entry.order, _fit_of(entry)
    with tidying.workspace_for(night, entry) as space:
        claimed = _Claim(night, entry, snapshot, space)
        try:
            warnings = claimed.test()
        except SentBack as fault:
            _refuse(night, entry, fault)
            return

        def record(order: Order, at: Situation) -> list[Edit]:
            return fit_moves.accept(order, claimed.commit, at)

        stacker.mark_waiting(night, night.ledger(snapshot), order, fit.tip)
        entry = night.write_if_unchanged(entry, "fit", warning(warnings), record)
        night.say(order.id, f"is fitted to {_others(fit)}, at {claimed.commit[:9]}")
        for text in warnings:
            night.warn(order.id, text)
        tidying.remove(night, entry, space)


def _refuse(night: Night, entry: Entry, fault: SentBack) -> None:
    def record(order: Order, at: Situation) -> list[Edit]:
        return fit_moves.refuse(order, fault.why, at)

    night.write_if_unchanged(entry, "fit", night.keeping(fault.output), record)
    night.say(entry.order.id, f"has its fit sent back: {fault.cause}")


def is_in_vain(entry: Entry, snapshot: Snapshot) -> bool:
    return entry.order.fitting and fleet.has_landed(entry.order, snapshot)


def drop(night: Night, entry: Entry) -> None:
    night.write_if_unchanged(entry, "fit", fit_moves.drop)
    night.say(entry.order.id, "has landed, so it needs no fit")


def give_up(night: Night, entry: Entry, why: str) -> None:
    night.write_if_unchanged(
        entry, "fit", lambda order, at: fit_moves.fail(order, why, at)
    )
    night.say(entry.order.id, f"has failed its fit: {why}")


class _Claim(claim.Claim):
    """A fit stands as any work does, if it also holds all of both sides."""

    def _built_on(self, commit: str) -> list[str]:
        fit = _fit_of(self._entry)
        return [fit.start, fit.onto]

    def _own_changes(self) -> list[FileChange]:
        home, fit = self._night.home, _fit_of(self._entry)
        self._require_exactly_both_sides(fit)
        own = work_branches.own_changes(home, self.commit, [fit.start, fit.onto])
        if marked := [each.path for each in own if self._is_marked(fit, each.path)]:
            raise SentBack(f"conflict markers are left in {few_names(marked)}")
        self._require_the_others_changes(fit)
        return own

    def _require_exactly_both_sides(self, fit: Fit) -> None:
        ledger = self._ledger
        sides = {fit.start: self._entry.order.id, fit.onto: _others(fit)}
        for side, name in sides.items():
            if not ledger.holds(self.commit, side):
                raise SentBack(
                    f"its branch does not hold the commits of {name}",
                    f"Do not rebase or reset. Run: git merge {side}",
                )
        tips = ledger.branches.of_orders
        absent = [
            ledger.commits.outside(commit, list(tips.values()))
            for commit in (self.commit, fit.start, fit.onto)
        ]
        brought = (absent[1] & absent[2]) - absent[0]
        foreign = [
            name
            for name, tip in tips.items()
            if tip in brought and name != self._space.topic
            if not ledger.base.contains(tip)
        ]
        if foreign:
            raise SentBack(
                f"its branch has merged the work of {few_names(foreign)}",
                f"Begin again: git reset --hard {fit.start} && git merge {fit.onto}",
            )

    def _is_marked(self, fit: Fit, path: str) -> bool:
        now, ours, theirs = (
            "".join(work_branches.texts(self._night.home, [f"{commit}:{path}"]))
            for commit in (self.commit, fit.start, fit.onto)
        )
        markers = [len(_MARKER.findall(text)) for text in (now, ours, theirs)]
        dividers = [len(_DIVIDER.findall(text)) for text in (now, ours, theirs)]
        return markers[0] > max(markers[1:]) or dividers[0] > sum(dividers[1:])

    @cached_property
    def _by_git(self) -> merges.Merged:
        fit = _fit_of(self._entry)
        return merges.merge(self._snapshot.commits.root, fit.start, fit.onto)

    def _taken_from(self, side: str) -> list[str]:
        """The files that git would have merged, and that are as `side` has them."""
        paths = self._snapshot.commits.paths
        mended = paths(self._by_git.tree, self.commit) | {*self._by_git.conflicts}
        return sorted(mended - paths(side, self.commit))

    def _require_the_others_changes(self, fit: Fit) -> None:
        """One side of a conflict may be right, so that is questioned only once."""
        undone = self._taken_from(fit.start)
        if lost := [path for path in undone if path not in self._by_git.conflicts]:
            raise SentBack(
                f"it undoes the changes of {_others(fit)} to {few_names(lost)}",
                "Keep them, and change your own work to go with them. They are in:"
                f" git diff {fit.start[:12]}...{fit.onto[:12]}",
            )
        taken = {*undone, *self._taken_from(fit.onto)}
        one_sided = sorted(taken.intersection(self._by_git.conflicts))
        faults = supervision.faults(self._entry.order)
        if one_sided and not any(each.text.startswith(_ONE_SIDED) for each in faults):
            raise SentBack(
                f"{_ONE_SIDED}: {few_names(one_sided)}",
                "Keep what both sides meant. If one side already does that, finish"
                " again, and the user is told.",
            )

    def _warnings(self, own: Sequence[FileChange]) -> Iterator[str]:
        fit, commits = _fit_of(self._entry), self._snapshot.commits
        check = self._night.options.check
        for doubt in doubts.between(commits, self._by_git.tree, self.commit, check):
            yield f"in its fit, {doubt}"
        if theirs := self._taken_from(fit.start):
            yield f"its fit drops the changes of {_others(fit)} to {few_names(theirs)}"
        if ours := self._taken_from(fit.onto):
            yield f"its fit drops its own changes to {few_names(ours)}"
