"""How the Tower that `run --tower` started is woken. It holds while that Tower lives.

Unlike a setting, it cannot be left behind to type into a pane that has another use now.
"""

from msgspec import Struct

from ticketd.channel.worker_routes import Pane
from ticketd.store import run_locks
from ticketd.store.home.home import Home
from ticketd.store.state import Table


class _Registration(Struct, frozen=True):
    run: str  # The token of the Tower's run.
    pane: Pane | None


_REGISTRATION = Table("tower", _Registration)


def register(home: Home, pane: Pane | None) -> None:
    """With no pane, the Tower's own hooks wake it."""
    token = _live_token(home)
    if token:
        _REGISTRATION.put(home, _Registration(token, pane))


def exists(home: Home) -> bool:
    return _read(home) is not None


def pane(home: Home) -> Pane | None:
    found = _read(home)
    return found.pane if found else None


def _read(home: Home) -> _Registration | None:
    found = _REGISTRATION.get(home)
    if found and found.run == _live_token(home):
        return found
    return None


def _live_token(home: Home) -> str | None:
    run = run_locks.of_tower(home).look()
    if run and run.alive:
        return run.token
    return None
