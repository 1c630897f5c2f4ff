"""What a waiter writes: a daemon's duties between looks, and before it ends.

It cannot count on there being a daemon.
"""

import time
from collections.abc import Callable, Sequence

from ticketd.errors import GitFailure, Refused
from ticketd.ops import notify
from ticketd.ops.asking import announce
from ticketd.ops.asking.awaited import Awaited
from ticketd.ops.watcher import OrderWatcher
from ticketd.protocol.model import Edit, Order, Status
from ticketd.protocol.moves import chain_moves, deadlines, transitions
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.situation import Situation
from ticketd.store import orders
from ticketd.store.writing import commit

_RETRY_SECONDS = 2


def write(watcher: OrderWatcher, awaited: Awaited, event: str, move: Move) -> None:
    """Makes a move as the worker, unless the awaited questions have been replaced."""

    def checked(order: Order, at: Situation) -> Sequence[Edit]:
        awaited.require_same(watcher.order, order, "the file")
        return move(order, at)

    change = orders.write(watcher.home, watcher.file, event, "worker", checked)
    watcher.order = change.order
    awaited.note_commit(change.order)
    watcher.warnings += notify.changed(watcher.home, change)


def situation(watcher: OrderWatcher) -> Situation:
    return orders.situation(watcher.home, watcher.file)


class Duties:
    def __init__(
        self,
        watcher: OrderWatcher,
        awaited: Awaited,
        looks_once: bool,
        reread: Callable[[], bool],
    ) -> None:
        self.watcher = watcher
        self.awaited = awaited
        self.looks_once = looks_once
        self.reread = reread
        self.started = watcher.home.now()
        self.subscribed: list[int] | None = None  # None until a channel is chosen.
        self.next_write = 0.0

    @property
    def order(self) -> Order:
        return self.watcher.order

    def do(self, has_news: Callable[[], bool]) -> None:
        """Stops as soon as there is news. A git failure is tried again later."""
        for duty in (self._advance_chains, self._apply_deadline, self._choose_channel):
            if has_news() or time.monotonic() < self.next_write:
                break
            try:
                duty()
            except GitFailure as error:
                self.watcher.warnings.append(str(error))
                self._back_off()

    def _back_off(self) -> None:
        self.next_write = time.monotonic() + _RETRY_SECONDS

    def _advance_chains(self) -> None:
        """A step that was answered by hand has no next step yet. Any write adds it."""
        if self.order.chains and chain_moves.advance(
            self.order, situation(self.watcher)
        ):
            write(self.watcher, self.awaited, "step", lambda *_: [])

    def _apply_deadline(self) -> None:
        order, at = self.order, situation(self.watcher)
        if order.supervised:
            return
        timed = self.awaited.open_in(order)
        # A worker that only looks is still working. A question that does not block
        # must not stop it.
        if self.looks_once:
            timed = [question for question in timed if question.blocks]
        late = deadlines.overdue(order, timed, at)
        if at.now >= self.started + at.timeout(order):
            # These do not say when they were asked, so their time ran from our start.
            late += [
                question.number
                for question in timed
                if deadlines.deadline(order, question, at) is None
            ]
        if not late or order.status != Status.IN_PROGRESS:
            return
        had_time = at.timeout(order) or any(question.deadline for question in timed)
        cause = "timeout" if had_time else "no-wait"

        def block(latest: Order, at: Situation) -> list[Edit]:
            return transitions.fall_back(latest, late, cause, at)

        write(self.watcher, self.awaited, "fallback", block)

    def _choose_channel(self) -> None:
        """The socket is tried once. A wait that has lost it stays with the file."""
        watcher = self.watcher
        numbers = [question.number for question in self.awaited.open_in(self.order)]
        if self.subscribed is None:
            watcher.connect()
        if watcher.on_socket and numbers != self.subscribed:
            watcher.subscribe(numbers)
            self.reread()  # An answer may have come before the daemon knew of us.
        self.subscribed = numbers
        unmarked = any(
            not question.file_channel
            and question.number in (self.awaited.committed or ())
            for question in self.awaited.open_in(self.order)
        )
        if unmarked and not watcher.on_socket:
            announced = announce.on_the_file(watcher.home, watcher.file, self.order)
            watcher.warnings += announced.warnings
            if announced.order is self.order:  # Git was busy, and nothing was written.
                self._back_off()
            self.reread()


def tidy(watcher: OrderWatcher, awaited: Awaited, reread: Callable[[], bool]) -> None:
    """Before anything is handed over."""
    if not _needs_tidying(watcher, awaited):
        return
    try:
        write(watcher, awaited, "receipt", lambda *_: [])
    except (GitFailure, Refused) as error:
        watcher.warnings.append(f"The order is not committed as it is: {error}")
        watcher.forget()
        reread()


def _needs_tidying(watcher: OrderWatcher, awaited: Awaited) -> bool:
    """Any write clears a flag that is out of date, and finishes a killed write."""
    order = watcher.order
    if commit.was_interrupted(watcher.file.checkout):
        return True
    if awaited.news(watcher.file, order):
        standing = watcher.file.standing()
        # An answer that was typed here may have come second to another machine's.
        is_unshared = bool(watcher.home.settings.remote) and not standing.is_committed
        return is_unshared or standing.union.mended  # The reply must warn of that.
    if order.status == Status.BLOCKED or order.unsettled:
        return False
    return bool(transitions.flag(order))
