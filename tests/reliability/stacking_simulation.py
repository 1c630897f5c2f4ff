"""The supervisor's simulation with `ticketd/next`: a base that moves, results that
clash, fits, and orders that are cancelled. It holds promises 5 to 7.

To replay a failure: python -m tests.reliability.stacking_simulation SEED
"""

import sys
from contextlib import ExitStack, nullcontext
from itertools import combinations
from types import SimpleNamespace
from unittest import mock

from tests.reliability import supervisor_simulation
from tests.reliability.promises import require
from tests.reliability.supervisor_code import BASE, Code
from tests.reliability.supervisor_world import MACHINE, World
from ticketd.errors import Refused
from ticketd.landing import ledger, next_branch, rounds, stack
from ticketd.landing.halving import NobodysFault
from ticketd.protocol.model import By, SetField, Status, Withdrawal
from ticketd.protocol.moves import transitions
from ticketd.protocol.runs import (
    fit_moves,
    fits,
    stacking,
    supervision,
)
from ticketd.protocol.runs.scheduling import Case, Next, Step
from ticketd.store.git import checkouts, merges, refs
from ticketd.store.git.branches import NEXT
from ticketd.store.git.merges import Merged, Stacked
from ticketd.supervisor.steps import stacker
from ticketd.workspace.runner import Failure

MAIN = "main"
WEIGHTS = {"push": 1.5, "cancel": 0.5, "leave_out": 2, "reopen_partner": 3}


class ClashingCode(Code):
    """Each commit of work has an author, and some pairs of authors clash.

    It also stands for git's merges and for the check.
    """

    def __init__(self, rng, names):
        super().__init__(MACHINE)
        pairs = list(map(frozenset, combinations([MAIN, *names], 2)))
        self.conflicting = {pair for pair in pairs if rng.random() < 0.25}
        self.failing = {pair for pair in pairs if rng.random() < 0.15}
        self.root = self
        self.base = BASE
        self.authors = {}
        self.mending = set()  # The commits of fits.
        self.stacked = {}
        self.passed = set()
        self.is_flaky = lambda: rng.random() < 0.03

    def new(self, *parents, author=None):
        name = f"c{len(self.history)}"
        self.history[name] = {name}.union(*(self.history[each] for each in parents))
        if author:
            self.authors[name] = author
        return name

    def commit(self, order_id, *merged):
        author = None if merged else order_id
        tip = self.of_orders[order_id]
        self.of_orders[order_id] = self.new(tip, *merged, author=author)

    def named(self, name):
        return self.base if name == MAIN else None

    commit_of = named

    def authors_in(self, commit, but=BASE):
        own = self.history[commit] - self.history[but]
        return {self.authors[each] for each in own if each in self.authors}

    def paths(self, start, end):
        return self.authors_in(end, but=start)

    def merge(self, ours, theirs):
        left, right = self.authors_in(ours, theirs), self.authors_in(theirs, ours)
        clashing = [a for a in left for b in right if {a, b} in self.conflicting]
        return Merged("tree", sorted(clashing))

    def united(self, commits):
        name = "+".join(commits)
        self.history[name] = set().union(*(self.history[each] for each in commits))
        return name

    def conflicts(self, ours, theirs, _along):
        return self.merge(ours, theirs).conflicts

    def is_green(self, commit):
        """A fit mends a pair that it has both of. So does a worker that has both."""
        present = self.authors_in(commit)
        menders = self.history[commit] & {*self.mending, *self.authors}
        return all(
            any(pair <= self.authors_in(each) for each in menders)
            for pair in self.failing
            if pair <= present
        )

    def has_passed(self, commit):
        return commit in self.passed

    def once(self, commit, alone):
        if not self.is_green(commit) or (not alone and self.is_flaky()):
            return Failure("a test fails")
        self.passed.add(commit)
        return None


def _stacked(code, order_id, tip, tree, parents, _subject):
    made = Stacked(order_id, tip, code.new(*parents), tree, tuple(parents))
    code.stacked[made.commit] = made
    return made


