"""This `work` among those of other machines: its sign of life, and their orders."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from ticketd.confinement import sandbox
from ticketd.errors import BadInput, Refused, TicketdError
from ticketd.protocol.model import Edit, Order
from ticketd.protocol.moves.plan import Move
from ticketd.protocol.runs import machines, results, supervision
from ticketd.protocol.runs.machines import MachineSigns, Presence
from ticketd.protocol.runs.scheduling import Case
from ticketd.protocol.runs.supervision_moves import CHANGED
from ticketd.protocol.situation import Situation
from ticketd.store import run_locks, supervisors
from ticketd.store.git import work_branches, worktrees
from ticketd.store.remote import code, state
from ticketd.store.remote.network import Link, patiently
from ticketd.supervisor import queue
from ticketd.supervisor.night import Night
from ticketd.supervisor.queue import Entry, Snapshot
from ticketd.supervisor.steps import preparing, stale, tidying

_TRIES_A_SIGN = 10


def _seconds_between_signs(night: Night) -> float:
    return night.home.settings.alive_seconds / machines.SIGNS_IN_A_SILENCE


@contextmanager
def present(night: Night) -> Iterator[None]:
    """Gives signs of life. Withdrawing the last releases all its orders at once."""
    home, remote = night.home, night.home.settings.remote
    if not (remote and home.settings.shares_code):
        yield
        return
    link, ended = Link(home, remote), threading.Event()
    patiently(lambda: link.give_sign(night.machine))
    with suppress(TicketdError):  # Another machine may be first.
        link.update(code.dead_signs(home))
    thread = threading.Thread(target=_keep_giving, args=(night, link, ended))
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        if not (supervisors.any_running(home) or run_locks.alive(home)):
            _release(night, link)


def _release(night: Night, link: Link) -> None:
    try:
        link.withdraw_sign(night.machine)
    except TicketdError as error:
        night.warn("", f"its orders are released only once it is missed: {error}")


def _keep_giving(night: Night, link: Link, ended: threading.Event) -> None:
    seconds = _seconds_between_signs(night)
    while not ended.wait(seconds):
        seconds = _seconds_between_signs(night)
        known = code.signs(night.home)
        last = known.by_machine.get(night.machine, 0) if known else 0
        if 0 <= night.home.clock().timestamp() - last < seconds - 1:
            continue  # Another `work` on this machine gives them.
        try:
            link.give_sign(night.machine)
        except TicketdError:
            seconds /= _TRIES_A_SIGN


class Fleet:
    """What one round knows of the other machines."""

    def __init__(self, night: Night) -> None:
        self._night = night
        self._signs: MachineSigns | None = None
        self._is_cut_off = False
        self._back_at = 0.0

    def look(self) -> None:
        night = self._night
        if not night.home.settings.shares_code:
            return
        self._signs = code.signs(night.home)
        self._is_cut_off = state.contact(night.home).code == "remote-unreachable"
        if self._is_cut_off:
            self._back_at = night.home.clock().timestamp()

    def confine_if_due(self, snapshot: Snapshot) -> str | None:
        """Another machine's confined work may come at any time. Says why it cannot."""
        night = self._night
        if not night.home.settings.shares_code or night.has_confined_work:
            return None
        night.has_confined_work = any(
            not order.finished or order.id in snapshot.branches.of_orders
            for order in (each.order for each in snapshot.entries)
            if supervision.was_confined(order)
        )
        try:
            if night.has_confined_work and not night.options.unconfined:
                sandbox.require()
        except BadInput as error:
            cause = str(error).rstrip(".")
            return f"another machine's work must be checked confined. {cause}"
        return None

    def is_others(self, order: Order) -> bool:
        """Whether another machine has the order, and this one could go on with it."""
        is_ours = supervision.machine(order) == self._night.machine
        return self._signs is not None and machines.is_shared(order) and not is_ours

    def is_abandoned(self, order: Order) -> bool:
        if not (self._signs and self.is_others(order)):
            return False
        night = self._night
        presence = machines.heard(order, self._signs, night.home.now()).presence
        # If the remote was away, it was so for all. They get time to come back.
        is_sure = self._signs.fetched_at > self._back_at + _seconds_between_signs(night)
        return presence == Presence.LEFT or (presence == Presence.SILENT and is_sure)

    def with_others(self, case: Case, entry: Entry, snapshot: Snapshot) -> Case:
        """For an order that is not this machine's."""
        order = entry.order
        if not self.is_others(order):
            return case
        if not (case.handed_over or self.is_abandoned(order)):
            return case
        if has_landed(order, snapshot):
            return replace(case, handed_over=False)
        if not (case.handed_over or has_its_base(order, snapshot)):
            return case
        case = stale.with_result(case, entry, snapshot)
        checked, tip = results.checked_commit(order), snapshot.ledger.tip(order)
        is_mended = case.handed_over and bool(checked) and tip not in (None, checked)
        return replace(case, abandoned=True, moved=is_mended)

    def holds_the_night(self, snapshot: Snapshot) -> bool:
        """While others work, more may come to be done here, or they may go silent."""
        named = self._night.options.orders
        return self._is_cut_off or any(
            self._is_busy(entry, snapshot)
            for entry in snapshot.entries
            if self.is_others(entry.order)
            if queue.is_wanted(entry, named) or self._is_needed(entry, snapshot)
        )

    def _is_needed(self, entry: Entry, snapshot: Snapshot) -> bool:
        behind = snapshot.graph.dependants(entry.order.id)
        return any(each.id in self._night.options.orders for each in behind)

    def _is_busy(self, entry: Entry, snapshot: Snapshot) -> bool:
        order = entry.order
        if not machines.has_work_left(order) or self.is_abandoned(order):
            return False
        if has_landed(order, snapshot):
            return False
        if supervision.has_a_claim(order) or supervision.open_run(order):
            return True
        if supervision.is_parked(order):
            return False
        return supervision.has_begun(order) or not snapshot.waits_for(entry)


