"""What each host needs in a project's settings."""

import shlex
import shutil
import sysconfig
from importlib import resources
from pathlib import Path
from typing import Any

from msgspec import Struct

from ticketd.install.hosts.additions import Hook, McpServer, Permission, Setting
from ticketd.protocol.tool_names import WORKER_COMMANDS, WORKER_TOOLS

SKILLS = ("ticketd-worker", "ticketd-tower", "ticketd-interview")

_QUICK_SECONDS = 90
_QUESTION_SECONDS = 540
_LONGEST_DEADLINE_SECONDS = 2 * 3600
_IDLE_SECONDS = 14 * 86_400
_COMMIT_SECONDS = 60  # What a hook that waits is allowed beyond its wait.
_TOOL_SECONDS = 2 * 3600  # The tool `setup` takes as long as the user's set-up.
_MILLISECONDS = 1000

# Codex gives an MCP server only the variables that its settings name.
_OWN_VARIABLES = (
    "TICKETD_ROLE",
    "TICKETD_ORDER",
    "TICKETD_WORK",
    "TICKETD_BAT",
    "CT_MODE",
    "CT_HOME",
    "TMUX",
    "XDG_CONFIG_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
    "BAT_HELPER_DIR",
    "BAT_HELPER_NODE",
    "BAT_REMOTE_PORT",
    "BAT_TERMINAL_ID",
    "BAT_TOWER_TERMINAL_ID",
)
# Gemini CLI withholds these too. The server needs them to push, and to reach BAT.
_CREDENTIAL_VARIABLES = ("SSH_AUTH_SOCK", "BAT_REMOTE_TOKEN")
# The server needs them to commit.
GIT_IDENTITY = tuple(
    f"GIT_{who}_{what}" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
)


class AgentHost(Struct, frozen=True):
    name: str  # Also its program, and its folder after a dot.
    title: str
    settings: dict[str, list[Setting]]
    skills_folder: str
    first_run: str

    @property
    def skills(self) -> dict[str, bytes]:
        shipped = resources.files(__package__) / "skills"
        texts = {}
        for name in SKILLS:
            path = f"{self.skills_folder}/{name}/SKILL.md"
            texts[path] = (shipped / f"{name}.md").read_bytes()
        return texts

    @property
    def server(self) -> dict[str, Any]:
        """The settings of ticketd's MCP server."""
        return next(each.value for each in self._entries if isinstance(each, McpServer))

    @property
    def hook_table(self) -> dict[str, Any]:
        """ticketd's hooks by event, as the host's settings hold them."""
        settings: dict[str, Any] = {"hooks": {}}
        for entry in self._entries:
            if isinstance(entry, Hook):
                entry.add(settings)
        return dict(settings["hooks"])

    @property
    def _entries(self) -> list[Setting]:
        return [entry for wanted in self.settings.values() for entry in wanted]


def program() -> str:
    """How hosts call ticketd. By name if that works, so settings can be committed."""
    if shutil.which("ticketd"):
        return "ticketd"
    return (Path(sysconfig.get_path("scripts")) / "ticketd").as_posix()


def hosts() -> dict[str, AgentHost]:
    ticketd = program()
    known = (_claude(ticketd), _codex(ticketd), _gemini(ticketd))
    return {host.name: host for host in known}


def _hook(ticketd: str, event: str, matcher: str | None = None, unit: int = 1) -> Hook:
    command = f"{shlex.quote(ticketd)} hook {event}"
    return Hook(event, command, _QUICK_SECONDS * unit, matcher)


def _waiting_hook(
    ticketd: str, event: str, seconds: int, matcher: str | None = None, unit: int = 1
) -> Hook:
    command = f"{shlex.quote(ticketd)} hook {event} --for {seconds}"
    return Hook(event, command, (seconds + _COMMIT_SECONDS) * unit, matcher)


