"""One server process: its repository, and threads for operations, which block."""

import logging
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import anyio
import anyio.to_thread

from ticketd.agents.mcp.call import Call
from ticketd.agents.mcp.schemas import CODEX_WAIT_SECONDS, WAIT_SECONDS
from ticketd.errors import TicketdError
from ticketd.ops import daemon
from ticketd.ops.home import Home, open_home
from ticketd.protocol.views import Json

T = TypeVar("T")

_DAEMON_SECONDS = 10

log = logging.getLogger("ticketd.mcp")


class Session:
    def __init__(self, directory: Path, environ: Mapping[str, str]) -> None:
        self.directory = directory
        self.environ = environ
        self.starter = threading.Thread(target=self.start_daemon, daemon=True)
        self.longest_wait = WAIT_SECONDS

    def serve_client(self, name: str) -> None:
        if name.startswith("codex"):
            self.longest_wait = CODEX_WAIT_SECONDS

    def home(self) -> Home:
        """Anew for each call: settings and worktrees change while a host runs."""
        return open_home(self.directory, door="mcp", environ=self.environ)

    def start_daemon(self) -> None:
        try:
            daemon.start(self.home())
        except (TicketdError, OSError) as error:
            log.warning("ticketd: going on without the daemon. %s", error)

    async def run(self, work: Callable[[Call], T], arguments: Json) -> T:
        """If the client cancels, it returns at once, and `work` sees `cancelled`."""
        gone = threading.Event()

        def in_thread() -> T:
            # Otherwise a first question would miss the socket by a moment.
            self.starter.join(_DAEMON_SECONDS)
            return work(Call(self.home(), arguments, gone.is_set, self.longest_wait))

        try:
            # The shared pool also reads stdin, which many waits at once would stop.
            return await anyio.to_thread.run_sync(
                in_thread, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
            )
        finally:
            gone.set()
