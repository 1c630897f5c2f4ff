"""Claude Code."""

import json
from collections.abc import Sequence
from pathlib import Path

from ticketd.drivers import base, prompts
from ticketd.drivers.base import Job, KnownHost, Launch
from ticketd.install.hosts import catalog
from ticketd.protocol import tool_names
from ticketd.system import words

_HEADLESS = ("-p", "--output-format", "stream-json", "--verbose")
_MODE_FLAGS = ("--permission-mode", "--dangerously-skip-permissions")
_ALLOW_FLAGS = ("--allowedTools", "--allowed-tools")


class Claude(KnownHost):
    name = "claude"
    reports_cost = True
    switches = words.flags(
        "-p --print -c --continue --verbose --bare --brief --chrome --no-chrome --ide"
        " --dangerously-skip-permissions --allow-dangerously-skip-permissions"
        " --disable-slash-commands --fork-session --restricted --safe-mode"
        " --strict-mcp-config"
    )
    lists = words.flags(
        "--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools"
        " --betas --file --mcp-config --tools"
    )
    own_flags = words.flags(
        "-c --continue -r --resume --session-id --output-format --input-format"
    )
    permission_flags = (*_MODE_FLAGS, *_ALLOW_FLAGS, "--tools", "--mcp-config")

    def with_cap(self, usd: float) -> "Claude | None":
        if self.has("--max-budget-usd"):
            return None
        return Claude([self.program, *self.words, "--max-budget-usd", f"{usd:.6f}"])

    def worker(self, job: Job) -> Launch:
        self.check_headless()
        argv = [self.program, *self.words, *_HEADLESS, *self._connection()]
        if not self.has(*_MODE_FLAGS):
            argv += ["--permission-mode", "acceptEdits"]
        if not self.has("--permission-prompts"):
            argv += ["--permission-prompts", "none"]
        shell = [*base.GIT_COMMANDS, *job.commands, *tool_names.WORKER_COMMANDS]
        argv += _allowing(shell)
        if job.session:
            argv += ["--resume", job.session]
        return Launch(argv, base.worker_prompt(job))

    def _connection(self) -> list[str]:
        """ticketd's server and hooks, for a checkout that lacks the settings."""
        host = catalog.hosts()[self.name]
        servers = {"mcpServers": {"ticketd": host.server}}
        flags = ["--mcp-config", json.dumps(servers)]
        if not self.has("--settings"):  # A second one would replace the user's.
            flags += ["--settings", json.dumps({"hooks": host.hook_table})]
        return flags

    def permissions(self, commands: Sequence[str] = ()) -> str:
        if self.has("--dangerously-skip-permissions"):
            return "everything, by your --dangerously-skip-permissions"
        shell = ", ".join([*base.GIT_COMMANDS, *commands])
        mode = words.value_of(self.words, "--permission-mode")
        if mode:
            files = f"your permission mode {mode}"
        else:
            files = "edit its worktree"
        return (
            f"{files}; use ticketd's tools; run {shell};"
            " and what your settings and --allowedTools allow. The rest is refused"
        )

    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str
    ) -> Launch:
        self.check_read_only()
        argv = [self.program, *self.words, *_HEADLESS]
        argv += ["--restricted", "--strict-mcp-config", "--tools", "Read,Grep,Glob"]
        argv += ["--permission-mode", "dontAsk", "--add-dir", str(input_file.parent)]
        argv += ["--json-schema", json.dumps(role.schema)]
        prompt = role.prompt(input_file)
        return Launch(argv, prompt, {input_file: input_text})

    def interactive(self, prompt: str | None, commands: Sequence[str]) -> list[str]:
        if self.positionals or self.has("-p", "--print"):
            return [self.program, *self.words]
        argv = [self.program, *self.words, *self._connection(), *_allowing(commands)]
        if prompt is None or self.has("-r", "--resume", "-c", "--continue"):
            return argv
        return [*argv, "--", prompt]


def _allowing(commands: Sequence[str]) -> list[str]:
    rules = [f"Bash({command}:*)" for command in commands]
    return ["--allowedTools", "mcp__ticketd", *rules]
