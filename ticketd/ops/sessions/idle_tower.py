"""Waking an interactive Tower that has ended its turn."""

from contextlib import suppress

from ticketd.channel import feed, tower_routes, worker_routes
from ticketd.errors import TicketdError
from ticketd.ops import notify
from ticketd.ops.reading import inbox
from ticketd.ops.reading.events import Unfetched
from ticketd.ops.sessions import idle
from ticketd.ops.watcher import Cancelled, Deadline, changes
from ticketd.store.home.home import Home

_LINES_IN_A_WAKE = 20


def register_pane(home: Home) -> None:
    pane = worker_routes.own_pane(home.environ)
    if pane:
        tower_routes.register(home, pane)


def register_own_route(home: Home) -> None:
    """The Tower's hooks wake it, so nothing is to be typed into its pane."""
    tower_routes.register(home, None)


def has_exited(home: Home) -> None:
    """Its questions go to the user. After a kill -9, the daemon sees to that."""
    with suppress(TicketdError):
        home = home.refreshed()
        waiting = {each.order.id: each.order for each in inbox.inbox(home).pending}
        for order in waiting.values():
            notify.tell_user(home, order)


def has_route(home: Home) -> bool:
    return tower_routes.has_route(home)


def wake(home: Home, route: idle.Route, gone: Cancelled) -> None:
    """Until the Tower is gone, or a route that works `once` has been used."""
    with feed.watching(home, comes_back=route.once):
        for _ in changes(home, Deadline(None, gone), share=0):
            if gone():
                return
            sent = _send_unfetched(home, route)
            if sent and route.once:
                return


def _send_unfetched(home: Home, route: idle.Route) -> bool:
    session_id = idle.idle_session(home, idle.TOWER)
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
