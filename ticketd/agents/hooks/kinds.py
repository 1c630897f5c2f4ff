"""The names that the hosts give to their events and their question tools."""

BEFORE_TOOL = ("PreToolUse", "BeforeTool")
AFTER_TOOL = ("PostToolUse", "PostToolUseFailure", "AfterTool")
STOP = ("Stop", "AfterAgent")
DIALOG = ("Notification", "PermissionRequest")
SESSION_START = "SessionStart"
WAKE = "Wake"  # ticketd's own: it waits to wake a session whose turn has ended.

CODEX_QUESTION_TOOL = "request_user_input_async"
CODEX_MESSAGE_TOOL = "send_message_to_user_async"
QUESTION_TOOLS = (
    "AskUserQuestion",
    "ask_user",
    "request_user_input",
    CODEX_QUESTION_TOOL,
    CODEX_MESSAGE_TOOL,
)
DIALOG_NOTIFICATIONS = ("permission_prompt", "elicitation_dialog", "ToolPermission")
