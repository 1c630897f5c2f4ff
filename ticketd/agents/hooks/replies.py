"""The JSON that the hosts read from a hook.

Codex follows Claude Code. Gemini CLI names its events and its decisions differently.
"""

from ticketd.protocol.views import Json


def _specific(event: str, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def context(event: str, text: str) -> Json:
    return _specific(event, additionalContext=text)


def deny(event: str, reason: str) -> Json:
    """Keeps a tool from running, or a turn from ending. The agent reads the reason."""
    if event == "PreToolUse":
        return _specific(
            event, permissionDecision="deny", permissionDecisionReason=reason
        )
    if event == "Stop":
        return {"decision": "block", "reason": reason}
    return {"decision": "deny", "reason": reason}


def answered(tool_input: Json, answers: dict[str, str], text: str) -> Json:
    """Claude Code's question tool runs with these answers, and opens no dialog."""
    return _specific(
        "PreToolUse",
        permissionDecision="allow",
        updatedInput=tool_input | {"answers": answers},
        additionalContext=text,
    )
