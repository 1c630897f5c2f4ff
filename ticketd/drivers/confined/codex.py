"""Codex gets a permission profile, on top of the one that the user has chosen."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from ticketd.confinement.bounds import Access, Bounds
from ticketd.drivers.confined.common import Cell, Settings, only

# Codex runs git as the user, with the clone's settings, which the worker can change.
# With this it finds no repository. The worker's commands do not get it.
NO_GIT = {"GIT_DIR": os.devnull}
_PROFILE = "ticketd-worker"
_WORDS = {Access.HIDDEN: "deny", Access.READ: "read", Access.WRITE: "write"}
_READ_ONLY = ("read-only", ":read-only")


def choice(chosen: Settings) -> str | None:
    """The sandbox mode or the profile that the user has chosen."""
    return chosen.get("sandbox_mode") or chosen.get("default_permissions")


def _profiles(chosen: Settings) -> list[Settings]:
    """The user's own profile, and those that it extends."""
    left, name, found = dict(chosen.get("permissions", {})), choice(chosen), []
    while name in left:
        found.append(left.pop(name))
        name = found[-1].get("extends")
    return found


def may_write(chosen: Settings) -> bool:
    profiles = _profiles(chosen)
    for profile in profiles:
        roots = profile.get("filesystem", {}).get(":workspace_roots", {})
        access = roots.get(".") if isinstance(roots, dict) else roots
        if access:
            return bool(access == "write")
    if profiles:
        return profiles[-1].get("extends") == ":workspace"
    return choice(chosen) not in _READ_ONLY


def settings(cell: Cell, chosen: Settings, project: Settings) -> Settings:
    """`chosen` has the project's settings too. The workspace's own are not trusted."""
    caches = Path(cell.bounds.variables["XDG_CACHE_HOME"]).parent
    excluded = chosen.get("shell_environment_policy", {}).get("exclude", [])
    # The user's own servers would run as the user.
    servers = {
        name: only(entry, "command", "url") | {"enabled": False}
        for name, entry in chosen.get("mcp_servers", {}).items()
    }
    for name, entry in project.get("mcp_servers", {}).items():
        servers[name] = cell.server(entry)
    profiles = chosen.get("permissions", {}) | {_PROFILE: _profile(cell, chosen)}
    variables = {**cell.variables, "TMPDIR": str(caches)}
    return {
        "approval_policy": "never",
        "default_permissions": _PROFILE,
        "permissions": profiles,
        "features.network_proxy": True,
        "projects": {str(cell.directory): {"trust_level": "untrusted"}},
        "shell_environment_policy.exclude": [*excluded, *cell.withheld, *NO_GIT],
        "shell_environment_policy.set": variables,
        "mcp_servers": servers,
    }


def _profile(cell: Cell, chosen: Settings) -> Settings:
    theirs = _profiles(chosen)
    rules = dict(_spelled_out(cell.bounds))
    rules[str(cell.directory / ".git")] = Access.WRITE  # Else Codex guards it.
    if not may_write(chosen):
        rules = {path: it for path, it in rules.items() if it != Access.WRITE}
    networks = [profile.get("network", {}) for profile in theirs]
    # With no domain listed, this opens only a loopback of the sandbox's own.
    enabled = next((it["enabled"] for it in networks if "enabled" in it), True)
    denied = [
        domain
        for network in networks
        for domain, verdict in network.get("domains", {}).items()
        if verdict == "deny"
    ]
    domains = dict.fromkeys(cell.bounds.domains, "allow")
    domains |= dict.fromkeys(denied, "deny")
    return {
        "extends": choice(chosen) if theirs else ":read-only",
        "filesystem": {path: _WORDS[access] for path, access in rules.items()},
        "network": {"enabled": enabled, "domains": domains},
    }


def _spelled_out(bounds: Bounds) -> Iterator[tuple[str, Access]]:
    """Codex cannot open for reading what lies in a folder that it denies."""
    on_the_way = {folder for path in bounds.reopened for folder in path.parents}

    def hide(path: Path) -> Iterator[str]:
        if path not in on_the_way:
            yield str(path)
            return
        yield f"{glob.escape(str(path))}/*"  # Matches files only, but later ones too.
        for each in path.iterdir():
            if each.is_dir() and not each.is_symlink() and each not in bounds.rules:
                yield from hide(each)

    for path, access in bounds.rules.items():
        if access == Access.HIDDEN:
            yield from ((each, access) for each in hide(path))
        elif access == Access.WRITE:
            yield str(path), access