def _claude(ticketd: str) -> AgentHost:
    # Without `alwaysLoad`, the model has to search for the tools.
    server = {"command": ticketd, "args": ["mcp"], "alwaysLoad": True}
    asking = "(AskUserQuestion|grill_user)$"
    wake = f"{shlex.quote(ticketd)} hook Wake"
    hooks = [
        _waiting_hook(ticketd, "PreToolUse", _QUESTION_SECONDS, asking),
        _hook(ticketd, "PostToolUse"),
        _hook(ticketd, "PostToolUseFailure"),
        _hook(ticketd, "SessionStart"),
        _waiting_hook(ticketd, "Stop", _LONGEST_DEADLINE_SECONDS),
        Hook("Stop", wake, _IDLE_SECONDS, options={"asyncRewake": True}),
        _hook(ticketd, "Notification", "permission_prompt|elicitation_dialog"),
    ]
    rules = [f"mcp__ticketd__{tool}" for tool in WORKER_TOOLS]
    rules += [f"Bash({command}:*)" for command in WORKER_COMMANDS]
    permissions = [
        Permission(("enabledMcpjsonServers",), "ticketd"),
        *(Permission(("permissions", "allow"), rule) for rule in rules),
    ]
    return AgentHost(
        name="claude",
        title="Claude Code",
        settings={
            ".mcp.json": [McpServer(("mcpServers", "ticketd"), server)],
            ".claude/settings.json": [*hooks, *permissions],
        },
        skills_folder=".claude/skills",
        first_run=(
            "Claude Code runs no hooks until you have trusted this folder:"
            " start it here once, and accept."
        ),
    )


def _codex(ticketd: str) -> AgentHost:
    server = {
        "command": ticketd,
        "args": ["mcp"],
        "env_vars": [*_OWN_VARIABLES, *GIT_IDENTITY, *_CREDENTIAL_VARIABLES],
        "required": True,  # Otherwise the first turn starts without the tools.
        "startup_timeout_sec": 30,
        "tool_timeout_sec": _TOOL_SECONDS,
        "tools": {name: {"approval_mode": "approve"} for name in WORKER_TOOLS},
    }
    asking = "(request_user_input(_async)?|send_message_to_user_async|grill_user)$"
    hooks: list[Setting] = [
        _waiting_hook(ticketd, "PreToolUse", _QUESTION_SECONDS, asking),
        _hook(ticketd, "PostToolUse"),
        _hook(ticketd, "SessionStart"),
        _waiting_hook(ticketd, "Stop", _LONGEST_DEADLINE_SECONDS),
        _hook(ticketd, "PermissionRequest"),
    ]
    return AgentHost(
        name="codex",
        title="Codex",
        settings={
            ".codex/config.toml": [McpServer(("mcp_servers", "ticketd"), server)],
            ".codex/hooks.json": hooks,
        },
        skills_folder=".agents/skills",
        first_run=(
            "Codex skips these settings until you have trusted this folder and,"
            " under /hooks, the hooks."
        ),
    )


def _gemini(ticketd: str) -> AgentHost:
    # A project's list of allowed tools would replace the user's own, so the whole
    # server is trusted. So it offers the Tower's tools only to the Tower.
    server = {
        "command": ticketd,
        "args": ["mcp", "--role", "${TICKETD_ROLE:-worker}"],
        "env": {name: f"${{{name}:-}}" for name in _CREDENTIAL_VARIABLES},
        "timeout": _TOOL_SECONDS * _MILLISECONDS,
        "trust": True,
    }
    unit = _MILLISECONDS
    entries: list[Setting] = [
        McpServer(("mcpServers", "ticketd"), server),
        _waiting_hook(ticketd, "BeforeTool", _QUESTION_SECONDS, "^ask_user$", unit),
        _hook(ticketd, "AfterTool", unit=unit),
        _hook(ticketd, "SessionStart", unit=unit),
        _waiting_hook(ticketd, "AfterAgent", _LONGEST_DEADLINE_SECONDS, unit=unit),
        _hook(ticketd, "Notification", unit=unit),
    ]
    return AgentHost(
        name="gemini",
        title="Gemini CLI",
        settings={".gemini/settings.json": entries},
        skills_folder=".agents/skills",
        first_run=(
            "Gemini CLI skips these settings until you have trusted this folder:"
            " start it here once, and accept."
        ),
    )
