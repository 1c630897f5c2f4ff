"""Finding and ending a process with all that it has started."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from ticketd.system import NO_RUN, RUN_VARIABLE

# Asked rather than killed, git removes its lock files.
_POLITE_SECONDS = 2.0


def end(pid: int) -> None:
    """Ends a process and its descendants. Returns when all are gone."""
    try:
        root = psutil.Process(pid)
        members = [root, *root.children(recursive=True)]
    except psutil.Error:
        return
    _end_all(lambda: members)


def end_run(token: str, descendants: bool = False) -> None:
    """Ends the processes of a guarded run and, if asked, all of this process's own."""

    def find() -> list[psutil.Process]:
        found = of_run(token)
        if descendants:
            found += _descendants(psutil.Process())
        return found

    _end_all(find)


def of_run(token: str) -> list[psutil.Process]:
    """The processes that carry a run's token in their environment."""
    everyone = (each for each in psutil.process_iter() if each.pid != os.getpid())
    return [each for each in everyone if _run_of(each) == token]


def _descendants(parent: psutil.Process) -> list[psutil.Process]:
    family = parent.children(recursive=True)
    spared = set(filter(_hosts_a_console, family))
    for each in family:
        if _run_of(each) == NO_RUN:
            with suppress(psutil.Error):
                spared |= {each, *each.children(recursive=True)}
    return [each for each in family if each not in spared]


def _hosts_a_console(process: psutil.Process) -> bool:
    """It is the child of a console's first process, and takes that along if ended."""
    if sys.platform == "win32":
        with suppress(psutil.Error, OSError, IndexError):
            return process.cmdline()[0].lower().endswith("conhost.exe")
    return False


def _run_of(process: psutil.Process) -> str | None:
    try:
        return process.environ().get(RUN_VARIABLE)
    except (psutil.Error, OSError):
        return None


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _end_all(find: Callable[[], list[psutil.Process]]) -> None:
    """Looks again after every round, since a dying process can still start others."""
    kill_at = time.monotonic() + _POLITE_SECONDS
    asked: set[psutil.Process] = set()
    out_of_reach: set[psutil.Process] = set()
    while True:
        running = {each for each in find() if _is_running(each)} - out_of_reach
        if not running:
            return
        for process in running:
            try:
                if time.monotonic() >= kill_at:
                    process.kill()
                elif process not in asked:
                    process.terminate()
            except psutil.NoSuchProcess:
                pass
            except psutil.AccessDenied:  # Another user's, as under sudo.
                out_of_reach.add(process)
        asked |= running
        time.sleep(0.05)


def kill_holder(pid: int, path: Path) -> None:
    """Kills a process only if it has this file open: the pid may be a container's."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if path.resolve() in [Path(each.path) for each in process.open_files()]:
            process.kill()
