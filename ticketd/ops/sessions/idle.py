"""An agent that has ended its turn: waiting for its news, and waking it.

The waiting is done by a process of the agent's own hooks. That has the agent's
environment, which its host's route needs, and it works without the daemon.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from ticketd.channel import feed, stall_flags, tower_routes, worker_routes
from ticketd.channel.stall_flags import Need
from ticketd.errors import TicketdError
from ticketd.ops import notify, writes
from ticketd.ops.reading import inbox
from ticketd.ops.reading.events import Unfetched
from ticketd.ops.watcher import Cancelled, Deadline, OrderWatcher, changes
from ticketd.protocol import names
from ticketd.protocol.model import Order, Status
from ticketd.protocol.moves import deadlines
from ticketd.protocol.notices import notifications, subjects
from ticketd.protocol.views import Json
from ticketd.store import files, lock, orders
from ticketd.store.home.home import Home
from ticketd.store.orders import locate
from ticketd.system import processes

TOWER = "tower"
_NUDGE_SECONDS = 30  # How long news may lie unfetched before the user is told.
_RETRY_SECONDS = 2


class WakeRoute(Struct, frozen=True):
    """`send` gets the session's ID and a line, and returns the cause of a failure."""

    send: Callable[[str, str], str | None] | None
    once: bool = False  # The line arrives when this process exits.


def codex_route(program: str) -> WakeRoute:
    return WakeRoute(partial(worker_routes.queue_for_codex, program))


def tmux_route(home: Home) -> WakeRoute:
    pane = worker_routes.own_pane(home.environ)
    if pane is None:
        return WakeRoute(None)
    return WakeRoute(lambda _, line: pane.send(home, line))


# Who is idle. `who` is an order's ID, or TOWER.


def _wake_lock(home: Home, who: str) -> Path:
    name = who if who == TOWER else names.parse_id(who)
    return home.lock_path(f"wake-{name}")


def mark_path(home: Home, who: str) -> Path:
    """Beside the lock, as it is not disposable: without it, the agent sleeps on."""
    return _wake_lock(home, who).with_suffix(".idle")


def mark(home: Home, who: str, session_id: str) -> None:
    files.save_state(mark_path(home, who), session_id.encode())


def unmark(home: Home, who: str) -> None:
    with suppress(OSError):
        mark_path(home, who).unlink()


def idle_session(home: Home, who: str) -> str | None:
    with suppress(OSError):
        return mark_path(home, who).read_text("utf-8")
    return None


def start_wake_process(home: Home, event: Json) -> None:
    """Runs ticketd's own hook `Wake` with this event, and does not wait for it."""
    command = [*processes.TICKETD, "hook", "Wake"]
    processes.send_off(command, json.dumps(event).encode(), cwd=home.workdir)


def has_wake_process(home: Home, who: str) -> bool:
    return lock.is_held(_wake_lock(home, who))


@contextmanager
def only_wake_process(home: Home, who: str) -> Iterator[bool]:
    """Each end of a turn starts one. Gives False if an earlier one still waits."""
    held = lock.acquire(_wake_lock(home, who), _RETRY_SECONDS)
    if held is None:
        yield False
        return
    with held:
        yield True


# A worker


def hold_turn(home: Home, order_id: str, seconds: float, gone: Cancelled) -> None:
    """Until there is news, or nothing is left to wait for. It writes no receipt."""
    for _, order in _follow(home, order_id, Deadline(seconds, gone), lambda: True):
        running = order.status == Status.IN_PROGRESS
        if subjects.news_keys(order) or not (running and order.awaited):
            return


def wake_worker(home: Home, order_id: str, route: WakeRoute, gone: Cancelled) -> None:
    """Until the agent is gone, or a route that works `once` has been used."""

    def is_idle() -> bool:
        return idle_session(home, order_id) is not None

    unfetched_since = None
    for watcher, order in _follow(home, order_id, Deadline(None, gone), is_idle):
        session_id = idle_session(home, order_id)
        if session_id is not None:
            sent = _send_news(watcher.home, order, route, session_id)
            if sent and route.once:
                return
        if session_id is None or not subjects.news_keys(order):
            unfetched_since = None
            continue
        unfetched_since = unfetched_since or time.monotonic()
        if route.send is None or time.monotonic() - unfetched_since > _NUDGE_SECONDS:
            _ask_for_a_nudge(watcher.home, order)


