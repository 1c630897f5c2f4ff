"""The kernel lock that shows an order's worker, or a Tower, to be alive.

Its files are in `.git/ticketd-workers/`, apart from the state that may be deleted:

    NAME.claim  locked by the guardian. Only starters try it, so only one gets it
    NAME.alive  locked by the guardian too. Readers look here, and spoil no start
    NAME.json   the last run: when it began and how it ended
    NAME.stop   a request to end that run
    NAME.over   that run is history: an agent with no guardian has taken over
"""

import json
import os
import time
import zlib
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, ValidationError, convert, field, to_builtins
from msgspec.structs import replace

from ticketd.errors import Refused
from ticketd.store import lock
from ticketd.system import disk

if TYPE_CHECKING:  # A guardian loads this module, and has no use for these.
    from ticketd.store.home.home import Home
    from ticketd.store.order_file import OrderFile

_READER_SECONDS = 30
# Runs that lost their guardian and have no process left. That cannot change.
_known_gone: set[str] = set()


class RunNote(Struct, frozen=True):
    """What `work` keeps with a run, for a supervisor that adopts it. Else empty."""

    command: list[str] = field(default_factory=list)  # As the user gave it.
    event: int | None = None  # The number of a worker's `run` event.
    call: int | None = None  # The number of the event that began a Tower's call.
    cost_before: float = 0  # Of the session's earlier runs, in US dollars.
    tokens_before: tuple[int, int] = (0, 0)  # Their input and output.
    agent: str = ""  # Its name, unless it is the night's own.


class Run(Struct, frozen=True):
    """The last run under a lock. With neither `alive` nor `ended_at`, it was lost."""

    token: str
    started_at: float
    guardian_pid: int | None
    transcript: str | None = None
    note: RunNote = field(default_factory=RunNote)
    ended_at: float | None = None
    exit_code: int | None = None  # For a signal, 128 and its number.
    stopped: bool = False  # It ended because it was told to.
    alive: bool = False

    @property
    def since(self) -> datetime:
        """When it ended or, if it is alive or was lost, when it began."""
        moment = self.started_at
        if self.ended_at and not self.alive:
            moment = self.ended_at
        return datetime.fromtimestamp(int(moment)).astimezone()

    @property
    def unguarded(self) -> bool:
        """Its guardian was killed outright, and some of its processes still run."""
        return self.alive and self.guardian_pid is None


class WorkerLock(Struct, frozen=True):
    directory: Path
    name: str
    label: str  # For messages: the order's ID, or "The Tower".

    def look(self) -> Run | None:
        """None if nothing was ever started under this lock on this machine."""
        run = self._last_run()
        if run is None:
            return None
        if lock.is_held(self._file("alive")):
            return replace(run, alive=True)
        if run.ended_at:
            return replace(run, guardian_pid=None)
        if self._last_run() != run:  # It ended just now.
            return self.look()
        return replace(run, guardian_pid=None, alive=_has_processes(run))

    def take(
        self, transcript: Path | None = None, note: RunNote | None = None
    ) -> "Held":
        """Makes this process the guardian. No child inherits the lock through exec."""
        with ExitStack() as locks:
            claim = lock.acquire(self._file("claim"))
            if claim is None:
                raise self.already_running()
            locks.enter_context(claim)
            self.end_unguarded()
            alive = lock.acquire(self._file("alive"), _READER_SECONDS)
            if alive is None:
                raise self.already_running()
            locks.enter_context(alive)
            run = Run(
                token=os.urandom(8).hex(),
                started_at=time.time(),
                guardian_pid=os.getpid(),
                transcript=str(transcript) if transcript else None,
                note=note or RunNote(),
            )
            before = self._last_run()
            self.save(run)
            return Held(self, run, before, locks.pop_all())

    def already_running(self) -> Refused:
        run = self.look()
        message = f"{self.label} is already being run on this machine"
        if run and run.guardian_pid:
            message += f" (pid {run.guardian_pid}, since {run.since:%Y-%m-%d %H:%M})"
        return Refused("already-running", f"{message}.", "Run: ticketd status")

    def end_unguarded(self) -> None:
        run = self.look()
        if run and run.unguarded:
            from ticketd.system import tree

            tree.end_run(run.token)

    def ask_to_stop(self, run: Run, grace: float) -> None:
        disk.replace(self._file("stop"), f"{run.token} {grace}".encode())

    def grace_asked(self, run: Run) -> float | None:
        """The seconds that the run is given to end, if it has been asked to."""
        with suppress(OSError, ValueError):
            token, seconds = self._file("stop").read_text("ascii").split()
            if token == run.token:
                return float(seconds)
        return None

    def supersede(self) -> None:
        """An agent with no guardian has turned up, so the last one is not missed."""
        run = self.look()
        if run and not run.alive and not self.is_superseded(run):
            with suppress(OSError):
                disk.replace(self._file("over"), run.token.encode())

    def is_superseded(self, run: Run) -> bool:
        with suppress(OSError):
            return self._file("over").read_bytes() == run.token.encode()
        return False

    def save(self, run: Run) -> None:
        facts = to_builtins(run)
        del facts["alive"]
        disk.replace(self._file("json"), json.dumps(facts).encode(), durable=True)

    def forget(self) -> None:
        """Drops what is known of the last run. Only the lock's holder may."""
        disk.remove(self._file("json"))

    def _last_run(self) -> Run | None:
        try:
            facts = json.loads(disk.patiently(self._file("json").read_bytes))
            return convert(facts, Run)
        except (OSError, ValueError, ValidationError):
            return None

    def _file(self, suffix: str) -> Path:
        return self.directory / f"{self.name}.{suffix}"


