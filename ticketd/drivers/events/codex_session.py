"""The refusals that only Codex's session file has.

A command that its sandbox fails at once gets no event (openai/codex#47433).
"""

import glob
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ticketd.drivers.confined import common, refusals
from ticketd.drivers.events.reading import MISSHAPEN, Event, Reading

# A tool's arguments are JSON. A script is JavaScript, which has three kinds of quote.
_COMMAND = re.compile(r"""(?s)\bcmd["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*+)\1""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class _Calls:
    def __init__(self) -> None:
        self._commands: dict[str, list[str]] = {}  # By the call's ID.
        self._needs: dict[str, str] = {}
        self._with_events: set[str] = set()

    def read(self, entry: Event) -> None:
        match entry:
            case {"type": "custom_tool_call", "call_id": call, "input": text}:
                self._commands[call] = _commands(text)
            case {"type": "function_call", "call_id": call, "arguments": text}:
                self._commands[call] = _commands(text)
            case {"call_id": call, "output": output} if self._commands.get(call):
                if needs := refusals.needed(_text(output)):
                    self._needs[call] = needs
            case {"item": {"type": "CommandExecution", "command": [*_, command]}}:
                self._with_events.add(command)

    def refused_without_events(self) -> Iterator[tuple[str, str]]:
        for call, needs in self._needs.items():
            for command in self._commands[call]:
                if command not in self._with_events:
                    yield command, needs


def read(reading: Reading, environ: Mapping[str, str], since: float) -> Reading:
    """Of a run that is over. A resumed session's file has the earlier runs too."""
    calls = _Calls()
    for line in _lines(reading.session, environ):
        with suppress(*MISSHAPEN):
            record = json.loads(line)
            if datetime.fromisoformat(record["timestamp"]).timestamp() >= since:
                calls.read(record["payload"])
    for command, needs in calls.refused_without_events():
        reading = reading.refusing(command, needs)
    return reading


def _lines(session: str | None, environ: Mapping[str, str]) -> Iterator[bytes]:
    if not session:
        return
    folder = common.codex_folder(environ)
    name = f"rollout-*-{glob.escape(Path(session).name)}.jsonl"
    for path in folder.glob(f"sessions/*/*/*/{name}"):
        with suppress(OSError), path.open("rb") as file:
            yield from file


def _commands(call: str) -> list[str]:
    """A script that computes its command stands for it."""
    named = [_unescaped(found[2]) for found in _COMMAND.finditer(call)]
    if not named and "exec_command(" in call:
        return [call]
    return named


def _unescaped(literal: str) -> str:
    return re.sub(r"(?s)\\(.)", lambda it: _ESCAPES.get(it[1], it[1]), literal)


def _text(output: str | list[Event]) -> str:
    """A script prints a command's result as JSON, with its line ends escaped."""
    if isinstance(output, str):
        return output
    return _unescaped("\n".join(part.get("text", "") for part in output))
