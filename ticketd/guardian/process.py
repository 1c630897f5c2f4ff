"""The detached guardian itself. Fifty may run at once, so it imports little.

It reads a pickled `Launch` from its starter on stdin, and replies with one line of
JSON on stdout: `{}` once the agent runs, or the error.
"""

import json
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from ticketd.errors import TicketdError
from ticketd.guardian import transcript
from ticketd.guardian.launch import GuardedLaunch, cannot_run, cannot_write
from ticketd.store.run_locks import Held, WorkerLock
from ticketd.system import processes
from ticketd.system.guard import Guard

_DRAIN_SECONDS = 5


def main() -> int:
    lock: WorkerLock
    launch: GuardedLaunch
    lock, launch = pickle.load(sys.stdin.buffer)
    try:
        held = lock.take(launch.transcript, launch.note)
    except TicketdError as error:
        return _refuse(error)
    except OSError as error:
        return _refuse(cannot_write(error))
    with held:
        if _starter_is_gone():
            held.withdraw()
            return 1
        guard = Guard(held.run.token)
        return guard.run(lambda: _run_agent(guard, held, launch))


def _starter_is_gone() -> bool:
    """Its successor may have found the lock free, and have recorded the run as lost."""
    try:
        os.write(sys.stdout.fileno(), b"\n")
    except OSError:
        return True
    return False


def _run_agent(guard: Guard, held: Held, launch: GuardedLaunch) -> int:
    try:
        writer = transcript.TranscriptWriter(launch.transcript, launch.transcript_bytes)
    except OSError as error:
        return _refuse(cannot_write(error))
    try:
        agent = guard.spawn(
            launch.command,
            launch.environ,
            cwd=launch.cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **processes.own_group(),
        )
    except OSError as error:
        held.record_end(127, stopped=False)
        return _refuse(cannot_run(launch.command, error))
    _reply({})
    _in_thread(_feed, agent.stdin, launch.stdin)
    copiers = [_in_thread(writer.copy, each) for each in (agent.stdout, agent.stderr)]
    code = guard.wait(agent, held.grace_asked)
    for copier in copiers:
        copier.join(_DRAIN_SECONDS)
    # An orphaned run has to read as lost, which is no fault of the agent's.
    if not guard.orphaned:
        held.record_end(code, guard.stopped)
    return code


def _feed(stream: IO[bytes], data: bytes) -> None:
    with suppress(OSError), stream:  # The agent need not read it.
        stream.write(data)


def _in_thread(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _refuse(error: TicketdError) -> int:
    _reply(error.to_json())
    return error.exit_code


def _reply(message: dict[str, object]) -> None:
    with suppress(OSError):  # The starter may have died meanwhile.
        os.write(sys.stdout.fileno(), json.dumps(message).encode() + b"\n")


if __name__ == "__main__":
    os._exit(main())
