"""Brings up to date what an earlier version of `init` wrote into a host's settings.

An entry is replaced only if it is exactly as it was written, so the user's edits stay.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from ticketd.install.hosts.entries import Hook, McpServer, Setting, Tree, find

_TOOLS = (
    *("ask", "wait", "withdraw", "split", "resume", "start", "finish", "show"),
    *("grill_user", "bat_wait_question"),
)
_CODEX_SERVER = {
    "env_vars": [
        *("TICKETD_ROLE", "TICKETD_ORDER", "CT_MODE", "CT_HOME"),
        *("TMUX", "SSH_AUTH_SOCK"),
    ],
    "tools": {name: {"approval_mode": "approve"} for name in _TOOLS},
}
_GEMINI_SERVER = {"args": ["mcp"], "includeTools": list(_TOOLS), "trust": True}
_CODEX_QUESTION_TOOLS = "(request_user_input|grill_user)$"
_STOP_TIMEOUTS = {"Stop": 90, "AfterAgent": 90_000}


def update(wanted: Sequence[Setting], tree: Tree) -> list[Setting]:
    """Replaces the outdated entries in `tree`, and returns those that it wrote."""
    outdated = [entry for entry in wanted if _is_outdated(entry, tree)]
    for entry in outdated:
        entry.remove(tree)
        entry.add(tree)
    return outdated


def _is_outdated(entry: Setting, tree: Tree) -> bool:
    if isinstance(entry, McpServer):
        earlier = _earlier_server(entry)
        return earlier != entry.value and find(tree, entry.path) == earlier
    if isinstance(entry, Hook) and _earlier_hook(entry) != entry:
        written: Tree = {}
        _earlier_hook(entry).add(written)
        groups = [group for group, _ in entry.handlers(tree)]
        return bool(groups == find(written, entry.path))
    return False


def _earlier_server(server: McpServer) -> Tree:
    if "env_vars" in server.value:
        return server.value | _CODEX_SERVER
    if "trust" in server.value:
        return {"command": server.value["command"], **_GEMINI_SERVER}
    return server.value


def _earlier_hook(hook: Hook) -> Hook:
    if "request_user_input" in (hook.matcher or ""):
        return replace(hook, matcher=_CODEX_QUESTION_TOOLS)
    command, waits, _ = hook.command.partition(" --for ")
    if waits and hook.event in _STOP_TIMEOUTS:
        return replace(hook, command=command, timeout=_STOP_TIMEOUTS[hook.event])
    return hook