class Held(Struct, frozen=True):
    lock: WorkerLock
    run: Run
    _before: Run | None
    _locks: ExitStack

    def grace_asked(self) -> float | None:
        return self.lock.grace_asked(self.run)

    def withdraw(self) -> None:
        """No agent was started after all, so the run before stays the last one."""
        if self._before:
            self.lock.save(self._before)
        else:
            self.lock.forget()

    def record_end(self, exit_code: int, stopped: bool) -> None:
        ended = replace(
            self.run, ended_at=time.time(), exit_code=exit_code, stopped=stopped
        )
        with suppress(OSError):  # The run then reads as lost.
            self.lock.save(ended)

    def __enter__(self) -> "Held":
        return self

    def __exit__(self, *_: object) -> None:
        self._locks.close()


def of_order(home: "Home", file: "OrderFile", order_id: str = "") -> WorkerLock:
    """Two folders can each have a T0007. A new title leaves the lock the same."""
    folder = file.checkout.directory
    if folder.is_relative_to(home.common_dir.parent):
        folder = folder.relative_to(home.common_dir.parent)
    place = zlib.crc32(os.fsencode(folder.as_posix()))
    # The ID that the order states tells T0033-A from T0033-B.
    order_id = order_id or file.read().id
    return WorkerLock(_directory(home), f"{order_id}-{place:08x}", order_id)


def of_tower(home: "Home") -> WorkerLock:
    return named(home, "tower", "The Tower")


def named(home: "Home", name: str, label: str) -> WorkerLock:
    """For anything else that must run once at a time and leave no process behind."""
    return WorkerLock(_directory(home), name, label)


def all_with_id(home: "Home", order_id: str) -> list[WorkerLock]:
    """The locks that have had a run, of the orders with this ID in any folder."""
    runs = _directory(home).glob(f"{order_id}-????????.json")
    return [named(home, path.stem, order_id) for path in runs]


def alive(home: "Home") -> list[str]:
    """The names of the locks that a guardian holds."""
    paths = _directory(home).glob("*.alive")
    return [path.stem for path in paths if lock.is_held(path)]


def ids_with_runs(home: "Home") -> set[str]:
    """It spares a reader of thousands of orders a look at each one's lock."""
    runs = _directory(home).glob("*.json")
    return {path.stem.rpartition("-")[0] for path in runs}


def _directory(home: "Home") -> Path:
    return home.common_dir / "ticketd-workers"


def _has_processes(run: Run) -> bool:
    if run.token in _known_gone:
        return False
    from ticketd.system import tree  # psutil takes long to load, and this is rare.

    if tree.of_run(run.token):
        return True
    _known_gone.add(run.token)
    return False
