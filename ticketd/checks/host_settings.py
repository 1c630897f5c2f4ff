"""Whether a host would really call ticketd.

Commands in its settings are looked up and never run, as anyone may have committed them.
"""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ticketd.checks.doctor import Check, Findings, Health
from ticketd.errors import TicketdError
from ticketd.install.hosts import additions, catalog, formats
from ticketd.install.hosts.additions import Hook, McpServer, Setting, Tree
from ticketd.install.hosts.catalog import AgentHost
from ticketd.install.hosts.project import Project, reading
from ticketd.store import files
from ticketd.store.home.home import Home

_CLAUDE_FILES = (
    ".claude/settings.local.json",
    ".claude/settings.json",
    "~/.claude/settings.json",
)
_CODEX_FILES = (".codex/config.toml", "~/.codex/config.toml")
_GEMINI_FILES = (".gemini/settings.json", "~/.gemini/settings.json")
_MOVED_BY = {"~/.claude": "CLAUDE_CONFIG_DIR", "~/.codex": "CODEX_HOME"}


class _Switch(NamedTuple):
    """A setting that can shut ticketd out."""

    names: tuple[str, ...]  # The files where it may stand, the strongest first.
    key: tuple[str, ...]
    off: object


_SWITCHES = {
    "claude": [
        _Switch(_CLAUDE_FILES, ("disableAllHooks",), True),
        _Switch(_CLAUDE_FILES, ("disabledMcpjsonServers",), "ticketd"),
    ],
    "codex": [
        _Switch(_CODEX_FILES, ("features", "hooks"), False),
        _Switch(_CODEX_FILES, ("mcp_servers", "ticketd", "enabled"), False),
    ],
    "gemini": [
        _Switch(_GEMINI_FILES, ("hooksConfig", "enabled"), False),
        _Switch(_GEMINI_FILES, ("mcp", "excluded"), "ticketd"),
    ],
}


def hosts(home: Home) -> Iterator[Check]:
    project = Project(home.root)
    used = [host for host in catalog.hosts().values() if project.uses(host)]
    if not used:
        message = "None is set up in this work tree."
        yield Check("agent hosts", Health.WARNING, message, "Run: ticketd init")
    for host in used:
        try:
            found = list(_examine(home, project, host))
        except TicketdError as error:
            found = [(Health.ERROR, error.message, "Mend it, then run: ticketd init")]
        well = (Health.OK, "Its MCP server, hooks and skills are in place.", None)
        for finding in found or [well]:
            yield Check(host.title, *finding)


def _examine(home: Home, project: Project, host: AgentHost) -> Findings:
    for name in host.settings:
        with reading(project.root / name):
            yield from _settings_file(project, host, name)
    if absent := [name for name in host.skills if project.read(name) is None]:
        fix = f"Run: ticketd init --hosts {host.name}"
        yield Health.WARNING, f"{', '.join(absent)} is missing.", fix
    if not shutil.which(host.name):
        fix = f"Install it, or run: ticketd uninstall --hosts {host.name}"
        yield Health.WARNING, f"It is set up, but {host.name} is not on PATH.", fix
    yield from _switches(home, host)
    if host.name == "codex":  # The other hosts ask for trust, or say that they lack it.
        yield from _codex_trust(home)


def _settings_file(project: Project, host: AgentHost, name: str) -> Findings:
    again = f"ticketd init --hosts {host.name}"
    wanted, tree = host.settings[name], project.tree(name)
    missing = dict.fromkeys(entry.label for entry in wanted if not entry.present(tree))
    afresh = f"ticketd uninstall --hosts {host.name} && {again}"
    partial = any(_is_partial(entry, tree) for entry in wanted)
    fix = f"Run: {afresh if partial else again}"
    if missing:
        yield Health.ERROR, f"{name} lacks ticketd's {' and '.join(missing)}.", fix
    elif partial:
        yield Health.WARNING, f"{name} lacks part of what `init` writes.", fix
    programs = {program for entry in wanted for program in _programs(entry, tree)}
    for program in sorted(each for each in programs if not shutil.which(each)):
        fix = f"Put it on PATH, or run: {afresh}"
        yield Health.ERROR, f"{name} calls {program}, which cannot be found.", fix
    for entry in wanted:
        if isinstance(entry, Hook) and _is_cut_short(host, entry, tree):
            message = (
                f"In {name}, the {entry.event} hook times out before its wait ends,"
                " and a dialog would open."
            )
            fix = f"Set its timeout to {entry.timeout}, or lower its --for."
            yield Health.ERROR, message, fix
    if host.name != "gemini" and formats.has_json_comments(name, project.read(name)):
        message = f"{name} has comments, so the host may not read it."
        yield Health.WARNING, message, "Take them out."


def _is_partial(entry: Setting, tree: Tree) -> bool:
    """`init` would not mend this: it leaves what is there as the user may want it."""
    if isinstance(entry, Hook) and " --for " in entry.command:
        return any(" --for " not in each["command"] for _, each in entry.handlers(tree))
    if isinstance(entry, McpServer) and entry.present(tree):
        written = additions.find(tree, entry.path)
        passed = additions.find(written, ("env_vars",), list) or []
        lacks_key = any(key not in written for key in entry.value)
        needed = entry.value.get("env_vars", [])
        return lacks_key or any(name not in passed for name in needed)
    return False


def _programs(entry: Setting, tree: Tree) -> list[str]:
    if isinstance(entry, Hook):
        return [
            shlex.split(handler["command"])[0] for _, handler in entry.handlers(tree)
        ]
    if isinstance(entry, McpServer) and entry.present(tree):
        return [str(additions.find(tree, (*entry.path, "command")))]
    return []


def _is_cut_short(host: AgentHost, hook: Hook, tree: Tree) -> bool:
    per_second, default = 1, 600
    if host.name == "gemini":
        per_second, default = 1000, 60_000
    for _, handler in hook.handlers(tree):
        _, waits, seconds = handler["command"].partition(" --for ")
        timeout = float(str(handler.get("timeout", default)))
        if waits and float(seconds) * per_second >= timeout:
            return True
    return False


def _path(home: Home, name: str) -> Path:
    folder, _, file = name.rpartition("/")
    if variable := _MOVED_BY.get(folder):
        folder = home.environ.get(variable, folder)
    return home.root / Path(folder).expanduser() / file


def _setting(path: Path, key: tuple[str, ...]) -> object:
    try:
        return additions.find(formats.load(path.name, files.read(path)), key)
    except (ValueError, additions.Misshapen, TicketdError):
        return None  # The host will say what is wrong with its own file.


def _switches(home: Home, host: AgentHost) -> Findings:
    for switch in _SWITCHES[host.name]:
        for name in switch.names:
            value = _setting(_path(home, name), switch.key)
            if value is None:
                continue
            if value == switch.off or (isinstance(value, list) and switch.off in value):
                key = ".".join(switch.key)
                message = f"{key} in {name} keeps it from calling ticketd."
                yield Health.ERROR, message, "Take that setting out."
            break


def _codex_trust(home: Home) -> Findings:
    config = _path(home, "~/.codex/config.toml")
    for root in (home.root, home.worktrees[0][0]):
        if _setting(config, ("projects", str(root), "trust_level")) == "trusted":
            return
    yield (
        Health.WARNING,
        "It skips this project's settings, as it does not trust it yet.",
        "Start codex here once, trust the folder, and trust the hooks under /hooks.",
    )
