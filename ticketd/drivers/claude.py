"""Claude Code."""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from ticketd.drivers import base, prompts
from ticketd.drivers.base import Job, KnownHost, Launch
from ticketd.drivers.confined import claude as confined
from ticketd.drivers.confined import common
from ticketd.drivers.confined.common import Cell, Settings
from ticketd.errors import bad_input
from ticketd.install.hosts import catalog
from ticketd.system import words

_HEADLESS = ("-p", "--output-format", "stream-json", "--verbose")
_MODE_FLAGS = ("--permission-mode", "--dangerously-skip-permissions")
_ALLOW_FLAGS = ("--allowedTools", "--allowed-tools")
_TOOLS = (
    "Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,Agent,Skill,TaskStop"
    ",WebFetch,WebSearch"
)
# What these bring or reach runs as the user, and no sandbox can be put around it.
_AS_THE_USER = words.flags("--plugin-dir --plugin-url --chrome --ide")
_PROJECT = (".claude/settings.json", ".claude/settings.local.json")
# A project's other settings name programs, which would run as the user.
_FROM_PROJECT = words.flags(
    "permissions sandbox hooks env model disabledMcpjsonServers"
)


class Claude(KnownHost):
    name = "claude"
    project_settings = (*_PROJECT, ".mcp.json")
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
        flags = [*_HEADLESS, "--allowedTools", "mcp__ticketd", "Bash"]
        if not self.has(*_MODE_FLAGS):
            flags += ["--permission-mode", "acceptEdits"]
        if not self.has("--permission-prompts"):
            flags += ["--permission-prompts", "none"]
        if job.session:
            flags += ["--resume", job.session]
        if job.cell:
            return self._confined(job, job.cell, flags)
        argv = [self.program, *self.words, *self._connection(), *flags]
        return Launch(argv, base.worker_prompt(job))

    @common.well_formed()
    def _confined(self, job: Job, cell: Cell, flags: list[str]) -> Launch:
        self._require_no_way_out(job)
        if sys.platform == "linux" and not shutil.which("socat"):
            raise common.cannot_confine(self.name, "it needs the package socat")
        user = common.user_folder(job.environ, "CLAUDE_CONFIG_DIR", ".claude")
        chosen = self._chosen(job, user)
        servers = confined.servers(cell, job.settings(".mcp.json"), chosen)
        configs, own = words.split_off(self.words, "--mcp-config")
        for config in configs:
            given = _given(job, "--mcp-config", config)
            servers |= confined.servers(cell, given, {})
        servers["ticketd"] = catalog.hosts()[self.name].server
        settings, mcp = job.scratch / "settings.json", job.scratch / "servers.json"
        preamble = job.scratch / "preamble.sh"
        files = {
            settings: json.dumps(confined.settings(cell, chosen)),
            mcp: json.dumps({"mcpServers": servers}),
            preamble: confined.preamble(cell),
        }
        argv = [self.program, *words.without(own, "--settings"), "--restricted"]
        argv += ["--settings", str(settings)]
        argv += ["--strict-mcp-config", "--mcp-config", str(mcp)]
        if not self.has("--tools"):
            argv += ["--tools", _TOOLS]
        has_prompt = self.has("--append-system-prompt", "--append-system-prompt-file")
        if (user / "CLAUDE.md").is_file() and not has_prompt:
            argv += ["--append-system-prompt-file", str(user / "CLAUDE.md")]
        prompt = base.worker_prompt(job) + prompts.READ_INSTRUCTIONS.format("CLAUDE.md")
        environ = {"CLAUDE_ENV_FILE": str(preamble)}
        return Launch([*argv, *flags], prompt, files, environ)

    def _require_no_way_out(self, job: Job) -> None:
        if self._skips_permissions:
            raise common.cannot_confine(self.name, "your flag skips its permissions")
        ways = [flag for flag in _AS_THE_USER if self.has(flag)]
        for value in words.values_of(self.words, "--agents"):
            agents = _given(job, "--agents", value).values()
            if any(common.only(each, "hooks", "mcpServers") for each in agents):
                ways.append("--agents")
        for value in words.split_off(self.words, "--mcp-config")[0]:
            servers = _given(job, "--mcp-config", value).get("mcpServers", {})
            if any("headersHelper" in each for each in servers.values()):
                ways.append("headersHelper")
        if ways:
            why = f"what {ways[0]} brings would run as you, on the worker's word"
            raise common.cannot_confine(self.name, why)

    def _chosen(self, job: Job, user: Path) -> Settings:
        """The settings that Claude Code would have in a checkout of the base."""
        layers = [common.read(user / "settings.json")]
        layers += [common.only(job.settings(name), *_FROM_PROJECT) for name in _PROJECT]
        given = words.value_of(self.words, "--settings") or "{}"
        return common.merged([*layers, _given(job, "--settings", given)])

    @property
    def _skips_permissions(self) -> bool:
        mode = words.value_of(self.words, "--permission-mode")
        return mode == "bypassPermissions" or self.has("--dangerously-skip-permissions")

    def _connection(self) -> list[str]:
        """ticketd's server and hooks, for a checkout that lacks the settings."""
        host = catalog.hosts()[self.name]
        servers = {"mcpServers": {"ticketd": host.server}}
        flags = ["--mcp-config", json.dumps(servers)]
        if not self.has("--settings"):  # A second one would replace the user's.
            flags += ["--settings", json.dumps({"hooks": host.hook_table})]
        return flags

    def permissions(self, job: Job) -> str:
        if self._skips_permissions:
            return "everything, as your flag skips its permissions"
        may = "run any command as you do, unless your Claude Code settings forbid it"
        if job.bounds:
            may = base.in_sandbox(job.bounds)
        if mode := words.value_of(self.words, "--permission-mode"):
            return f"as far as your permission mode {mode} lets it, {may}"
        return may

    def read_only(
        self, role: prompts.Role, input_file: Path, input_text: str, job: Job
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


def _given(job: Job, flag: str, value: str) -> Settings:
    """The flag takes JSON, or a path, which must not count from the workspace."""
    if value.lstrip().startswith("{"):
        return common.parse(flag, value)
    if not (job.checkout / value).is_file():
        raise bad_input(f"There is no settings file {value}.")
    return common.read(job.checkout / value)


def _allowing(commands: Sequence[str]) -> list[str]:
    rules = [f"Bash({command}:*)" for command in commands]
    return ["--allowedTools", "mcp__ticketd", *rules]