def _read(code, commit, _base):
    below = code.stacked.get(commit)
    return (*_read(code, below.parents[0], None), below) if below else ()


def _set_refs(code, commits):
    for ref, commit in commits.items():
        kept = code.tips if ref == NEXT else code.marks
        kept.pop(ref, None)
        kept.update({ref: commit} if commit else {})


def _locate(home, order_id):
    return SimpleNamespace(read=lambda: home.orders[order_id])


_GIT = [  # Each function that would call git, and what stands in for it.
    (ledger, "locate", _locate),
    (merges, "merger", lambda code, onto: nullcontext(code)),
    (merges, "commit", lambda code, _, parents, __: code.new(*parents)),
    (merges, "stack", _stacked),
    (merges, "stacked", _read),
    (refs, "update", _set_refs),
    (checkouts, "is_checked_out", lambda code, ref: False),
]


class StackingWorld(World):
    def __init__(self, plain, rng):
        vars(self).update(vars(plain))
        self.code = ClashingCode(rng, list(self.orders))
        self.rng = rng
        self.unfittable = {name for name in self.orders if rng.random() < 0.3}
        self.blames = {}
        self.seen = None

    def kill_supervisor(self):
        super().kill_supervisor()
        self.blames, self.seen = {}, None

    def round(self):
        planned = super().round()
        entries = [SimpleNamespace(order=each) for each in self.orders.values()]
        seen = stacker.what_counts(self.code.ledger(self.orders), entries)
        if NEXT not in self.under_way and seen != self.seen:
            self.seen = seen
            self.under_way[NEXT] = Step.CHECK, self._stack(dict(self.orders))
        if NEXT in self.under_way:
            return [*planned, Next(Case(entries[0].order), Step.CHECK)]
        return planned

    def _stack(self, orders):
        code = self.code
        ledger = code.ledger(orders)
        try:
            played = rounds.play(
                ledger, list(orders.values()), code, self.blames, lambda _: True
            )
        except NobodysFault:
            self.seen = None
            return
        yield
        next_branch.move(ledger, played.built.commit if played.built.layers else None)
        for due in played.due:
            yield
            self.happened[f"next {due.step}"] += 1
            if move := stacker.move_for(due):
                try:
                    self._record(due.order, move)
                except Refused:
                    self.seen = None

    def _start(self, seen):
        if seen.fitting:
            yield from self._launch(seen)
        else:
            yield from super()._start(seen)

    def _check(self, seen):
        fit = fits.unfinished(seen)
        if fit is None:
            yield from super()._check(seen)
            return
        commit = self.code.new(fit.start, fit.onto)
        self.code.mending.add(commit)
        yield
        if seen.id in self.unfittable or self.rng.random() < 0.3:
            self._record(seen, lambda order, at: fit_moves.refuse(order, "No", at))
        else:
            self._record(seen, lambda order, at: fit_moves.accept(order, commit, at))
            self.happened["fit passed"] += 1

    def _give_up(self, why, seen):
        if not seen.fitting:
            yield from super()._give_up(why, seen)
            return
        self._record(seen, lambda order, at: fit_moves.fail(order, why, at))
        self.happened["fit failed"] += 1

    def write(self, order_id, *moves, notify=True):
        before = self.orders[order_id]
        super().write(order_id, *moves, notify=notify)
        after = self.orders[order_id]
        if any(each.kind == "fit" for each in after.events[len(before.events) :]):
            require(5, after.status == before.status, "a fit changes a status")
        if len(fits.of(after)) > len(fits.of(before)):
            require(6, not fits.unfinished(before), f"{order_id} has two fits at once")


