"""Keeps `ticketd/next` through the night, on a thread of its own."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from msgspec import Struct

from ticketd.errors import Refused, TicketdError
from ticketd.landing import next_branch, rounds
from ticketd.landing.halving import Blame, NobodysFault
from ticketd.landing.ledger import Ledger
from ticketd.landing.rounds import Due
from ticketd.protocol.model import SUCCEEDED, Order
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.runs import fit_moves, fits, results, supervision
from ticketd.protocol.runs.results import ResultState
from ticketd.protocol.runs.stacking import StackingStep
from ticketd.protocol.runs.supervision_moves import CHANGED
from ticketd.protocol.text import counted
from ticketd.store.git import refs
from ticketd.store.git.branches import NEXT, WAITING
from ticketd.store.home.home import Home
from ticketd.supervisor import queue
from ticketd.supervisor.alarms import Alarms
from ticketd.supervisor.night import Night, warning
from ticketd.supervisor.queue import Entry, Snapshot
from ticketd.supervisor.steps import fleet
from ticketd.supervisor.tasks import Tasks
from ticketd.workspace import check
from ticketd.workspace.check import Recipe
from ticketd.workspace.runner import Failure, Interrupted

_KEY = "ticketd/next"
_MOST_ERRORS = 3
_HEAD_START_POLLS = 3  # For the machine that has the session which wrote a result.


class NightChecker(Struct, frozen=True):
    home: Home
    recipe: Recipe

    def has_passed(self, commit: str) -> bool:
        return not self.recipe.check or check.has_passed(self.home, commit, self.recipe)

    def once(self, commit: str, alone: bool) -> Failure | None:
        return check.once(self.home, commit, self.recipe, alone).failure


def mark_waiting(night: Night, ledger: Ledger, order: Order, tip: str) -> None:
    """Call it before a pass is recorded, or the result would be ready too soon."""
    if night.options.next and ledger.base_of(order).name == ledger.base.name:
        refs.update(ledger.commits.root, {WAITING + order.id: tip})


class Stacker:
    def __init__(self, night: Night, alarms: Alarms, others: fleet.Fleet) -> None:
        self._fleet = others
        self._night = night
        self._alarms = alarms
        self._tasks = Tasks(night.wake.set)
        self._blames: dict[str, Blame] = {}
        self._forgiven: dict[str, int] = {}
        self._seen: object = None
        self._unjudged: set[str] = set()  # By the last round, through nobody's fault.
        self._stopping = False

    @property
    def busy(self) -> bool:
        return bool(self._tasks) or self._tasks.is_resting(_KEY)

    def collect(self) -> None:
        for failure in self._tasks.collect():
            if isinstance(failure.error, Interrupted):
                continue
            self._alarms.say("", f"warning: {_KEY} was not made: {failure.error}")
            is_cut_off = getattr(failure.error, "code", "") == "remote-unreachable"
            if failure.in_a_row < _MOST_ERRORS or is_cut_off:
                self._seen = None

    def attend(self, snapshot: Snapshot, stopping: bool) -> None:
        """Begins a round, if anything that bears on one has changed."""
        self._stopping = stopping
        branches = snapshot.branches
        if self.busy or self._night.interrupt.is_set():
            return
        entries = [e for e in snapshot.entries if e.order.id in branches.of_orders]
        try:
            if not (entries or NEXT in branches.tips):
                return
            seen = what_counts(snapshot.ledger, entries)
        except TicketdError as error:
            self._alarms.say("", f"warning: {_KEY} was not made: {error}")
            return
        if seen != self._seen:
            self._seen = seen
            self._tasks.submit(_KEY, _KEY, partial(self._round, snapshot, entries))

    def left(self, snapshot: Snapshot) -> list[str]:
        """The orders of this night's queue whose results are not through."""
        if not self._night.options.next:
            return []
        marks, tips = snapshot.branches.marks, snapshot.branches.of_orders
        doubtful = [
            entry.order
            for entry in snapshot.entries
            if entry.order.id in tips and self._is_ours(entry)
            if fits.clash(entry.order)
            or WAITING + entry.order.id in marks
            or entry.order.id in self._unjudged
        ]
        try:
            return [each.id for each in next_branch.wanted(snapshot.ledger, doubtful)]
        except TicketdError:
            return [each.id for each in doubtful]

    def _is_ours(self, entry: Entry) -> bool:
        is_here = supervision.machine(entry.order) == self._night.machine
        return is_here and queue.is_wanted(entry, self._night.options.orders)

    def _may_claim(self, entry: Entry) -> bool:
        is_wanted = queue.is_wanted(entry, self._night.options.orders)
        return is_wanted and self._fleet.is_others(entry.order)

    def _round(self, snapshot: Snapshot, entries: Sequence[Entry]) -> None:
        night = self._night
        with check.wait_for(night.home.lock_path("next"), night.interrupt):
            ledger = night.ledger(snapshot)
            if night.options.next:
                self._stack(ledger, {entry.order.id: entry for entry in entries})
            else:
                self._unmark(ledger, [entry.order.id for entry in entries])

    def _stack(self, ledger: Ledger, entries: dict[str, Entry]) -> None:
        night = self._night
        orders = [entry.order for entry in entries.values()]
        checker = NightChecker(night.home, night.recipe(None))

        def may_run(order: Order) -> bool:
            entry = entries[order.id]
            is_ours = self._is_ours(entry) or self._may_claim(entry)
            return is_ours and not self._stopping

        try:
            played = rounds.play(
                ledger, orders, checker, self._blames, may_run, self._forgive
            )
        except NobodysFault as cause:
            wanted = next_branch.wanted(ledger, orders)
            self._unjudged = {order.id for order in wanted}
            self._alarms.not_stacked(wanted[0], str(cause), ledger.base.code)
            next_branch.refresh(ledger, orders)
            return
        self._unjudged = set()
        built = played.built
        if built.layers:
            self._warn_if_flaky(entries[built.ids[-1]], built.commit)
        self._move(ledger, built.commit if built.layers else None, len(built.layers))
        self._unmark(ledger, [*built.ids, *_done_with(ledger, orders)])
        for due in played.due:
            try:
                self._record(entries[due.order.id], due)
            except Refused as refusal:
                if refusal.code != CHANGED:
                    raise
                self._seen = None

    def _warn_if_flaky(self, entry: Entry, commit: str) -> None:
        """The last result of the stack carries it, for want of a culprit."""
        night = self._night
        for text in check.flakiness(night.home, commit, night.recipe(None)):
            if not any(text in each for each in results.warnings(entry.order)):
                night.write(entry, "check", warning([f"on {_KEY}, {text}"]))
                night.warn(entry.order.id, f"on {_KEY}, {text}")

    def _forgive(self, order: Order) -> int:
        """Naming an order gives it a new chance."""
        if order.id not in self._night.options.handed_over:
            return 0
        over = (fit.number for fit in fits.of(order) if fit != fits.unfinished(order))
        return self._forgiven.setdefault(order.id, max(over, default=0))

    def _move(self, ledger: Ledger, commit: str | None, count: int) -> None:
        if commit == ledger.branches.tips.get(NEXT):
            return
        try:
            next_branch.move(ledger, commit)
        except TicketdError as error:
            self._alarms.say("", f"warning: {_KEY} was not moved: {error}")
            return
        if commit:
            held = counted(count, "result")
            how = "checked" if self._night.options.check else "merged"
            self._night.say("", f"{_KEY} has {held}, {how} at {commit[:9]}")

    def _unmark(self, ledger: Ledger, ids: Collection[str]) -> None:
        names = {WAITING + name for name in ids}.intersection(ledger.branches.marks)
        refs.update(ledger.commits.root, dict.fromkeys(names))

    def _record(self, entry: Entry, due: Due) -> None:
        night, order = self._night, entry.order
        move = move_for(due)
        if supervision.machine(order) != night.machine:
            if move and self._may_claim(entry) and not fits.unfinished(order):
                self._claim(entry, due, move)
            return
        if move:
            event = "fit" if due.fit else "clash"
            night.write_if_unchanged(entry, event, *self._blame_kept(due), move)
        self._tell(entry, due)

    def _claim(self, entry: Entry, due: Due, move: Move) -> None:
        """Every machine finds the same fit due, and the first to record it has it."""
        night, is_abandoned = self._night, self._fleet.is_abandoned(entry.order)
        if due.fit and not is_abandoned:
            seconds = _HEAD_START_POLLS * night.home.settings.fetch_seconds
            if night.interrupt.wait(seconds):
                raise Interrupted
        if due.fit or (is_abandoned and due.step != StackingStep.QUEUE):
            moves = *self._blame_kept(due), move
            entry = fleet.take_over(night, entry, *moves, by_right=bool(due.fit))
            self._tell(entry, due)

    def _blame_kept(self, due: Due) -> Iterator[Move]:
        if due.fit and (blame := self._blames.get(due.order.id)):
            yield self._night.keeping(blame.failure.output)

    def _tell(self, entry: Entry, due: Due) -> None:
        night, order = self._night, entry.order
        if due.fit:
            night.say(order.id, f"goes back to its worker for a fit: {due.why}")
        elif due.step == StackingStep.DROP_FIT:
            night.say(order.id, "has lost its fit, as what it was for has changed")
        elif due.step == StackingStep.CLASH and self._is_ours(entry):
            self._alarms.stays_clashing(order, due.why)
        elif due.step == StackingStep.QUEUE and not self._is_ours(entry):
            self._alarms.stays_clashing(order, due.why)  # This night gives it no fit.


