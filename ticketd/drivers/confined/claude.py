"""Claude Code runs with --restricted, so it loads no settings but those made here."""

import re
import shlex

from ticketd.confinement.bounds import SECRET, Access
from ticketd.drivers.confined.common import Cell, Settings, merged, only
from ticketd.install.hosts import catalog

_OWN_HOOK = re.compile(r"ticketd(\.exe)?['\"]? hook ")
# Any other rule that allows something would widen the sandbox, or is not needed.
_HARMLESS_RULES = ("mcp__", "WebSearch", "WebFetch(domain:")
# Claude Code would run git as the user to make that worktree.
_NEVER = ["Agent(isolation:worktree)"]
# The sandbox mounts devices over files that it guards, and `git add -A` fails on them.
_IGNORE_DEVICES = """cd "$0" && mkdir -p .git/info && for name in .[!.]* .*/*; do
  case $name in ./* | ../* | .git/*) continue ;; esac
  [ -c "$name" ] || continue
  grep -qsxF "/$name" .git/info/exclude || printf '\\n/%s' "$name" >> .git/info/exclude
done"""


def settings(cell: Cell, chosen: Settings) -> Settings:
    """`chosen` is the user's and the project's. What they forbid stays forbidden."""
    made = chosen | {
        "permissions": _permissions(cell, chosen.get("permissions", {})),
        "sandbox": _sandbox(cell, chosen),
        "hooks": _hooks(cell, chosen.get("hooks", {})),
    }
    made.pop("enabledPlugins", None)  # Their hooks and servers would run as the user.
    return made


def _permissions(cell: Cell, chosen: Settings) -> Settings:
    def anchored(kind: str) -> list[str]:
        """`/path` starts at the folder of the settings' file, which is another now."""
        return [re.sub(r"^(\w+\()/(?!/)", r"\1./", it) for it in chosen.get(kind, [])]

    allowed = [it for it in chosen.get("allow", []) if it.startswith(_HARMLESS_RULES)]
    allowed += [f"WebFetch(domain:{domain})" for domain in cell.bounds.domains]
    return {"allow": allowed, "ask": anchored("ask"), "deny": anchored("deny") + _NEVER}


def _sandbox(cell: Cell, chosen: Settings) -> Settings:
    bounds, theirs = cell.bounds, chosen.get("sandbox", {})
    denied = only(theirs.get("filesystem", {}), "denyRead", "denyWrite")
    forbidden = {
        "filesystem": {
            kind: [it if it[:1] == "~" else str(cell.directory / it) for it in paths]
            for kind, paths in denied.items()
        },
        "network": only(theirs.get("network", {}), "deniedDomains"),
        "credentials": only(theirs.get("credentials", {}), "files", "envVars"),
    }
    added = chosen.get("env", {})
    secrets = [name for name in added if SECRET.search(f"{name}={added[name]}")]
    withheld = [name for name in [*cell.withheld, *secrets] if name != "TMPDIR"]
    own = {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {
            "denyRead": list(map(str, bounds.paths(Access.HIDDEN))),
            "allowRead": list(map(str, bounds.reopened)),
            "allowWrite": list(map(str, bounds.paths(Access.WRITE))),
        },
        "network": {"allowedDomains": list(bounds.domains), "allowLocalBinding": True},
        "credentials": {"envVars": [{"name": it, "mode": "deny"} for it in withheld]},
    }
    return merged([forbidden, own])


def _hooks(cell: Cell, chosen: Settings) -> Settings:
    def confined(group: Settings) -> Settings:
        hooks = group.get("hooks", [])
        theirs = [it for it in hooks if not _OWN_HOOK.search(it.get("command", ""))]
        return group | {"hooks": [_hook(cell, each) for each in theirs]}

    table = {event: list(map(confined, groups)) for event, groups in chosen.items()}
    return merged([table, catalog.hosts()["claude"].hook_table])


def _hook(cell: Cell, hook: Settings) -> Settings:
    if "args" in hook or "command" not in hook:
        return cell.server(hook)
    return hook | {"command": shlex.join(cell.inside(["bash", "-c", hook["command"]]))}


def servers(cell: Cell, project: Settings, chosen: Settings) -> Settings:
    """The project's. One that runs a program for its headers is left out."""
    off = chosen.get("disabledMcpjsonServers", [])
    return {
        name: cell.server(entry)
        for name, entry in project.get("mcpServers", {}).items()
        if name not in off and "headersHelper" not in entry
    }


def preamble(cell: Cell) -> str:
    """The shell runs it before each command, inside the sandbox."""
    lines = [shlex.join(["/bin/sh", "-c", _IGNORE_DEVICES, str(cell.directory)])]
    for name, value in cell.variables.items():
        # The sandbox has settings of its own there, for its proxy.
        kept = f'"${{{name}:+${name} }}"' if name == "GIT_CONFIG_PARAMETERS" else ""
        lines.append(f"export {name}={kept}{shlex.quote(value)}")
    return "\n".join(lines) + "\n"
