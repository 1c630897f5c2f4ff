"""The routes into an agent's session that has ended its turn.

Each takes a fixed line, and returns the cause of a failure, else None.
"""

import subprocess
from collections.abc import Mapping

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
    try:
        done = subprocess.run(
            processes.runnable(command),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_QUEUE_SECONDS,
            **processes.no_window(),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"codex queue failed: {error}"
    if done.returncode:
        return f"codex queue exited with {done.returncode}"
    return None
