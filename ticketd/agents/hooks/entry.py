"""Decides whether an event needs work.

Most do not, so this imports next to nothing and runs no git.
"""

import json
import os
import sys

from ticketd.agents.hooks import kinds, stamp

_ON_A_TERMINAL = (
    "an agent host calls this, with the event as JSON on stdin."
    " See: ticketd hook --help"
)


def handle(arguments: list[str], directory: str = ".") -> int:
    """A failure exits with 0: a host takes 2 as a veto, and shows any other code."""
    try:
        return _handle(arguments, directory)
    except (Exception, KeyboardInterrupt) as failure:
        cause = str(failure) or type(failure).__name__
        print(f"ticketd hook did nothing: {cause!a}", file=sys.stderr)
        return 0


def _handle(arguments: list[str], directory: str) -> int:
    if sys.stdin.isatty():
        raise ValueError(_ON_A_TERMINAL)
    event = json.loads(sys.stdin.buffer.read())
    is_named = arguments and not arguments[0].startswith("-")
    if is_named:
        name = arguments[0]
    else:
        name = event["hook_event_name"]
    directory = os.path.join(directory, event.get("cwd") or "")
    if not _needs_work(name, event, directory):
        return 0

    from ticketd.agents.hooks import events

    if name == kinds.WAKE:
        return events.wake(event, directory)
    seconds = None
    if "--for" in arguments:
        seconds = float(arguments[arguments.index("--for") + 1])
    events.respond(name, event, directory, seconds)
    return 0


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _needs_work(name: str, event: dict[str, object], directory: str) -> bool:
    is_tower = _variable("TICKETD_ROLE").lower() == "tower"
    under_work = bool(_variable("TICKETD_WORK"))
    # The Tower's dialogs are how it reaches the user.
    unattended = _variable("CT_MODE").lower() == "yolo" and not is_tower
    order_id, in_subagent = _variable("TICKETD_ORDER"), bool(event.get("agent_id"))
    if name in kinds.BEFORE_TOOL:
        tool = str(event.get("tool_name"))
        if tool.endswith("grill_user"):
            return in_subagent
        return unattended and tool.rpartition("__")[2] in kinds.QUESTION_TOOLS
    if under_work and (is_tower or name == kinds.WAKE):
        return False
    if name in (kinds.SESSION_START, kinds.WAKE, *kinds.STOP):
        return is_tower or bool(order_id)
    if is_tower or not order_id:
        return False
    if name == "Notification":
        is_dialog = event.get("notification_type") in kinds.DIALOG_NOTIFICATIONS
        return unattended and is_dialog
    if name in kinds.DIALOG:
        return unattended
    if name not in kinds.AFTER_TOOL:
        return False
    seen = stamp.read(os.path.join(directory, _variable("CT_HOME")), order_id)
    return seen is None or seen.marked or (seen.changed and not in_subagent)
