"""Runs the user's set-up and check commands, each under a guardian and a time limit."""

import re
import shlex
import threading
import time
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path

from msgspec import Struct

from ticketd.drivers.base import one_line
from ticketd.guardian import guardian, transcript
from ticketd.protocol.text import printable
from ticketd.store import run_locks
from ticketd.store.home.home import Home
from ticketd.supervisor import sessions

_TAIL_LINES = 60
_TAIL_CHARS = 6_000
_GRACE_SECONDS = 2
_CANNOT_RUN = (126, 127)  # A shell's codes, for a command that is a script.


class Interrupted(Exception):
    """The night is over, so the chore has no result."""


class Result(Struct, frozen=True):
    command: Sequence[str]
    exit_code: int | None  # None if it ran out of time.
    tail: str

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def could_not_run(self) -> bool:
        return self.exit_code in _CANNOT_RUN

    @property
    def failure(self) -> str:
        """The cause on one line, and then the end of the output."""
        name = f"`{one_line(shlex.join(self.command), 200)}`"
        cause = f"{name} exited with {self.exit_code}"
        if self.exit_code is None:
            cause = f"{name} ran out of time"
        return f"{cause}\n\n{self.tail}".strip()


class Chores(Struct, frozen=True):
    """The chores of one order, or of the base. They run one at a time."""

    home: Home
    name: str
    environ: Mapping[str, str]
    limit: timedelta
    interrupt: threading.Event

    def run(self, kind: str, command: Sequence[str], directory: Path) -> Result:
        """Raises `bad-input` if the program cannot be started."""
        lock = run_locks.named(self.home, f"chore-{self.name}", self.name)
        self._end(lock)  # A supervisor that was killed may have left one running.
        log = sessions.folder(self.home, self.name) / f"{kind}.log"
        ended = threading.Event()
        launch = guardian.Launch(command, directory, self.environ, log)
        guardian.start(lock, launch, ended.set)
        give_up = time.monotonic() + self.limit.total_seconds()
        while not ended.wait(0.2):
            if self.interrupt.is_set():
                self._end(lock)
                raise Interrupted
            if time.monotonic() > give_up:
                self._end(lock)
                return Result(command, None, _tail(log))
        run = guardian.wait(lock)
        if run is None or run.exit_code is None:
            raise Interrupted
        return Result(command, run.exit_code, _tail(log))

    def _end(self, lock: run_locks.WorkerLock) -> None:
        was_running = guardian.stop(lock, _GRACE_SECONDS)
        if was_running:
            guardian.wait(lock)


def _tail(log: Path) -> str:
    text = transcript.read(log)[0].decode(errors="replace")
    lines = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text).splitlines()[-_TAIL_LINES:]
    return printable("\n".join(lines))[-_TAIL_CHARS:]