def _follow(
    home: Home, order_id: str, patience: Deadline, is_waiting: Callable[[], bool]
) -> Iterator[tuple[OrderWatcher, Order]]:
    """The order after each pause.

    While the worker is idle, this holds its leases and applies its deadlines.
    """
    while not patience.over:
        try:
            with OrderWatcher(home, locate(home, order_id)) as watcher:
                watcher.connect()
                leased: list[int] = []
                for order in watcher.versions(patience):
                    yield watcher, order
                    waiting = [each.number for each in order.awaited]
                    if not is_waiting():
                        continue
                    if waiting and waiting != leased:
                        watcher.subscribe(waiting)
                        leased = waiting
                    _apply_deadline(watcher)
        except TicketdError:  # A branch switch or a damaged order may pass.
            time.sleep(min(_RETRY_SECONDS, patience.left))
            home = home.refreshed()


def _apply_deadline(watcher: OrderWatcher) -> None:
    home, file, order = watcher.home, watcher.file, watcher.order
    if watcher.on_socket or order.status != Status.IN_PROGRESS:
        return
    late = deadlines.overdue(order, order.unsettled, orders.situation(home, file))
    if late:
        writes.fall_back(home, file, late, "timeout")


def _send_news(home: Home, order: Order, route: WakeRoute, session_id: str) -> bool:
    failures = []

    def send(notice: notifications.Notice) -> str | None:
        if route.send is None:
            return "no route"
        failure = route.send(session_id, notice.text)
        failures.append(failure)
        return failure

    notify.tell_worker(home, order, send, notifications.FOR_AN_IDLE_WORKER)
    if any(failures):
        time.sleep(_RETRY_SECONDS)
    return None in failures


def _ask_for_a_nudge(home: Home, order: Order) -> None:
    if not stall_flags.path(home, order.id, Need.NUDGE).exists():
        stall_flags.mark(home, order.id, Need.NUDGE)
        notify.report(home, Need.NUDGE, order, home.clock().isoformat())


_LINES_IN_A_WAKE = 20


def register_tower_pane(home: Home) -> None:
    pane = worker_routes.own_pane(home.environ)
    if pane:
        tower_routes.register(home, pane)


def register_own_route(home: Home) -> None:
    """The Tower's hooks wake it, so nothing is to be typed into its pane."""
    tower_routes.register(home, None)


def tower_has_exited(home: Home) -> None:
    """Its questions go to the user. After a kill -9, the daemon sees to that."""
    with suppress(TicketdError):
        home = home.refreshed()
        waiting = {each.order.id: each.order for each in inbox.inbox(home).pending}
        for order in waiting.values():
            notify.tell_user(home, order)


def tower_has_route(home: Home) -> bool:
    return tower_routes.has_route(home)


def wake_tower(home: Home, route: WakeRoute, gone: Cancelled) -> None:
    """Until the Tower is gone, or a route that works `once` has been used."""
    with feed.watching(home, comes_back=route.once):
        for _ in changes(home, Deadline(None, gone), share=0):
            if gone():
                return
            sent = _send_unfetched(home, route)
            if sent and route.once:
                return


def _send_unfetched(home: Home, route: WakeRoute) -> bool:
    session_id = idle_session(home, TOWER)
    if session_id is None or route.send is None or not feed.has_unfetched(home):
        return False
    events = Unfetched(home.refreshed())
    lines = [event.text for event in events.all]
    if len(lines) > _LINES_IN_A_WAKE:
        lines = [*lines[-_LINES_IN_A_WAKE:], "and more: see ticketd status"]
    if lines:
        failure = route.send(session_id, "; ".join(lines))
        if failure:
            return False
    events.fetched()
    return bool(lines)