class Night(supervisor_simulation.Night):
    weights = supervisor_simulation.WEIGHTS | WEIGHTS

    def __init__(self, seed):
        super().__init__(seed)
        self.world = StackingWorld(self.world, self.rng)

    def play(self):
        with ExitStack() as patches:
            for module, name, stand_in in _GIT:
                patches.enter_context(mock.patch.object(module, name, stand_in))
            super().play()
            super().play()  # The second night begins with results.

    def _step(self, move, *arguments):
        super()._step(move, *arguments)
        world, code = self.world, self.world.code
        if commit := code.tips.get(NEXT):
            require(7, commit in code.passed, "ticketd/next has not been checked")
            ids = [each.order_id for each in _read(code, commit, None)]
            require(7, len(ids) == len(set(ids)), f"one is merged twice: {ids}")
        running = [e for e in world.orders.values() if world.is_alive(e.id)]
        require(6, sum(e.fitting for e in running) <= 1, "two fits run at once")
        for name, tip in code.of_orders.items():
            require(5, not code.history[tip] & code.mending, f"{name} holds a fit")

    def _come_to_rest(self):
        super()._come_to_rest()
        world, code = self.world, self.world.code
        commit = code.tips.get(NEXT, code.base)
        require(7, code.contains(commit, code.base), "ticketd/next lacks the base")
        ledger = code.ledger(world.orders)
        stacked = {each.order_id for each in stack.in_next(ledger)}
        require(7, all(map(world.is_sound, stacked)), "it holds an unsound result")
        self._require_only(stacked, commit)
        for order in world.orders.values():
            if world.is_sound(order.id) and order.id not in stacked:
                self._require_a_reason(ledger, order, stacked)

    def _require_only(self, ids, commit):
        code = self.world.code
        needed = {name for each in ids for name in self.world.orders[each].depends_on}
        require(7, needed <= {*ids}, f"{sorted(ids)} lack one of {sorted(needed)}")
        allowed = set().union(*(code.history[code.of_orders[each]] for each in ids))
        foreign = (code.history[commit] - allowed - code.history[code.base]) & {
            *code.authors
        }
        require(7, not foreign, f"{sorted(ids)} bring others' work: {foreign}")

    def _require_a_reason(self, ledger, order, stacked):
        state = ledger.result(order).state
        require(6, state == "clashing", f"{order.id} is not stacked, and is {state}")
        past = fits.of(order)
        is_spent = len(past) >= stacking.MOST_FITS
        has_failed = any(fit.state == "failed" for fit in past)
        waits = order.awaited or not stacked.issuperset(order.depends_on)
        require(6, is_spent or has_failed or waits, f"{order.id} gets no fit")

    def _finish(self, order_id):
        run = supervision.open_run(self.world.orders[order_id])
        if not run.fact("fit"):
            super()._finish(order_id)
            return
        try:
            self._write(
                order_id, lambda order, at: fit_moves.finish(order, Status.DONE, at)
            )
        finally:
            self._quit(order_id)

    def do_push(self):
        code = self.world.code
        code.base = code.new(code.base, author=MAIN)

    def do_cancel(self):
        def cancel(order, at):
            gone = [Withdrawal(each.number, "No", at.now) for each in order.unsettled]
            return [*gone, SetField("status", Status.ABANDONED)]

        order_id = self._done()
        if not self.world.is_alive(order_id):
            self._write(order_id, cancel)

    def do_reopen_partner(self):
        begun = filter(None, map(fits.unfinished, self.world.orders.values()))
        for name in [name for fit in begun for name, _ in fit.to][:1]:
            self._write(
                name, lambda order, at: transitions.reopen(order, By.USER, "No", at)
            )

    def do_leave_out(self):
        """What `land --except` would build."""
        ledger = self.world.code.ledger(self.world.orders)
        wanted = next_branch.wanted(ledger, self.world.orders.values())
        chosen = [each for each in wanted if self.rng.random() < 0.7]
        built = stack.build(ledger, chosen, ledger.base.commit)
        self._require_only(built.ids, built.commit)


def simulate(seeds):
    return supervisor_simulation.simulate(seeds, Night)


if __name__ == "__main__":
    print(dict(simulate([int(sys.argv[1])])))
