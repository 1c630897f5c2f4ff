"""The agent that a hook runs for: which host it is, and whether it can be woken."""

import os
import re
from contextlib import suppress
from functools import cached_property

import psutil
from msgspec import Struct

from ticketd.ops.handover import Handover
from ticketd.protocol.views import Json
from ticketd.system import processes, words

_SHELL = re.compile(r"-?(ba|da|z|k|fi|c|tc|pw)?sh|cmd|powershell|ticketd")
_GEMINI_HEADLESS = ("-p", "--prompt", "-o", "--output-format", "--acp")


class HookAgent(Struct, frozen=True, dict=True):
    event: Json
    process: psutil.Process
    shown: list[Handover] = []  # To confirm once the hook's reply is printed.

    @property
    def session_id(self) -> str:
        return str(self.event.get("session_id"))

    @cached_property
    def command(self) -> list[str]:
        with suppress(psutil.Error):
            return self.process.cmdline() or [""]
        return [""]

    @cached_property
    def host(self) -> str:
        """By its program's name, else by the event: a script may be run by `node`."""
        program = words.program_name(self.command[0])
        if program in ("claude", "codex"):
            return program
        if "timestamp" in self.event:
            return "gemini"
        transcript = str(self.event.get("transcript_path"))
        if "turn_id" in self.event or "rollout-" in transcript:
            return "codex"
        return "claude"

    @property
    def interactive(self) -> bool:
        """Whether the session stays when its turn has ended."""
        if self.host == "gemini":
            program = [word for word in self.command if not word.startswith("-")][:2]
            is_gemini = any("gemini" in word for word in program)
            return is_gemini and not words.has_flag(self.command, *_GEMINI_HEADLESS)
        if self.host == "codex":
            is_codex = words.program_name(self.command[0]).startswith("codex")
            return is_codex and not words.has_flag(self.command, "exec", "e")
        in_terminal = os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"
        return in_terminal and not words.has_flag(self.command, "-p", "--print")

    def gone(self) -> bool:
        with suppress(psutil.Error):
            zombie = self.process.status() == psutil.STATUS_ZOMBIE
            return zombie or not self.process.is_running()
        return True


def calling(event: Json) -> HookAgent:
    """The host is the nearest ancestor that is no shell and no launcher of ours.

    A wake process that was detached from its host finds the host's pid in the event.
    """
    if "host_pid" in event:
        return HookAgent(event, psutil.Process(event["host_pid"]))
    process = psutil.Process(os.getppid())
    if processes.HAS_LAUNCHER:
        process = process.parent() or process
    while _is_shell(process):
        parent = process.parent()
        if parent is None:
            break
        process = parent
    return HookAgent(event, process)


def _is_shell(process: psutil.Process) -> bool:
    try:
        name = process.name()
    except (psutil.Error, OSError):  # Windows does not name every process.
        return False
    return _SHELL.fullmatch(words.program_name(name)) is not None
