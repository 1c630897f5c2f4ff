"""A tool, one call of it, the threads that calls run in, and a call's failure."""

import json
import logging
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import anyio
import anyio.to_thread
from msgspec import Struct

from ticketd.agents.mcp.schemas import CODEX_WAIT_SECONDS, WAIT_SECONDS
from ticketd.errors import TicketdError, bad_input
from ticketd.ops import daemon, handover
from ticketd.ops.handover import Handover
from ticketd.ops.home import Home, open_home
from ticketd.ops.reading import listing
from ticketd.protocol import names
from ticketd.protocol.views import Json

# The operations word their hints for the command line.
_WORDING = {
    r"(?:on|from) stdin,? or with --file": 'in "text"',
    r"--by WHO": 'and say who decided in "by"',
    r"(?:with |Add )?--by tower or --by user": 'Set "by" to tower or user',
    r"--by (tower|user)": r'"by": "\1"',
    r"--for 0": 'with "seconds": 0',
}
_ORDERS_SUGGESTED = 8


class Call(Struct, frozen=True):
    home: Home
    arguments: Json
    cancelled: Callable[[], bool]
    longest_wait: float = WAIT_SECONDS
    shown: list[Handover | None] = []  # To confirm once the reply is written.

    def get(self, name: str, default: Any = None) -> Any:
        return self.arguments.get(name, default)

    @property
    def named_order(self) -> str | None:
        own = self.home.environ.get("TICKETD_ORDER", "")
        return self.get("order", "").strip() or own.strip() or None

    @property
    def order(self) -> str:
        if self.named_order:
            return self.named_order
        active = listing.active_ids(self.home)
        if not active:
            raise bad_input(
                "No order is named, and none is active.", 'Run: ticketd new "TITLE"'
            )
        latest = ", ".join(active[-_ORDERS_SUGGESTED:])
        raise bad_input(
            "No order is named.",
            f'Set "order" to the ID of yours. The latest active ones: {latest}.',
        )

    @property
    def number(self) -> int:
        return names.parse_ref(self.arguments["ref"])

    def seconds(self, default: float) -> float:
        return float(min(self.get("seconds", default), self.longest_wait))


class _Hints(Struct, frozen=True, kw_only=True):
    read_only: bool = False


class Listed(_Hints, frozen=True):
    name: str
    description: str
    takes: Json
    gives: Json


class Tool(Listed, frozen=True):
    """A tool that is one operation, with nothing to ask of the client."""

    run: Callable[[Call], Json]


def failure(error: TicketdError, offered: tuple[str, ...]) -> Json:
    return {"error": error.to_json() | {"hint": _hint(error, offered)}}


def _hint(error: TicketdError, offered: tuple[str, ...]) -> str:
    """Names tools and arguments, if there is a tool for each command in the hint."""
    if error.code == "read-only":
        return "The MCP server itself must run outside the sandbox."
    hint = error.hint
    commands = re.findall(r"ticketd (\w+)", hint)
    is_for_someone_else = "can run" in hint
    if is_for_someone_else or not set(commands) <= set(offered):
        return hint
    hint = re.sub(r"([Rr]un): ticketd (\w+)( (?=\S))?", _as_tool, hint)
    for pattern, wording in _WORDING.items():
        hint = re.sub(pattern, wording, hint)
    return hint


def _as_tool(found: re.Match[str]) -> str:
    run, tool, has_arguments = found.groups()
    verb = {"Run": "Call", "run": "call"}[run]
    if has_arguments:
        return f"{verb} the {tool} tool for "
    return f"{verb} the {tool} tool."


T = TypeVar("T")

_DAEMON_SECONDS = 10

log = logging.getLogger("ticketd.mcp")


class CallRunner:
    def __init__(self, directory: Path, environ: Mapping[str, str]) -> None:
        self.directory = directory
        self.environ = environ
        self.starter = threading.Thread(target=self.start_daemon, daemon=True)
        self.longest_wait = WAIT_SECONDS
        self._replying = threading.Lock()
        self._unconfirmed: dict[object, Call] = {}  # By the request's ID.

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

    def reply(self, line: str, write: Callable[[], None]) -> None:
        """Writes a message, and then logs the receipts for what it holds."""
        with self._replying:
            write()
            message = json.loads(line) if self._unconfirmed else {}
            if "result" in message and message["id"] in self._unconfirmed:
                call = self._unconfirmed.pop(message["id"])
                for shown in call.shown:
                    for warning in handover.confirm(call.home, shown):
                        log.warning("ticketd: %s", warning)

    async def run(
        self, work: Callable[[Call], T], arguments: Json, request_id: object = None
    ) -> T:
        """If the client cancels, it returns at once, and `work` sees `cancelled`."""
        gone = threading.Event()

        def in_thread() -> T:
            # Otherwise a first question would miss the socket by a moment.
            self.starter.join(_DAEMON_SECONDS)
            with self._replying:  # The last reply's receipts come first.
                call = Call(self.home(), arguments, gone.is_set, self.longest_wait)
            result = work(call)
            if any(call.shown) and not gone.is_set():
                self._unconfirmed[request_id] = call
            return result

        try:
            # The shared pool also reads stdin, which many waits at once would stop.
            return await anyio.to_thread.run_sync(
                in_thread, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
            )
        finally:
            gone.set()