def move_for(due: Due) -> Move | None:
    """None if the order's records say it already."""
    if fit := due.fit:
        return lambda order, at: fit_moves.begin(order, fit, at)
    if due.step == StackingStep.DROP_FIT:
        return fit_moves.drop
    is_judged = due.step in (StackingStep.STACK, StackingStep.CLASH, StackingStep.QUEUE)
    if is_judged and bool(due.why) != bool(fits.clash(due.order)):
        return lambda order, at: fit_moves.note_clash(order, due.why, at)
    return None


def _done_with(ledger: Ledger, orders: Sequence[Order]) -> list[str]:
    """Those that were waiting, and have nothing to stack."""
    marked = (each for each in orders if WAITING + each.id in ledger.branches.marks)
    return [
        order.id
        for order in marked
        if (result := ledger.result(order))
        if result.changes_nothing or result.state == ResultState.LANDED
    ]


def what_counts(ledger: Ledger, entries: Sequence[Entry]) -> object:
    """Commits of orders move the base all night, and are not among it."""
    orders = [entry.order for entry in entries if entry.order.status in SUCCEEDED]
    found = [
        (order.id, ledger.tip(order), checked, _course_of_fits(order))
        for order in orders
        if (checked := results.checked_commit(order))
    ]
    branches = ledger.branches
    waiting = [each for each in found if WAITING + each[0] in branches.marks]
    code = ledger.base.code if found else None
    pushed = branches.of_remote(ledger.base.name) if found else None
    return found, waiting, code, pushed, branches.tips.get(NEXT)


def _course_of_fits(order: Order) -> object:
    if fit := fits.unfinished(order):
        has_worker = supervision.open_run(order) is not None
        return fit.number, has_worker, supervision.is_parked(order)
    return len(fits.of(order))
