"""Decides whether an event needs work. Most do not, so this imports next to nothing and runs no git."""

import json
import os
import sys

from ticketd.agents.hooks import kinds, stamp


def handle(arguments: list[str], directory: str = ".") -> int:
    """The exit code is always 0: a host takes 2 as a veto, and shows any other as an error."""
    try:
        if sys.stdin.isatty():
            raise ValueError(
                "an agent host calls this, with the event as JSON on stdin. See:"
                " ticketd hook --help"
            )
        event = json.loads(sys.stdin.buffer.read())
        named = arguments and not arguments[0].startswith("-")
        name = arguments[0] if named else event["hook_event_name"]
        directory = os.path.join(directory, event.get("cwd") or "")
        if _needs_work(name, event, directory):
            from ticketd.agents.hooks.events import respond

            seconds = (
                float(arguments[arguments.index("--for") + 1])
                if "--for" in arguments
                else None
            )
            if reply := respond(name, event, directory, seconds):
                print(json.dumps(reply))
    except (Exception, KeyboardInterrupt) as failure:
        print(
            f"ticketd hook did nothing: {str(failure) or type(failure).__name__!a}",
            file=sys.stderr,
        )
    return 0


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _needs_work(name: str, event: dict[str, object], directory: str) -> bool:
    tower = variable("TICKETD_ROLE").lower() == "tower"
    # The Tower's dialogs are how it reaches the user.
    unattended = variable("CT_MODE").lower() == "yolo" and not tower
    order, subagent = variable("TICKETD_ORDER"), bool(event.get("agent_id"))
    if name in kinds.BEFORE_TOOL:
        tool = str(event.get("tool_name"))
        return (
            subagent
            if tool.endswith("grill_user")
            else unattended and tool.rpartition("__")[2] in kinds.QUESTION_TOOLS
        )
    if name == kinds.SESSION_START:
        return tower or bool(order)
    if tower or not order:
        return False
    if name in kinds.DIALOG:
        return unattended and (
            name != "Notification"
            or event.get("notification_type") in kinds.DIALOG_NOTIFICATIONS
        )
    if name not in kinds.AFTER_TOOL + kinds.STOP:
        return False
    seen = stamp.read(os.path.join(directory, variable("CT_HOME")), order)
    if seen is None or seen.at_dialog:
        return True
    return not subagent and (seen.changed or (name in kinds.STOP and seen.waiting))
