"""Gemini CLI. It takes no server or hooks by flag: they come from the settings."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from types import MappingProxyType

from msgspec.structs import replace

from ticketd.drivers import base, prompts
from ticketd.drivers.base import Ending, Event, Job, KnownHost, Launch, Reading
from ticketd.protocol import tool_names
from ticketd.system import words

_HEADLESS = ("--output-format", "stream-json", "--skip-trust")
_MODE_FLAGS = ("--approval-mode", "-y", "--yolo")
_PROMPT_FLAGS = ("-p", "--prompt", "-i", "--prompt-interactive")
_FAILURES = {
    r"(?i)quota|\b429\b|RESOURCE_EXHAUSTED": Ending.LIMIT,
    r"(?i)\b40[13]\b|API key|UNAUTHENTICATED": Ending.SIGN_IN,
}
# With nobody to approve it, leaving plan mode would turn every permission on.
_NO_PLAN_MODE = """
[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 900
"""
_READ_ONLY = """
[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
toolName = ["read_file", "grep_search", "glob", "list_directory"]
decision = "allow"
priority = 950
"""


class Gemini(KnownHost):
    name = "gemini"
    switches = words.flags(
        "-d --debug -s --sandbox -y --yolo --skip-trust --screen-reader --raw-output"
        " --accept-raw-output-risk"
    )
    lists = ()
    own_flags = (
        *_PROMPT_FLAGS,
        *("-r", "--resume", "--session-id", "-o", "--output-format"),
    )
    permission_flags = (*_MODE_FLAGS, "--policy", "--admin-policy", "--allowed-tools")
    plain_failures = MappingProxyType(
        {
            "Error resuming session": Ending.SESSION_LOST,
            "must specify the GEMINI_API_KEY|set an Auth method": Ending.SIGN_IN,
        }
    )

    @property
    def environ(self) -> dict[str, str]:
        """A workspace is in no trusted folder, and --skip-trust loads no MCP server."""
        return {"GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def worker(self, job: Job) -> Launch:
        self.check_headless()
        argv = [self.program, *self.words, *_HEADLESS]
        if not self.has(*_MODE_FLAGS):
            argv += ["--approval-mode", "auto_edit"]
        policy_file = job.scratch / f"{job.order_id}.policy.toml"
        if not self.has("--policy"):  # The flag would hide the user's own rules.
            argv += ["--policy", "~/.gemini/policies"]
        argv += ["--policy", str(policy_file)]
        if job.session:
            argv += ["--resume", job.session]
        shell = [*base.GIT_COMMANDS, *job.commands, *tool_names.WORKER_COMMANDS]
        policy = _NO_PLAN_MODE + _allowing(shell)
        return Launch(argv, base.worker_prompt(job), {policy_file: policy})

    def permissions(self, commands: Sequence[str] = ()) -> str:
        mode = words.value_of(self.words, "--approval-mode")
        if mode == "yolo" or self.has("-y", "--yolo"):
            return "everything, by your YOLO mode"
        shell = ", ".join([*base.GIT_COMMANDS, *commands])
        if mode:
            files = f"your approval mode {mode}"
        else:
            files = "edit its worktree"
        return (
            f"{files}; use ticketd's tools; run {shell};"
            " and what your --policy and --allowed-tools allow. The rest is refused"
        )

    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str
    ) -> Launch:
        self.check_read_only()
        policy_file = input_file.with_suffix(".policy.toml")
        argv = [self.program, *self.words, *_HEADLESS, "--policy", str(policy_file)]
        argv += ["--include-directories", str(input_file.parent)]
        files = {input_file: input_text, policy_file: _READ_ONLY}
        return Launch(argv, role.prompt(input_file), files)

    def interactive(self, prompt: str | None, commands: Sequence[str]) -> list[str]:
        """It gets no `commands`: --allowed-tools would forbid every other one."""
        argv = [self.program, *self.words]
        has_start = self.positionals or self.has(*_PROMPT_FLAGS, "-r", "--resume")
        if prompt is None or has_start:
            return argv
        return [*argv, "--prompt-interactive", prompt]

    def read_event(self, reading: Reading, event: Event, now: datetime) -> Reading:
        match event["type"]:
            case "init":
                return replace(reading, session=event["session_id"])
            case "message" if event["role"] == "assistant":
                return replace(reading, reply=reading.reply + event["content"])
            case "tool_use":
                action = base.tool_action(event["tool_name"], event["parameters"])
                return replace(reading.doing(action), reply="")
            case "tool_result" if _was_refused(event):
                return reading.refusing(reading.action)
            case "result" if event["status"] == "success":
                return replace(reading, ending=Ending.FINISHED)
            case "result":
                return _read_failure(reading, event["error"]["message"])
        return reading


def _allowing(commands: Sequence[str]) -> str:
    return f"""
[[rule]]
toolName = "run_shell_command"
commandPrefix = {json.dumps(commands, ensure_ascii=False)}
decision = "allow"
priority = 100
"""


def _was_refused(result: Event) -> bool:
    kind = result.get("error", {}).get("type")
    return kind in ("policy_violation", "tool_not_registered")


def _read_failure(reading: Reading, message: str) -> Reading:
    for pattern, ending in _FAILURES.items():
        if re.search(pattern, message):
            return reading.failing(ending, message)
    return reading.failing(Ending.CRASHED, message)
