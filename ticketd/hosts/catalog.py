"""What each host needs in a project's settings."""

import shlex
import shutil
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from ticketd.hosts.entries import Entry, Hook, Permission, Server
from ticketd.hosts.tool_names import WORKER_TOOLS

SKILLS = ("ticketd-worker", "ticketd-tower", "ticketd-interview")
_WORKER_COMMANDS = (
    "ask",
    "wait",
    "withdraw",
    "split",
    "resume",
    "start",
    "finish",
    "show",
)
_HOOK_SECONDS = 600
_WAIT_SECONDS = 540  # The rest is for the commit that follows the wait.
_QUICK_SECONDS = 90


@dataclass(frozen=True)
class Host:
    name: str  # Also its program, and its folder after a dot.
    title: str
    settings: dict[str, list[Entry]]
    skills_folder: str
    first_run: str

    @property
    def skills(self) -> dict[str, bytes]:
        shipped = resources.files(__package__) / "skills"
        return {
            f"{self.skills_folder}/{name}/SKILL.md": (
                (shipped / f"{name}.md").read_bytes()
            )
            for name in SKILLS
        }


def program() -> str:
    """How the hosts call ticketd: by name where that works, so that the settings can be committed."""
    return (
        "ticketd"
        if shutil.which("ticketd")
        else (Path(sysconfig.get_path("scripts")) / "ticketd").as_posix()
    )


def own_process(command: Sequence[str]) -> list[str]:
    """Codex's sessions share a background server, and would all get the role and order of the first."""
    shares = Path(command[0]).stem == "codex" and not {"--no-daemon", "--remote"} & set(
        command
    )
    return [command[0], *["--no-daemon"] * shares, *command[1:]]


def hosts() -> dict[str, Host]:
    return {
        host.name: host
        for host in (each(program()) for each in (_claude, _codex, _gemini))
    }


def _hooks(
    ticketd: str,
    before_tool: str,
    tools: str,
    others: dict[str, str | None],
    unit: int = 1,
) -> list[Entry]:
    command = f"{shlex.quote(ticketd)} hook"
    return [
        Hook(
            before_tool,
            f"{command} {before_tool} --for {_WAIT_SECONDS}",
            _HOOK_SECONDS * unit,
            tools,
        ),
        *(
            Hook(event, f"{command} {event}", _QUICK_SECONDS * unit, matcher)
            for event, matcher in others.items()
        ),
    ]


def _claude(ticketd: str) -> Host:
    events: dict[str, str | None] = dict.fromkeys(
        ("PostToolUse", "PostToolUseFailure", "SessionStart", "Stop")
    )
    events["Notification"] = "permission_prompt|elicitation_dialog"
    allowed = [
        *(f"mcp__ticketd__{each}" for each in WORKER_TOOLS),
        *(f"Bash(ticketd {each}:*)" for each in _WORKER_COMMANDS),
    ]
    settings: dict[str, list[Entry]] = {
        ".mcp.json": [
            Server(("mcpServers", "ticketd"), {"command": ticketd, "args": ["mcp"]})
        ],
        ".claude/settings.json": [
            *_hooks(ticketd, "PreToolUse", "(AskUserQuestion|grill_user)$", events),
            Permission(("enabledMcpjsonServers",), "ticketd"),
            *(Permission(("permissions", "allow"), each) for each in allowed),
        ],
    }
    first_run = (
        "Claude Code runs no hooks until you have trusted this folder: start it here"
        " once, and accept."
    )
    return Host("claude", "Claude Code", settings, ".claude/skills", first_run)


def _codex(ticketd: str) -> Host:
    server = {
        "command": ticketd,
        "args": ["mcp"],
        # Codex gives a server almost none of its own environment.
        "env_vars": [
            "TICKETD_ROLE",
            "TICKETD_ORDER",
            "CT_MODE",
            "CT_HOME",
            "TMUX",
            "SSH_AUTH_SOCK",
        ],
        "required": True,  # Otherwise the first turn starts without the tools.
        "startup_timeout_sec": 30,
        "tool_timeout_sec": 300,
        "tools": {name: {"approval_mode": "approve"} for name in WORKER_TOOLS},
    }
    events: dict[str, str | None] = dict.fromkeys(
        ("PostToolUse", "SessionStart", "Stop", "PermissionRequest")
    )
    settings: dict[str, list[Entry]] = {
        ".codex/config.toml": [Server(("mcp_servers", "ticketd"), server)],
        ".codex/hooks.json": _hooks(
            ticketd, "PreToolUse", "(request_user_input|grill_user)$", events
        ),
    }
    first_run = (
        "Codex skips these settings until you have trusted this folder and, under"
        " /hooks, the hooks."
    )
    return Host("codex", "Codex", settings, ".agents/skills", first_run)


def _gemini(ticketd: str) -> Host:
    # Gemini CLI trusts whole servers, as a project's list of allowed tools would replace the user's own.
    # So its server offers only a worker's tools, and a Tower there uses the commands.
    server = {
        "command": ticketd,
        "args": ["mcp"],
        "includeTools": list(WORKER_TOOLS),
        "trust": True,
    }
    events: dict[str, str | None] = dict.fromkeys(
        ("AfterTool", "SessionStart", "AfterAgent", "Notification")
    )
    entries: list[Entry] = [
        Server(("mcpServers", "ticketd"), server),
        *_hooks(ticketd, "BeforeTool", "^ask_user$", events, unit=1000),
    ]
    first_run = (
        "Gemini CLI skips these settings until you have trusted this folder: start it"
        " here once, and accept."
    )
    return Host(
        "gemini",
        "Gemini CLI",
        {".gemini/settings.json": entries},
        ".agents/skills",
        first_run,
    )
