"""`doctor`'s round trip: real processes ask and answer in a scratch repository."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from ticketd.checks.doctor import Check, Health
from ticketd.store.home.home import Home
from ticketd.system import address, processes

_SECONDS = 60
_QUESTION = {
    "question": "Does it arrive?",
    "options": [{"label": "No"}, {"label": "Yes"}],
}
_RECORD_WAKE = "import sys; open('../wakes', 'a').write(sys.argv[1] + chr(10))"
_FILE_FIX = (
    "It needs git 2.36 or newer and a writable temporary folder. For each step, run:"
    " ticketd demo"
)
_SOCKET_FIX = (
    "The file channel works without it."
    " In a sandbox, allow Unix sockets under /tmp/ticketd-UID."
)


class _Failed(Exception):
    pass


class _Scratch:
    def __init__(self, home: Home, stack: ExitStack) -> None:
        self.stack = stack
        folder = tempfile.TemporaryDirectory(prefix="ticketd-doctor-")
        self.root = Path(stack.enter_context(folder)) / "scratch"
        self.root.mkdir()
        # None of the user's settings may reach it: they would wake the real Tower.
        private = ("GIT_", "CT_", "TICKETD_", "BAT_", "TMUX")
        self.environ = {
            key: value
            for key, value in home.environ.items()
            if not key.startswith(private)
        }
        self.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def spawn(
        self, *words: str, stdin: object = None, **environ: str
    ) -> subprocess.Popen[str]:
        with tempfile.TemporaryFile() as given:
            given.write(b"" if stdin is None else json.dumps(stdin).encode())
            given.seek(0)
            return self.start(words, given.fileno(), environ)

    def start(
        self, words: Sequence[str], stdin: int, environ: dict[str, str]
    ) -> subprocess.Popen[str]:
        program = []
        if words[0] == "ticketd":
            program = [sys.executable, "-m"]
        child = subprocess.Popen(
            [*program, *words],
            cwd=self.root,
            env=self.environ | environ,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            **processes.no_window(),
        )
        self.stack.enter_context(child)
        self.stack.callback(child.terminate)
        return child

    def run(self, *words: str, stdin: object = None) -> str:
        return _output(self.spawn(*words, stdin=stdin))

    def has_daemon(self) -> bool:
        printed, _ = self.spawn("ticketd", "daemon", "status", "--json").communicate()
        return bool(json.loads(printed)["running"])

    def stop_daemon(self) -> None:
        self.spawn("ticketd", "daemon", "stop").communicate()

    def wakes(self) -> int:
        path = self.root.with_name("wakes")
        if not path.exists():
            return 0
        return len(path.read_bytes().splitlines())

    def answer(self, worker: subprocess.Popen[str], ref: str, wakes: int) -> str:
        """Plays the Tower, once it has been woken. Returns what the worker printed."""
        _until(lambda: self.wakes() > wakes, worker, "the Tower was not woken")
        self.run(
            "ticketd", "answer", "T0001", ref, "B", "--by", "tower", stdin="It has"
        )
        return _output(worker)


def _output(child: subprocess.Popen[str]) -> str:
    try:
        printed = child.communicate(timeout=_SECONDS)[0]
    except subprocess.TimeoutExpired:
        raise _Failed(f"a command did not end within {_SECONDS} s") from None
    if child.returncode:
        last_words = " ".join(printed.splitlines()[-2:])
        raise _Failed(last_words or f"a command exited with {child.returncode}")
    return printed


def _until(
    condition: Callable[[], object], child: subprocess.Popen[str], otherwise: str
) -> None:
    give_up = time.monotonic() + _SECONDS
    while not condition():
        if child.poll() is not None or time.monotonic() > give_up:
            child.terminate()
            raise _Failed(f"{otherwise}. {child.communicate()[0].strip()}")
        time.sleep(0.02)


def _by_file(scratch: _Scratch) -> None:
    scratch.run("git", "init", "--quiet")
    settings = {
        "user.name": "ticketd doctor",
        "user.email": "doctor@example.invalid",
        "ticketd.web": "false",
        "ticketd.wake": shlex.join([sys.executable, "-c", _RECORD_WAKE]),
    }
    for key, value in settings.items():
        scratch.run("git", "config", key, value)
    scratch.run("ticketd", "new", "Round trip", "--timeout", "5")
    event = {"tool_name": "AskUserQuestion", "tool_input": {"questions": [_QUESTION]}}
    worker = scratch.spawn(
        "ticketd",
        "hook",
        "PreToolUse",
        stdin=event,
        CT_MODE="yolo",
        TICKETD_ORDER="T0001",
    )
    printed = scratch.answer(worker, "Q-1", 0)
    if json.dumps({_QUESTION["question"]: "Yes"}) not in printed:
        raise _Failed(f"the hook did not hand the answer back: {printed.strip()}")


def _by_socket(scratch: _Scratch) -> None:
    scratch.stack.callback(address.remove_all, scratch.root / ".git")
    daemon = scratch.spawn("ticketd", "serve")
    _until(scratch.has_daemon, daemon, "the daemon did not start")
    wakes = scratch.wakes()
    worker = scratch.spawn(
        "ticketd", "ask", "T0001", "--wait", "--json", stdin=_QUESTION
    )
    result = json.loads(scratch.answer(worker, "Q-2", wakes).splitlines()[-1])
    choices = result["questions"][0]["answer"]["choices"]
    if result["channel"] != "socket" or choices != ["B"]:
        warnings = " ".join(result["warnings"])
        raise _Failed(f"the answer did not come over the socket. {warnings}")


def _over_mcp(scratch: _Scratch) -> None:
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "doctor", "version": "1"},
    }
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "show", "arguments": {"order": "T0001"}},
        },
    ]
    scratch.stack.callback(scratch.stop_daemon)  # The server starts one, if none runs.
    server = scratch.start(["ticketd", "mcp"], subprocess.PIPE, {})
    watchdog = threading.Timer(_SECONDS, server.kill)
    watchdog.start()
    scratch.stack.callback(watchdog.cancel)
    reply = ""
    for message in messages:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        if "id" in message:
            reply = _reply(server) or reply
    if "Does it arrive?" not in reply:
        raise _Failed(reply.strip() or "the server said nothing")


def _reply(server: subprocess.Popen[str]) -> str:
    """Its next JSON-RPC line or, if it ends without one, the last thing it said."""
    line = ""
    for line in server.stdout or ():
        if '"jsonrpc"' in line:
            break
    return line


def round_trip(home: Home) -> Iterator[Check]:
    with ExitStack() as stack:
        try:
            scratch = _Scratch(home, stack)
            _by_file(scratch)
        except (_Failed, OSError) as cause:
            yield _check(Health.ERROR, f"It failed: {cause}", _FILE_FIX)
            return
        got = "A question got its answer through"
        yield _check(Health.OK, f"{got} the host hook and the file.")

        try:
            _by_socket(scratch)
        except (_Failed, OSError) as cause:
            message = f"It failed with the daemon: {cause}"
            yield _check(Health.WARNING, message, _SOCKET_FIX)
        else:
            yield _check(Health.OK, f"{got} the daemon's socket.")

        try:
            _over_mcp(scratch)
        except (_Failed, OSError) as cause:
            message = f"It failed over MCP: {cause}"
            yield _check(Health.ERROR, message, "Install ticketd again.")
        else:
            yield _check(Health.OK, "The MCP server started and read them back.")


def _check(verdict: Health, message: str, fix: str | None = None) -> Check:
    return Check("round trip", verdict, message, fix)
