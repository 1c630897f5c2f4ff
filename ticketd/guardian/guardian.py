"""Running an agent under a guardian, which holds its lock and outlasts its processes.

A lock comes from `of_order` or `of_tower`. A detached guardian
does not depend on its starter: any process can `look` at the run, or `stop` it.
"""

import json
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from ticketd.errors import BadInput, GitFailure, Refused, TicketdError
from ticketd.guardian.launch import GuardedLaunch, cannot_run, cannot_write
from ticketd.store.run_locks import Held, Run, WorkerLock, of_order, of_tower
from ticketd.system import processes
from ticketd.system.guard import GRACE_SECONDS, Guard

__all__ = [
    "GuardedLaunch",
    "Held",
    "Run",
    "foreground",
    "is_alive",
    "look",
    "of_order",
    "of_tower",
    "start",
    "stop",
    "take",
    "wait",
]

_PROGRAM = (sys.executable, "-P", "-m", "ticketd.guardian.process")
_ERROR_TYPES = {"already-running": Refused, "bad-input": BadInput}


def start(
    lock: WorkerLock, launch: GuardedLaunch, on_exit: Callable[[], None] = lambda: None
) -> Run:
    """Returns once the agent runs. `on_exit` is called on another thread.

    Raises `already-running`, or `bad-input` if the program cannot be run.
    """
    portable = replace(
        launch,
        cwd=launch.cwd.absolute(),
        environ=dict(launch.environ),
        transcript=launch.transcript.absolute(),
    )
    guardian = processes.detach(
        _PROGRAM,
        cwd=lock.directory.anchor,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert guardian.stdin and guardian.stdout
    with suppress(OSError), guardian.stdin:  # If it has died, its output says why.
        guardian.stdin.write(pickle.dumps((lock, portable)))
    with guardian.stdout:
        error = _read_reply(guardian.stdout)
    if error:
        guardian.wait()
        raise error

    def collect() -> None:
        guardian.wait()
        on_exit()

    threading.Thread(target=collect, daemon=True).start()
    run = lock.look()
    assert run
    return run


def _read_reply(output: IO[bytes]) -> TicketdError | None:
    last_line = ""
    for line in output:
        if not line.startswith(b"{"):  # Python's own warning or traceback.
            last_line = line.decode(errors="replace").strip()
            continue
        reply = json.loads(line)
        if not reply:
            return None
        return _ERROR_TYPES.get(reply["code"], GitFailure)(**reply)
    return Refused("guardian-failed", f"The guardian did not start. {last_line}")


def look(lock: WorkerLock) -> Run | None:
    """`lock.look`, after ending whatever a killed guardian has left running."""
    run = lock.look()
    if run and run.unguarded:
        lock.end_unguarded()
        return lock.look()
    return run


def is_alive(lock: WorkerLock) -> bool:
    run = look(lock)
    return run is not None and run.alive


def stop(lock: WorkerLock, grace: float = GRACE_SECONDS) -> bool:
    """Has the agent sent SIGTERM, and its tree ended after `grace` seconds.

    It does not wait for that. Returns whether anything was running.
    """
    run = lock.look()
    if run is None or not run.alive:
        return False
    lock.ask_to_stop(run, grace)
    lock.end_unguarded()
    return True


def wait(lock: WorkerLock, seconds: float = GRACE_SECONDS + 10) -> Run | None:
    """The run once it has ended, or still alive if the time is up."""
    give_up = time.monotonic() + seconds
    while True:
        run = look(lock)
        if run is None or not run.alive or time.monotonic() >= give_up:
            return run
        time.sleep(0.02)


def take(lock: WorkerLock) -> Held:
    """Makes this process the guardian, for `foreground`. Raises `already-running`."""
    try:
        return lock.take()
    except OSError as error:
        raise cannot_write(error) from None


def foreground(
    held: Held | None,
    command: Sequence[str],
    cwd: Path,
    environ: Mapping[str, str],
    on_terminal: bool,
    whole_tree: bool = True,
) -> int:
    """Runs the agent on this process's own streams, and returns its exit code.

    Without `whole_tree`, what the agent has started may outlive it.
    """
    token = None
    if held and whole_tree:
        token = held.run.token
    guard = Guard(token, on_terminal)

    def run_agent() -> int:
        try:
            agent = guard.spawn(command, environ, cwd=cwd)
        except OSError as error:
            refusal = cannot_run(command, error)
            print(f"ticketd: {refusal}", file=sys.stderr, flush=True)
            code = refusal.exit_code
        else:
            code = guard.wait(agent, held.grace_asked if held else lambda: None)
        if held:
            held.record_end(code, guard.stopped)
        return code

    return guard.run(run_agent)
