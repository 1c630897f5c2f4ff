"""The daemon that `work` starts, for the page and the timers of the notices."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ticketd.errors import TicketdError
from ticketd.ops import daemon
from ticketd.store import files, lock
from ticketd.store.home.home import Home
from ticketd.supervisor.night import Night
from ticketd.system import address, disk

_LOOK_SECONDS = 5
_TRIES = 3
_STARTING = b"starting"


@contextmanager
def kept_running(night: Night) -> Iterator[None]:
    """One that is killed is started again. One that the user has stopped is not."""
    over = threading.Event()
    failures = 0
    try:
        _start(night.home)
    except TicketdError as error:
        night.say("", f"warning: going on without the daemon: {error}")
        failures = 1
    keeper = threading.Thread(target=_keep, args=(night, over, failures), daemon=True)
    keeper.start()
    try:
        yield
    finally:
        over.set()
        keeper.join()


def stop(home: Home) -> None:
    """Only if a `work` started it. That may be an earlier one, which was killed.

    It stays for a page that is open.
    """
    with suppress(TicketdError):
        found = daemon.status(home)
        is_ours = files.read(_mark(home)) in (_STARTING, str(found["pid"]).encode())
        if is_ours and not found.get("pages"):
            daemon.stop(home)
            disk.remove(_mark(home))


def leave_running(home: Home) -> None:
    """For a daemon that a browser signs in to: stopping it would sign that out."""
    disk.remove(_mark(home))


def _mark(home: Home) -> Path:
    """Holds the process ID. It is apart from the state, which may be deleted."""
    return home.daemon_lock.with_name("daemon-of-work")


def _keep(night: Night, over: threading.Event, failures: int) -> None:
    while failures < _TRIES and not over.wait(_LOOK_SECONDS):
        if not failures and not _has_died(night.home):
            continue
        try:
            _start(night.home)
        except TicketdError as error:
            night.say("", f"warning: going on without the daemon: {error}")
            failures += 1
        else:
            night.say("", "the daemon had died, and runs again")
            failures = 0


def _has_died(home: Home) -> bool:
    """A daemon that is asked to stop removes its address."""
    if lock.is_held(home.daemon_lock) or daemon.answers(home):
        return False
    return any(each.path.exists() for each in address.candidates(home.common_dir))


def _start(home: Home) -> None:
    if not lock.is_held(home.daemon_lock):
        disk.replace(_mark(home), _STARTING)
    try:
        pid = daemon.start(home)["pid"]
    except TicketdError:
        disk.remove(_mark(home))
        raise
    if files.read(_mark(home)) == _STARTING:
        disk.replace(_mark(home), str(pid).encode())
