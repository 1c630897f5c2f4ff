"""Starts the programs that run in a workspace or in a check's checkout, git included.

All of them may run a worker's code, so all pass through `Runner._command`, which puts
them in the sandbox.
"""

import re
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from msgspec import Struct

from ticketd.confinement import sandbox
from ticketd.confinement.bounds import Bounds
from ticketd.errors import BadInput, GitFailure
from ticketd.guardian import guardian, transcript
from ticketd.protocol.printed import NOTHING_PRINTED, Printed
from ticketd.protocol.text import printable
from ticketd.store.git.clones import Clone, Done
from ticketd.store.run_locks import WorkerLock
from ticketd.system import processes
from ticketd.workspace import holder

_TAIL_LINES = 60
_TAIL_CHARS = 6_000
_GRACE_SECONDS = 2
_LOOK_SECONDS = 0.05
_CANNOT_RUN = (126, 127)  # A shell's codes.


class Interrupted(Exception):
    """The caller has asked to stop, so there is no result."""


class Failure(Struct, frozen=True):
    cause: str  # One line in ticketd's own words, which may be committed.
    output: Printed = NOTHING_PRINTED
    could_not_run: bool = False


class Chore(Struct, frozen=True):
    """A command of the user's. It runs under a guardian, so it leaves no process."""

    name: str  # Such as "the check".
    command: Sequence[str]
    lock: WorkerLock
    log: Path


class Runner(Struct, frozen=True):
    directory: Path
    environ: Mapping[str, str]
    limit: timedelta
    interrupt: threading.Event
    bounds: Bounds | None = None

    def _command(self, words: Sequence[str]) -> list[str]:
        """The command line that is really started."""
        if self.bounds is None:
            return list(words)
        program, *arguments = words
        if program == "git":  # Not one that a worker has put on the workspace's PATH.
            program = processes.find_program(program, Path("/")) or program
        return sandbox.command(self.bounds, self.directory, [program, *arguments])

    @property
    def clone(self) -> Clone:
        return Clone(self.directory, self.capture)

    def capture(self, words: Sequence[str], stdin: bytes = b"") -> Done:
        """For a short command. A hook or a signing prompt may still make it wait."""
        # Without its .git, a clone must not pass for a part of a repository above it.
        fixed = {"GIT_CEILING_DIRECTORIES": str(self.directory.parent), "LC_ALL": "C"}
        give_up = time.monotonic() + self.limit.total_seconds()
        # Files, since what a hook leaves running would keep a pipe open.
        with tempfile.TemporaryFile() as errors, tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            child = subprocess.Popen(
                self._command(words),
                cwd=self.directory,
                env={**self.environ, **fixed, "GIT_TERMINAL_PROMPT": "0"},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors,
                **processes.own_group(),
            )
            with child:
                output = self._output_of(child, give_up)
            errors.seek(0)
            return Done(words, child.returncode, output, errors.read())

    def _output_of(self, child: "subprocess.Popen[bytes]", give_up: float) -> bytes:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return child.communicate(timeout=_GRACE_SECONDS)[0]
            if self.interrupt.is_set():
                processes.end_group(child)
                raise Interrupted
            if time.monotonic() > give_up:
                processes.end_group(child)
                message = "git, or a hook or a signing prompt of it, ran out of time."
                raise GitFailure("git-failed", message)

    def run(self, chore: Chore) -> Failure | None:
        """Runs the chore, and then ends whatever it has started."""
        with self._started(chore, chore.command) as ended:
            if isinstance(ended, Failure):
                return ended
            for _ in self._looks():
                if ended.wait(_LOOK_SECONDS):
                    run = guardian.wait(chore.lock)
                    if run is None or run.exit_code is None:
                        raise Interrupted
                    return self._failure(chore, run.exit_code)
        return self._failure(chore, None)

    @contextmanager
    def lasting(self, chore: Chore) -> Iterator[Failure | None]:
        """Runs the chore. What it has started, such as a database, lives on inside."""
        seconds = str(2 * self.limit.total_seconds())
        words = [sys.executable, "-P", "-m", holder.__name__, seconds, *chore.command]
        with self._started(chore, words) as ended:
            yield ended if isinstance(ended, Failure) else self._held(chore, ended)

    def _held(self, chore: Chore, ended: threading.Event) -> Failure | None:
        position = 0
        for _ in self._looks():
            is_over = ended.wait(_LOOK_SECONDS)
            printed, position = transcript.read(chore.log, position)
            if found := holder.EXITED.search(printed):
                return self._failure(chore, int(found[1]))
            if is_over:
                return Failure(f"{chore.name} was killed", _tail(chore))
        return self._failure(chore, None)

    def _failure(self, chore: Chore, exit_code: int | None) -> Failure | None:
        if exit_code == 0:
            return None
        how = "ran out of time" if exit_code is None else f"exited with {exit_code}"
        output = _tail(chore)
        if self.bounds:
            output = output.then(
                Printed(self.bounds.advice(output.reveal(), self.environ))
            )
        return Failure(f"{chore.name} {how}", output, exit_code in _CANNOT_RUN)

    def _looks(self) -> Iterator[None]:
        give_up = time.monotonic() + self.limit.total_seconds()
        while time.monotonic() < give_up:
            if self.interrupt.is_set():
                raise Interrupted
            yield

    @contextmanager
    def _started(
        self, chore: Chore, words: Sequence[str]
    ) -> Iterator[threading.Event | Failure]:
        end(chore.lock)  # A caller that was killed may have left it running.
        ended = threading.Event()
        command = self._command(words)
        launch = guardian.GuardedLaunch(
            command, self.directory, self.environ, chore.log
        )
        try:
            guardian.start(chore.lock, launch, ended.set)
        except BadInput as error:
            yield Failure(
                f"{chore.name} cannot be started", Printed(error.message), True
            )
            return
        try:
            yield ended
        finally:
            end(chore.lock)


def end(lock: WorkerLock) -> None:
    was_running = guardian.stop(lock, _GRACE_SECONDS)
    if was_running:
        guardian.wait(lock)


def _tail(chore: Chore) -> Printed:
    printed = holder.EXITED.sub(b"", transcript.read(chore.log)[0])
    return Printed(f"$ {shlex.join(chore.command)}\n{tail(printed).reveal()}".strip())


def tail(printed: bytes) -> Printed:
    """The end of a program's output, safe for a terminal."""
    text = printed[-10 * _TAIL_CHARS :].decode(errors="replace")
    lines = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text).splitlines()[-_TAIL_LINES:]
    return Printed(printable("\n".join(lines))[-_TAIL_CHARS:])
