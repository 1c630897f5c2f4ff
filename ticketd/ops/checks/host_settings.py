"""Whether a host would really call ticketd. Commands in its settings are looked up, never run: they are committed."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from ticketd.errors import TicketdError
from ticketd.hosts import catalog, entries, formats
from ticketd.hosts.catalog import Host
from ticketd.hosts.entries import Entry, Hook, Server, Tree
from ticketd.hosts.project import Project, reading
from ticketd.ops.checks.doctor import Check, Verdict
from ticketd.store import files
from ticketd.store.home import Home

_CLAUDE_FILES = (
    ".claude/settings.local.json",
    ".claude/settings.json",
    "~/.claude/settings.json",
)
_CODEX_FILES = (".codex/config.toml", "~/.codex/config.toml")
_GEMINI_FILES = (".gemini/settings.json", "~/.gemini/settings.json")
# Where a setting may stand, the strongest first; the setting; and the value of it that shuts ticketd out.
_SWITCHES: dict[str, list[tuple[tuple[str, ...], tuple[str, ...], object]]] = {
    "claude": [
        (_CLAUDE_FILES, ("disableAllHooks",), True),
        (_CLAUDE_FILES, ("disabledMcpjsonServers",), "ticketd"),
    ],
    "codex": [
        (_CODEX_FILES, ("features", "hooks"), False),
        (_CODEX_FILES, ("mcp_servers", "ticketd", "enabled"), False),
    ],
    "gemini": [
        (_GEMINI_FILES, ("hooksConfig", "enabled"), False),
        (_GEMINI_FILES, ("mcp", "excluded"), "ticketd"),
    ],
}


def hosts(home: Home) -> Iterator[Check]:
    project = Project(home.root)
    used = [host for host in catalog.hosts().values() if project.uses(host)]
    if not used:
        yield Check(
            "agent hosts",
            Verdict.WARNING,
            "None is set up in this work tree.",
            "Run: ticketd init",
        )
    for host in used:
        try:
            problems = [
                *_settings(project, host),
                *_switches(home, host),
                *_trust(home, host),
            ]
        except TicketdError as error:
            problems = [
                Check(
                    host.title,
                    Verdict.ERROR,
                    error.message,
                    "Mend it, then run: ticketd init",
                )
            ]
        yield from problems or [
            Check(
                host.title, Verdict.OK, "Its MCP server, hooks and skills are in place."
            )
        ]


def _settings(project: Project, host: Host) -> Iterator[Check]:
    again = f"ticketd init --hosts {host.name}"
    for name, wanted in host.settings.items():
        tree = project.tree(name)
        with reading(project.root / name):
            missing = dict.fromkeys(
                entry.label for entry in wanted if not entry.present(tree)
            )
            programs = {
                program for entry in wanted for program in _programs(entry, tree)
            }
            hurried = [
                entry
                for entry in wanted
                if isinstance(entry, Hook) and _is_cut_short(host, entry, tree)
            ]
        if missing:
            yield Check(
                host.title,
                Verdict.ERROR,
                f"{name} lacks ticketd's {' and '.join(missing)}.",
                f"Run: {again}",
            )
        for program in sorted(each for each in programs if not shutil.which(each)):
            fix = (
                f"Put it on PATH, or run: ticketd uninstall --hosts {host.name} &&"
                f" {again}"
            )
            yield Check(
                host.title,
                Verdict.ERROR,
                f"{name} calls {program}, which cannot be found.",
                fix,
            )
        for hook in hurried:
            message = (
                f"In {name}, the {hook.event} hook times out before its wait ends, and"
                " a dialog would open."
            )
            yield Check(
                host.title,
                Verdict.ERROR,
                message,
                f"Set its timeout to {hook.timeout}, or lower its --for.",
            )
    if absent := [name for name in host.skills if project.read(name) is None]:
        yield Check(
            host.title,
            Verdict.WARNING,
            f"{', '.join(absent)} is missing.",
            f"Run: {again}",
        )
    if not shutil.which(host.name):
        fix = f"Install it, or run: ticketd uninstall --hosts {host.name}"
        yield Check(
            host.title,
            Verdict.WARNING,
            f"It is set up, but {host.name} is not on PATH.",
            fix,
        )


def _programs(entry: Entry, tree: Tree) -> list[str]:
    if isinstance(entry, Hook):
        return [
            shlex.split(handler["command"])[0] for _, handler in entry.handlers(tree)
        ]
    if isinstance(entry, Server) and entry.present(tree):
        return [str(entries.find(tree, (*entry.path, "command")))]
    return []


def _is_cut_short(host: Host, hook: Hook, tree: Tree) -> bool:
    unit, default = (1000, 60_000) if host.name == "gemini" else (1, 600)
    return any(
        float(handler["command"].rpartition(" ")[2]) * unit
        >= float(str(handler.get("timeout", default)))
        for _, handler in hook.handlers(tree)
        if "--for" in handler["command"]
    )


def _path(home: Home, name: str) -> Path:
    moved = {"~/.claude": "CLAUDE_CONFIG_DIR", "~/.codex": "CODEX_HOME"}
    folder, _, file = name.rpartition("/")
    return (
        home.root
        / Path(home.environ.get(moved.get(folder, ""), folder)).expanduser()
        / file
    )


def _setting(path: Path, key: tuple[str, ...]) -> object:
    try:
        return entries.find(formats.load(path.name, files.read(path)), key)
    except (
        ValueError,
        entries.Misshapen,
        TicketdError,
    ):  # The host will say what is wrong with its own file.
        return None


def _switches(home: Home, host: Host) -> Iterator[Check]:
    for names, key, off in _SWITCHES[host.name]:
        values = ((name, _setting(_path(home, name), key)) for name in names)
        name, value = next((each for each in values if each[1] is not None), ("", None))
        if off in (value if isinstance(value, list) else [value]):
            message = f"{'.'.join(key)} in {name} keeps it from calling ticketd."
            yield Check(host.title, Verdict.ERROR, message, "Take that setting out.")


def _trust(home: Home, host: Host) -> Iterator[Check]:
    """The other hosts ask, or say that they lack it."""
    config = _path(home, "~/.codex/config.toml")
    roots = (home.root, home.worktrees[0][0])
    if host.name == "codex" and not any(
        _setting(config, ("projects", str(root), "trust_level")) == "trusted"
        for root in roots
    ):
        fix = (
            "Start codex here once, trust the folder, and trust the hooks under /hooks."
        )
        yield Check(
            host.title,
            Verdict.WARNING,
            "It skips this project's settings, as it does not trust it yet.",
            fix,
        )
