"""The events of Gemini CLI."""

import re
from datetime import datetime

from msgspec.structs import replace

from ticketd.drivers.events.reading import Event, Reading, tool_action
from ticketd.protocol.runs.endings import Usage

_REFUSALS = ("policy_violation", "tool_not_registered")


def read(reading: Reading, event: Event, now: datetime) -> Reading:
    match event["type"]:
        case "init":
            return replace(reading, session=event["session_id"])
        case "message" if event["role"] == "assistant":
            return replace(reading.going_on(), reply=reading.reply + event["content"])
        case "tool_use":
            action = tool_action(event["tool_name"], event["parameters"])
            return replace(reading.going_on().doing(action), reply="")
        case "tool_result" if event.get("error", {}).get("type") in _REFUSALS:
            return reading.refusing(reading.action)
        case "result":
            stats = event.get("stats", {})
            own = Usage(stats.get("input_tokens"), stats.get("output_tokens"))
            failed = event["status"] != "success"
            complaint = event["error"]["message"] if failed else ""
            # The message is the server's own. Only stderr has the status.
            if failed and re.fullmatch(r"status: \d{3},?", reading.printed):
                complaint += f" ({reading.printed})"
            return replace(reading.ended(now, complaint), own=own)
    return reading
