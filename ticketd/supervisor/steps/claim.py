"""Tests a claim of DONE: the work is on the branch, and that commit passes."""

import os
import re
from collections.abc import Iterator, Sequence

from ticketd.landing import doubts, starts
from ticketd.landing.ledger import Ledger
from ticketd.protocol.model import SUCCEEDED, Edit, Order
from ticketd.protocol.moves import reports
from ticketd.protocol.names import refs
from ticketd.protocol.printed import NOTHING_PRINTED, Printed
from ticketd.protocol.runs import reviews, supervision_moves
from ticketd.protocol.situation import Situation
from ticketd.protocol.text import few_names
from ticketd.store.git import submodules, work_branches, worktrees
from ticketd.store.git.clones import GITLINK, CloneStatus
from ticketd.store.git.work_branches import FileChange
from ticketd.supervisor.night import Night, warning
from ticketd.supervisor.queue import Entry, Snapshot
from ticketd.supervisor.steps import preparing, reviewing, stacker, tidying
from ticketd.workspace import check, leftovers
from ticketd.workspace.workspace import Workspace

_MARKER = re.compile(rb"(?m)^<{7} ")
_UNLENT = "Leave out the host settings that ticketd lent to this workspace"


class SentBack(Exception):
    """`advice` is in ticketd's own words, and is committed. `output` never is."""

    def __init__(
        self, cause: str, advice: str = "", output: Printed = NOTHING_PRINTED
    ) -> None:
        self.cause = cause
        self.why = f"{cause}\n\n{advice}".strip()
        self.output = output


def judge(night: Night, entry: Entry, snapshot: Snapshot) -> None:
    """Reopens the order if the claim does not stand. A PARTIAL one only fails."""
    order = entry.order
    with tidying.workspace_for(night, entry) as space:
        claim = Claim(night, entry, snapshot, space)
        try:
            warnings = claim.test()
        except SentBack as fault:
            _send_back(night, entry, claim.commit, fault)
            return
        if order.status in SUCCEEDED:
            ledger = night.ledger(snapshot)
            reviewed = reviewing.review(night, entry, ledger, claim.commit)
            if reviewed is None:
                return
            entry = reviewed
            warnings += reviews.warnings(entry.order, claim.commit)
            stacker.mark_waiting(night, night.ledger(snapshot), order, claim.commit)

        def record(order: Order, at: Situation) -> list[Edit]:
            ran = bool(night.options.check)
            return supervision_moves.pass_check(order, claim.commit, ran, at)

        entry = night.write_if_unchanged(entry, "check", warning(warnings), record)
        night.say(order.id, f"is {order.status}, and checked at {claim.commit[:9]}")
        for text in warnings:
            night.warn(order.id, text)
        tidying.remove(night, entry, space)


def _send_back(night: Night, entry: Entry, commit: str, fault: SentBack) -> None:
    def record(order: Order, at: Situation) -> list[Edit]:
        return supervision_moves.fail_check(order, commit, fault.why, at)

    night.write_if_unchanged(entry, "check", night.keeping(fault.output), record)
    outcome = "is reopened" if entry.order.status in SUCCEEDED else "cannot land"
    night.say(entry.order.id, f"{outcome}: {fault.cause}")


