"""Codex gets a permission profile, on top of the one that the user has chosen."""

import os
from pathlib import Path

from ticketd.drivers.confined import codex_files
from ticketd.drivers.confined.common import Cell, Settings, only

# Codex runs git as the user, with the clone's settings, which the worker can change.
# With this it finds no repository. The worker's commands do not get it.
NO_GIT = {"GIT_DIR": os.devnull}
RUN_AS_THE_USER = ("hooks", "plugins")
_PROFILE = "ticketd-worker"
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


def servers_off(chosen: Settings) -> Settings:
    return {
        name: only(entry, "command", "url") | {"enabled": False}
        for name, entry in chosen.get("mcp_servers", {}).items()
    }


def settings(cell: Cell, chosen: Settings, project: Settings) -> Settings:
    """`chosen` has the project's settings too. The workspace's own are not trusted."""
    caches = Path(cell.bounds.variables["XDG_CACHE_HOME"]).parent
    excluded = chosen.get("shell_environment_policy", {}).get("exclude", [])
    servers = servers_off(chosen)  # The user's own would run as the user.
    for name, entry in project.get("mcp_servers", {}).items():
        servers[name] = cell.server(entry)
    profiles = chosen.get("permissions", {}) | {_PROFILE: _profile(cell, chosen)}
    variables = {**cell.variables, "TMPDIR": str(caches)}
    notify = chosen.get("notify")
    return {
        "approval_policy": "never",
        "default_permissions": _PROFILE,
        "permissions": profiles,
        "features.network_proxy": True,
        # Codex trusts a hook by its hash, so none can be put in a sandbox.
        **{f"features.{name}": False for name in RUN_AS_THE_USER},
        "notify": cell.inside(notify) if notify else [],
        "projects": {str(cell.directory): {"trust_level": "untrusted"}},
        "shell_environment_policy.exclude": [*excluded, *cell.withheld, *NO_GIT],
        "shell_environment_policy.set": variables,
        "mcp_servers": servers,
    }


def _profile(cell: Cell, chosen: Settings) -> Settings:
    theirs = _profiles(chosen)
    rules = codex_files.rules(cell, theirs)
    rules[str(cell.directory / ".git")] = "write"  # Else Codex guards it.
    if not may_write(chosen):
        rules = {path: it.replace("write", "read") for path, it in rules.items()}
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
        "filesystem": rules,
        "network": {"enabled": enabled, "domains": domains},
    }
