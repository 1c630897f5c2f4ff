"""The routes into an agent's session that has ended its turn.

Each takes a fixed line, and returns the cause of a failure, else None.
"""

import subprocess
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ticketd.channel import tmux
from ticketd.store.home.home import Home
from ticketd.system import processes

_QUEUE_SECONDS = 30


class Pane(Struct, frozen=True):
    id: str
    socket: str

    def send(self, home: Home, line: str) -> str | None:
        return tmux.send(home, self.id, line, self.socket)


def own_pane(environ: Mapping[str, str]) -> Pane | None:
    """The tmux pane that this process runs in."""
    pane, server = environ.get("TMUX_PANE"), environ.get("TMUX")
    if not pane or not server:
        return None
    return Pane(pane, server.rsplit(",", 2)[0])


def queue_for_codex(program: str, thread: str, line: str) -> str | None:
    """It also succeeds when the session has exited, so success is not delivery."""
    command = [program, "queue", f"--thread={thread}", f"--message={line}"]
    return run("codex queue", command, _QUEUE_SECONDS)


def run(route: str, command: list[str], seconds: int, **options: Any) -> str | None:
    # Its output is not ours to log, and a pipe would wait for any child that it leaves.
    silent = subprocess.DEVNULL
    try:
        done = subprocess.run(
            processes.runnable(command),
            stdin=silent,
            stdout=silent,
            stderr=silent,
            timeout=seconds,
            **options,
            **processes.no_window(),
        )
    except subprocess.TimeoutExpired:
        return f"{route} took more than {seconds} s"
    except OSError as error:
        return f"{route} could not be run: {error.strerror}"
    return f"{route} exited with {done.returncode}" if done.returncode else None
