"""The names that the hosts give to their events and their question tools."""

BEFORE_TOOL = ("PreToolUse", "BeforeTool")
AFTER_TOOL = ("PostToolUse", "PostToolUseFailure", "AfterTool")
STOP = ("Stop", "AfterAgent")
DIALOG = ("Notification", "PermissionRequest")
SESSION_START = "SessionStart"
QUESTION_TOOLS = ("AskUserQuestion", "ask_user", "request_user_input")
DIALOG_NOTIFICATIONS = ("permission_prompt", "elicitation_dialog", "ToolPermission")
