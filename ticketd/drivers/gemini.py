"""Gemini CLI. It takes no server or hooks by flag: they come from the settings."""

import json
from collections.abc import Sequence
from pathlib import Path

from ticketd.drivers import base, prompts
from ticketd.drivers.base import Job, KnownHost, Launch
from ticketd.protocol import tool_names
from ticketd.system import words

_HEADLESS = ("--output-format", "stream-json", "--skip-trust")
_MODE_FLAGS = ("--approval-mode", "-y", "--yolo")
_PROMPT_FLAGS = ("-p", "--prompt", "-i", "--prompt-interactive")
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


def _allowing(commands: Sequence[str]) -> str:
    return f"""
[[rule]]
toolName = "run_shell_command"
commandPrefix = {json.dumps(commands, ensure_ascii=False)}
decision = "allow"
priority = 100
"""