class Claim:
    def __init__(
        self, night: Night, entry: Entry, snapshot: Snapshot, space: Workspace
    ) -> None:
        self._night = night
        self._entry = entry
        self._snapshot = snapshot
        self._space = space
        self._status = CloneStatus()
        self.commit = worktrees.tip(night.home, space.topic) or ""

    @property
    def _ledger(self) -> Ledger:
        return self._night.ledger(self._snapshot)

    def test(self) -> list[str]:
        """Returns the warnings. Raises `SentBack`."""
        night, space = self._night, self._space
        if space.has_vanished:
            raise SentBack(preparing.VANISHED)
        has_worktree = work_branches.own_worktree(night.home, space.topic)
        if space.exists or has_worktree or not self.commit:
            space.open(worktrees.base_commit(night.home, night.options.base))
        if self._entry.order.status in SUCCEEDED:
            self._require_answers_and_report()
        if space.exists:
            self._require_work_on_branch()
        own = self._own_changes()
        self._require_no_stash(own)
        self._require_only_code(own)
        flaky = []
        if night.options.check:
            self._require_pass()
            flaky = check.flakiness(night.home, self.commit, space.recipe)
        return [*flaky, *self._warnings(own)]

    def _require_answers_and_report(self) -> None:
        order = self._entry.order
        if unread := [each.number for each in order.questions if each.undelivered]:
            raise SentBack(
                f"the worker has not read the answer to {refs(unread)}",
                f"Read it with `ticketd brief {order.id}`, and follow it.",
            )
        if not self._has_report():
            hint = f"Send one with: ticketd report {order.id}"
            raise SentBack("the report is empty", hint)

    def _has_report(self) -> bool:
        """What stood in the report section when the order was taken is only a form."""
        order, file = self._entry.order, self._entry.file
        if order.report:
            return True
        typed = set(reports.text_of(order, file.data()).splitlines())
        taken = next(each for each in order.events if each.kind == "taken")
        name = f"{taken.fact('orders') or ''}:{file.relative}"
        for before in work_branches.texts(self._night.home, [name]):
            typed -= set(reports.text_of(order, before.encode()).splitlines())
        return bool(typed)

    def _require_work_on_branch(self) -> None:
        space = self._space
        status = self._status = space.clone.status()
        if status.branch != space.branch:
            hint = f"Bring your work to {space.branch}."
            raise SentBack("the workspace is not on its branch", hint)
        self._require_resolved()
        if dirty := space.uncommitted(status):
            hint = f"Commit or remove: {few_names(dirty)}"
            raise SentBack("the workspace has uncommitted work", hint)
        if space.clone.is_amid_a_step():
            raise SentBack("a merge or a rebase is unfinished", "See: git status")
        if self._take_off_lent_settings(status.head):
            status = space.clone.status()
        tip = space.agree(status)
        if tip is None:
            raise SentBack(f"the user has added commits to {space.branch} that clash")
        self.commit = tip

    def _require_resolved(self) -> None:
        space = self._space
        paths = (space.path / os.fsdecode(name) for name in space.note.conflicts)
        marked = [
            path.relative_to(space.path).as_posix()
            for path in paths
            if path.is_file() and _MARKER.search(path.read_bytes())
        ]
        if marked:
            raise SentBack(f"conflict markers are left in {few_names(marked)}")

    def _take_off_lent_settings(self, head: str) -> bool:
        """`git add -A` commits them, and the user's own copies would stop the merge."""
        space, home = self._space, self._night.home
        lent = space.note.lent_settings
        if not lent:
            return False
        space.bring_home()
        base = worktrees.base_commit(home, self._night.options.base)
        own = work_branches.own_changes(home, head, self._built_on(head))
        unchanged = [each for each in own if lent.get(each.path) == each.new]
        names = [
            each.path
            for each in unchanged
            if work_branches.blob(home, base, each.path) != each.new
        ]
        if names:
            space.clone.uncommit(names, unchanged[0].start, _UNLENT)
        return bool(names)

    def _built_on(self, commit: str) -> list[str]:
        """The commits at which others' work ends in its history, latest first."""
        ledger, order = self._ledger, self._entry.order
        fork = ledger.commits.fork(commit, ledger.base_of(order).commit)
        known = [*reversed(ledger.built_on(order, commit)), *filter(None, [fork])]
        return list(dict.fromkeys(known))

    def _own_changes(self) -> list[FileChange]:
        if lacking := starts.lacking(self._ledger, self._entry.order, self.commit):
            names = " and ".join(name for name, _ in lacking)
            commits = " ".join(commit for _, commit in lacking)
            raise SentBack(
                f"its branch does not hold the work of {names}",
                f"Unless it is there again, run: git merge {commits}",
            )
        under = self._built_on(self.commit)
        return work_branches.own_changes(self._night.home, self.commit, under)

    def _require_no_stash(self, own: Sequence[FileChange]) -> None:
        """Beside committed work, it is sent back once. After that it is kept."""
        space, stashes = self._space, self._status.stashes
        if stashes and (not own or stashes > space.note.stashes_named):
            space.note.stashes_named = stashes
            space.save()
            hint = (
                "Run `git stash pop` and commit, or `git stash drop` if it is no use."
            )
            raise SentBack("there is work in the stash", hint)

    def _require_only_code(self, own: Sequence[FileChange]) -> None:
        folder = f"{self._entry.file.checkout.folder}/"
        if orders := [each for each in own if each.path.startswith(folder)]:
            raise SentBack(
                f"its branch changes the orders: {few_names([e.path for e in orders])}",
                "They are written only by ticketd's commands. Undo it: git restore"
                f" --source {orders[0].start[:12]} --staged --worktree {folder}",
            )
        links = [each.path for each in own if each.mode == GITLINK]
        if links and self._space.exists:
            declared = submodules.declared(self._space.clone).values()
            if nested := [path for path in links if path not in declared]:
                raise SentBack(
                    f"{few_names(nested)} is a repository of its own, so its files are"
                    " not on the branch",
                    "Run `git rm --cached` on it, remove its .git, and add its files.",
                )
            self._space.keep_submodules()

    def _require_pass(self) -> None:
        space = self._space
        verdict = check.run(self._night.home, self.commit, space.recipe)
        if verdict.failure is None:
            space.note.made_by_check = verdict.made
            return
        advice = "It ran in a clean checkout of your commit."
        if ignored := self._ignored_work():
            advice += (
                f" That lacks these files, which git ignores: {few_names(ignored)}"
            )
        raise SentBack(verdict.failure.cause, advice, verdict.failure.output)

    def _ignored_work(self) -> list[str]:
        space = self._space
        names = leftovers.files(space.path, self._status.ignored)
        return [name for name in names if not space.is_as_set_up(name)]

    def _warnings(self, own: Sequence[FileChange]) -> Iterator[str]:
        command, note = self._night.options.check, self._space.note
        yield from doubts.of(self._ledger, self._entry.order, self.commit, command)
        if moved := [each.path for each in own if each.mode == GITLINK]:
            yield (
                f"it moves the submodule {few_names(moved)}. A commit that the worker"
                " made there is only on this machine, under refs/ticketd/kept/: push it"
            )
        if note.strays:
            yield (
                "while it ran, files changed in your own checkout. If that was the"
                f" worker, its branch lacks them: {few_names(note.strays)}"
            )
        of_setup = set(note.made) - set(note.made_by_check)
        edited = [e for e in self._ignored_work() if os.fsencode(e) in of_setup]
        if edited:
            names = few_names(edited)
            yield f"it has edited ignored files that the set-up made: {names}"
        added = [each.path for each in own if each.kind == "A"]
        if made := [path for path in added if self._space.is_as_set_up(path)]:
            yield f"it commits files that the set-up made: {few_names(made)}"
