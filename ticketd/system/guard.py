"""Running a command whose process tree does not outlive this process, even by kill -9.

On Windows a job object does that. Elsewhere this process forks a deputy, which runs
the command. Whichever of the two outlives the other ends the tree. They share their
open files, so a lock that was taken before the fork is held until the tree is gone.

Linux hands them every orphan, also one that called setsid. On macOS, and after both
were killed, the tree is found by a token in its environment.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ticketd.system import RUN_VARIABLE, processes

GRACE_SECONDS = 10.0
_POLL_SECONDS = 0.2
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


class Guard:
    """Use: `guard.run(body)`, where `body` calls `guard.spawn`, then `guard.wait`."""

    def __init__(self, token: str | None, on_terminal: bool = False) -> None:
        """Without a token only the command itself is ended, and not what it started."""
        self.token = token
        self.stopped = False  # Whether the command was told to stop.
        self.orphaned = False  # Whether it was ended because the guardian was killed.
        self._on_terminal = on_terminal
        self._guardian_pid = os.getpid()
        self._signals: list[int] = []

    def run(self, body: Callable[[], int]) -> int:
        """Returns `body`'s exit code, its only result: it may run in a fork."""
        if sys.platform == "win32":
            if self.token:
                _join_new_job()
            self._on_signal(self._signals.append)
            code = body()
        else:
            _prctl(_PR_SET_CHILD_SUBREAPER, 1)
            self._on_signal(self._signals.append)
            deputy = os.fork()
            if deputy == 0:
                _be_deputy(body)
            self._on_signal(lambda number: _send(deputy, number))
            for number in self._signals:
                _send(deputy, number)
            code = _reap_until(deputy)
            self._on_signal(self._signals.append)
            if code < 0:
                self._end_tree()
        return shell_code(code)

    def spawn(
        self,
        command: Sequence[str],
        environ: Mapping[str, str],
        cwd: Path,
        **options: Any,
    ) -> "subprocess.Popen[bytes]":
        if self.token:
            environ = {**environ, RUN_VARIABLE: self.token}
        if sys.platform == "linux":
            options["preexec_fn"] = lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        runnable = processes.runnable(command, cwd, environ)
        child = subprocess.Popen(runnable, cwd=cwd, env=environ, **options)
        if sys.platform != "win32":
            # Killing the guardian's process group must leave the deputy to clean up.
            os.setpgid(0, 0)
        return child

    def wait(
        self, child: "subprocess.Popen[bytes]", grace_asked: Callable[[], float | None]
    ) -> int:
        """Returns the command's exit code, once nothing is left of its tree.

        `grace_asked` gives the seconds that the command has left, once it is to stop.
        """
        reaper = threading.Thread(target=_reap, args=[child], daemon=True)
        reaper.start()
        deadline = float("inf")
        while reaper.is_alive() and time.monotonic() < deadline:
            if self._guardian_is_gone():
                self.orphaned = True
                break
            grace = grace_asked()
            if grace is not None and not self.stopped:
                self._signals.append(signal.SIGTERM)
            while self._signals:
                number = self._signals.pop(0)
                _send(child.pid, number)
                self.stopped |= number not in processes.KEYBOARD_SIGNALS
            if self.stopped:
                seconds = GRACE_SECONDS if grace is None else grace
                deadline = min(deadline, time.monotonic() + seconds)
            reaper.join(_POLL_SECONDS)
        self._end_tree()
        if reaper.is_alive():
            _kill(child.pid)
        reaper.join()
        return shell_code(child.returncode)

    def _guardian_is_gone(self) -> bool:
        return self._guardian_pid not in (os.getpid(), os.getppid())

    def _end_tree(self) -> None:
        from ticketd.system import tree  # psutil would add to every waiting guardian.

        if self.token:
            tree.end_run(self.token, descendants=True)

    def _on_signal(self, pass_on: Callable[[int], None]) -> None:
        def handle(number: int, _: object) -> None:
            # The terminal sends the keyboard's signals to the command itself.
            if not (self._on_terminal and number in processes.KEYBOARD_SIGNALS):
                pass_on(number)

        for number in {*processes.STOP_SIGNALS, *processes.KEYBOARD_SIGNALS}:
            signal.signal(number, handle)


def shell_code(code: int) -> int:
    """An exit code as a shell shows it: 128 and the number for a signal."""
    if code < 0:
        return 128 - code
    return code


if sys.platform == "win32":

    def _join_new_job() -> None:
        """Windows ends a job's processes when its last handle, this one, is closed."""
        import win32api
        import win32job

        # The type stubs wrongly say that it returns nothing.
        job: Any = win32job.CreateJobObject(None, "")  # type: ignore[func-returns-value]
        kind = win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(job, kind)
        limits["BasicLimitInformation"]["LimitFlags"] = (
            win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            | win32job.JOB_OBJECT_LIMIT_BREAKAWAY_OK
        )
        win32job.SetInformationJobObject(job, kind, limits)
        win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())
        job.Detach()  # Keeps the handle open for as long as this process lives.

    def _send(pid: int, number: int) -> None:
        """Windows has no signal that asks a process to stop."""
        _kill(pid)

    def _kill(pid: int) -> None:
        with suppress(OSError):
            os.kill(pid, signal.SIGTERM)

    def _reap(child: "subprocess.Popen[bytes]") -> None:
        child.wait()

else:

    def _prctl(option: int, value: int) -> None:
        if sys.platform == "linux":
            arguments = [ctypes.c_ulong(each) for each in (value, 0, 0, 0)]
            ctypes.CDLL(None).prctl(option, *arguments)

    def _be_deputy(body: Callable[[], int]) -> None:
        """Never returns: the code above the fork is the guardian's alone."""
        code = 1
        try:
            _prctl(_PR_SET_CHILD_SUBREAPER, 1)
            code = body()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)

    def _send(pid: int, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(pid, number)

    def _kill(pid: int) -> None:
        _send(pid, signal.SIGKILL)

    def _reap(child: "subprocess.Popen[bytes]") -> None:
        child.returncode = _reap_until(child.pid)

    def _reap_until(wanted: int) -> int:
        """Collects adopted orphans too, which would pile up as zombies."""
        while True:
            pid, status = os.wait()
            if pid == wanted:
                return os.waitstatus_to_exitcode(status)
