"""Codex gets a permission profile, on top of the one that the user has chosen."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ticketd.confinement import tools
from ticketd.confinement.bounds import Bounds
from ticketd.drivers.confined import codex_files
from ticketd.drivers.confined.common import Cell, Settings, only

# Codex runs git as the user, with the clone's settings, which the worker can change.
# With this it finds no repository. The worker's commands do not get it.
NO_GIT = {"GIT_DIR": os.devnull}
RUN_AS_THE_USER = ("hooks", "plugins", "apps")
_PROFILE = "ticketd-worker"
_READER = "ticketd-reader"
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


def _servers_off(chosen: Settings) -> Settings:
    return {
        name: only(entry, "command", "url") | {"enabled": False}
        for name, entry in chosen.get("mcp_servers", {}).items()
    }


def without_servers(chosen: Settings) -> Settings:
    """The sandbox does not cover MCP servers, which plugins and apps bring too."""
    off = {"features.plugins": False, "features.apps": False}
    return {"mcp_servers": _servers_off(chosen), **off}


def reading_only(
    folders: Sequence[Path], program: str | None, environ: Mapping[str, str]
) -> Settings:
    """For a Tower or a reviewer, whose words are committed.

    `program` is Codex, which starts itself again inside its sandbox.
    """
    own = [tools.package(Path(program).resolve())] if program else []
    readable = dict.fromkeys(map(str, [*own, *folders]), "read")
    rules = {":root": "deny", ":minimal": "read", **readable}
    return {
        "allow_login_shell": False,
        "default_permissions": _READER,
        "permissions": {_READER: {"filesystem": rules}},
        "shell_environment_policy.include_only": [*Bounds({}).environment(environ)],
    }


def settings(cell: Cell, chosen: Settings, named: Settings) -> Settings:
    """`named` is the base's and the flags' part of `chosen`. The workspace has none."""
    caches = Path(cell.bounds.variables["XDG_CACHE_HOME"]).parent
    excluded = chosen.get("shell_environment_policy", {}).get("exclude", [])
    servers = _servers_off(chosen)  # The user's own would run as the user.
    for name in named.get("mcp_servers", {}):
        servers[name] = cell.server(chosen["mcp_servers"][name])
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
