"""Turns for the scripted model, as each host's default model would make them."""

import json

DONE = {"text": "Done."}
# Codex runs only hooks that a person has trusted, and has this flag for automation.
FLAGS = {
    "claude": "--permission-mode default",
    "codex": "--dangerously-bypass-hook-trust",
    "gemini": "",
}


def _javascript(tool, arguments):
    """Codex's default model calls most tools from JavaScript."""
    code = f"text(await tools.{tool}({json.dumps(arguments)}))"
    return {"tool": "exec", "input": code}


def tool(host, name, **arguments):
    """A call of one of ticketd's MCP tools."""
    if host == "codex":
        return _javascript(f"mcp__ticketd__{name}", arguments)
    if host == "gemini":
        arguments["wait_for_previous"] = True
        return {"tool": f"mcp_ticketd_{name}", "input": arguments}
    return {"tool": f"mcp__ticketd__{name}", "input": arguments}


def shell(host, command, **more):
    if host == "codex":
        return _javascript("exec_command", {"cmd": command, **more})
    name = "Bash" if host == "claude" else "run_shell_command"
    return {"tool": name, "input": {"command": command, **more}}


def write(host, path, line):
    if host == "codex":
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return _javascript("apply_patch", patch)
    name = "Write" if host == "claude" else "write_file"
    return {"tool": name, "input": {"file_path": str(path), "content": f"{line}\n"}}


def read(host, path):
    if host == "codex":
        return shell(host, f"cat {path}")
    name = "Read" if host == "claude" else "read_file"
    return {"tool": name, "input": {"file_path": str(path)}}


def usage_limit(host, resets_at):
    """`resets_at` is in seconds since the epoch. Gemini's API names no time."""
    if host == "claude":
        headers = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": str(resets_at),
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
            "x-should-retry": "false",
        }
        error = {"type": "rate_limit_error", "message": "Usage limit reached"}
        body = {"type": "error", "error": error}
        return {"status": 429, "headers": headers, "body": body}
    if host == "codex":
        error = {"type": "usage_limit_reached", "resets_at": resets_at}
        return {"status": 429, "body": {"error": error}}
    violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
    kind = "type.googleapis.com/google.rpc.QuotaFailure"
    error = {"code": 429, "message": "Quota exceeded", "status": "RESOURCE_EXHAUSTED"}
    error["details"] = [{"@type": kind, "violations": [violation]}]
    return {"status": 429, "body": {"error": error}}
