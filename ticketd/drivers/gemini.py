"""Gemini CLI. It takes no server or hooks by flag: they come from the settings."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from ticketd.drivers import base, prompts
from ticketd.drivers.base import Job, KnownHost, Launch
from ticketd.drivers.confined import common
from ticketd.install.hosts import catalog
from ticketd.system import words

_HEADLESS = ("--output-format", "stream-json", "--skip-trust")
_SETTINGS = ".gemini/settings.json"
_MODE_FLAGS = ("--approval-mode", "-y", "--yolo")
_PROMPT_FLAGS = ("-p", "--prompt", "-i", "--prompt-interactive")
# With nobody to approve it, leaving plan mode would turn every permission on.
_NO_PLAN_MODE = """
[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 900
"""
# The lowest priority, so that each rule of the user's goes first.
_ANY_COMMAND = """
[[rule]]
toolName = "run_shell_command"
decision = "allow"
priority = 0
allowRedirection = true
allowCommandSubstitution = true
"""
# A workspace is in no trusted folder, and --skip-trust loads no MCP server.
_TRUSTING = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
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
    project_settings = (_SETTINGS,)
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

    @common.well_formed()
    def worker(self, job: Job) -> Launch:
        self.check_headless()
        if job.bounds:
            why = "its sandbox leaves your keys readable, and git's settings writable"
            raise common.cannot_confine(self.name, why)
        argv = [self.program, *self.words, *_HEADLESS]
        if not self.has(*_MODE_FLAGS):
            # Any other mode refuses such commands as `git branch`, whatever is allowed.
            argv += ["--approval-mode", "yolo"]
        policy_file = job.scratch / f"{job.order_id}.policy.toml"
        if not self.has("--policy"):  # The flag would hide the user's own rules.
            for path in _users_policies(job):
                argv += ["--policy", path]
        argv += ["--policy", str(policy_file)]
        if job.session:
            argv += ["--resume", job.session]
        files = {policy_file: _NO_PLAN_MODE + _ANY_COMMAND}
        prompt = base.worker_prompt(job) + prompts.BUILD_FILES
        # Gemini CLI takes GIT_AUTHOR_NAME for a secret. `__main__` unpacks these.
        identity = json.dumps(common.only(dict(job.environ), *catalog.GIT_IDENTITY))
        environ = _TRUSTING | {"GEMINI_CLI_GIT_IDENTITY": identity}
        return Launch(argv, prompt, files, environ)

    def permissions(self, job: Job) -> str:
        return "run any command as you do, unless your Gemini CLI policies forbid it"

    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str, job: Job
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


def _users_policies(job: Job) -> list[str]:
    home = job.environ.get("GEMINI_CLI_HOME") or job.environ.get("HOME") or Path.home()
    chosen = common.merged(
        [common.read(Path(home, _SETTINGS)), job.settings(_SETTINGS)]
    )
    return ["~/.gemini/policies", *map(os.fspath, chosen.get("policyPaths", []))]