def has_landed(order: Order, snapshot: Snapshot) -> bool:
    """Only for one with a branch or work left, so thousands of others cost nothing."""
    if not (order.id in snapshot.branches.of_orders or machines.has_work_left(order)):
        return False
    try:
        return snapshot.ledger.has_landed(order)
    except TicketdError:
        return False


def has_its_base(order: Order, snapshot: Snapshot) -> bool:
    """A machine whose base is behind would take every such result for stale."""
    ledger = snapshot.ledger
    try:
        base = ledger.base_of(order).commit
        return all(
            ledger.holds(base, each.base) for each in results.footings(order)[-1:]
        )
    except TicketdError:
        return False


def facts_of_taking(night: Night, entry: Entry) -> dict[str, str]:
    home, order = night.home, entry.order
    alive = home.settings.alive_seconds
    facts = {
        "base": worktrees.base_commit(home, night.options.base),
        "orders": work_branches.head(entry.file.checkout.root),
    }
    if home.settings.remote:
        facts["quiet"] = f"{alive + night.options.order_time.total_seconds():.0f}"
    if home.settings.shares_code:
        facts["alive"] = f"{alive:.0f}"
    is_fetched = home.settings.shares_code and machines.is_shared(order)
    if not (is_fetched or supervision.has_run_on(order, night.machine)):
        facts["found"] = preparing.unknown_work(night, order.id, facts["base"])
    return facts


def take_over(night: Night, entry: Entry, *moves: Move, by_right: bool) -> Entry:
    """Unless `by_right`, its machine must still be gone when the remote is fetched."""
    order, holder = entry.order, supervision.machine(entry.order)
    tidying.leave_behind(night, entry)
    facts = facts_of_taking(night, entry)

    why = _how_it_went(night, order)

    def take(order: Order, at: Situation) -> list[Edit]:
        presence = machines.heard(order, code.signs(night.home), at.now).presence
        if presence == Presence.THERE and not by_right:
            raise Refused(CHANGED, f"{holder} is back.")
        return machines.take_over(order, night.machine, at, **facts)

    entry = night.write_if_unchanged(entry, "take", take, *moves)
    night.say(order.id, f"is taken over from {holder}{why}")
    return entry


def _how_it_went(night: Night, order: Order) -> str:
    now = night.home.now()
    heard = machines.heard(order, code.signs(night.home), now)
    if heard.presence == Presence.SILENT:
        last = heard.last.astimezone(now.tzinfo)
        return f", which has been silent since {last:%a %H:%M:%S}"
    return ", which has released it" if heard.presence == Presence.LEFT else ""
