"""`doctor`'s round trip: real processes ask and answer in a scratch repository."""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack

from ticketd.checks.doctor import Check, Health
from ticketd.checks.scratch import Child, Scratch, StepFailed
from ticketd.store.home.home import Home
from ticketd.system import processes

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


def _wakes(scratch: Scratch) -> int:
    path = scratch.root.with_name("wakes")
    return len(path.read_bytes().splitlines()) if path.exists() else 0


def _answer(scratch: Scratch, worker: Child, ref: str, wakes: int) -> str:
    """Plays the Tower, once it has been woken. Returns what the worker printed."""
    scratch.until(lambda: _wakes(scratch) > wakes, worker, "the Tower was not woken")
    scratch.output(scratch.spawn(f"answer T0001 {ref} B --by tower", "It has"))
    return scratch.output(worker)


def _by_file(scratch: Scratch) -> None:
    wake = shlex.join([sys.executable, "-c", _RECORD_WAKE])
    scratch.git("config", "ticketd.wake", wake)
    scratch.output(scratch.spawn("new 'Round trip' --timeout 5"))
    event = {"tool_name": "AskUserQuestion", "tool_input": {"questions": [_QUESTION]}}
    worker = scratch.spawn(
        "hook PreToolUse", json.dumps(event), CT_MODE="yolo", TICKETD_ORDER="T0001"
    )
    printed = _answer(scratch, worker, "Q-1", 0)
    if json.dumps({_QUESTION["question"]: "Yes"}) not in printed:
        raise StepFailed(f"the hook did not hand the answer back: {printed.strip()}")


def _by_socket(scratch: Scratch) -> None:
    scratch.await_daemon(scratch.spawn("serve"))
    wakes = _wakes(scratch)
    worker = scratch.spawn("ask T0001 --wait --json", json.dumps(_QUESTION))
    result = json.loads(_answer(scratch, worker, "Q-2", wakes).splitlines()[-1])
    choices = result["questions"][0]["answer"]["choices"]
    if result["channel"] != "socket" or choices != ["B"]:
        warnings = " ".join(result["warnings"])
        raise StepFailed(f"the answer did not come over the socket. {warnings}")


def _over_mcp(scratch: Scratch) -> None:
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
    server = scratch.start([*processes.TICKETD, "mcp"], subprocess.PIPE)
    reply = ""
    for message in messages:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        if "id" in message:
            reply = _reply(scratch.lines(server)) or reply
    if "Does it arrive?" not in reply:
        raise StepFailed(reply.strip() or "the server said nothing")


def _reply(lines: Iterator[str]) -> str:
    """Its next JSON-RPC line or, if it ends without one, the last thing it said."""
    line = ""
    for line in lines:
        if '"jsonrpc"' in line:
            break
    return line


def round_trip(home: Home) -> Iterator[Check]:
    with ExitStack() as stack:
        try:
            scratch = Scratch(stack, home.environ, _SECONDS)
            _by_file(scratch)
        except (StepFailed, OSError) as cause:
            yield _check(Health.ERROR, f"It failed: {cause}", _FILE_FIX)
            return
        got = "A question got its answer through"
        yield _check(Health.OK, f"{got} the host hook and the file.")

        try:
            _by_socket(scratch)
        except (StepFailed, OSError) as cause:
            message = f"It failed with the daemon: {cause}"
            yield _check(Health.WARNING, message, _SOCKET_FIX)
        else:
            yield _check(Health.OK, f"{got} the daemon's socket.")

        try:
            _over_mcp(scratch)
        except (StepFailed, OSError) as cause:
            message = f"It failed over MCP: {cause}"
            yield _check(Health.ERROR, message, "Install ticketd again.")
        else:
            yield _check(Health.OK, "The MCP server started and read them back.")


def _check(verdict: Health, message: str, fix: str | None = None) -> Check:
    return Check("round trip", verdict, message, fix)
