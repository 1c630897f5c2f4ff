"""The events of Codex."""

import re
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from ticketd.drivers.confined import refusals
from ticketd.drivers.events.reading import Event, Reading
from ticketd.protocol.runs.endings import Usage


def read(reading: Reading, event: Event, now: datetime) -> Reading:
    match event["type"]:
        case "thread.started":
            return replace(reading, session=event["thread_id"])
        case "item.started" | "item.completed" if event["item"]["type"] != "error":
            return _read_item(reading.going_on(), event["item"])
        case "error":
            return reading.retrying(event["message"], now)
        case "turn.completed":
            usage = event.get("usage", {})
            total = Usage(usage.get("input_tokens"), usage.get("output_tokens"))
            return replace(reading.ended(now), total=total)
        case "turn.failed":
            return reading.ended(now, event["error"]["message"])
    return reading


def _read_item(reading: Reading, item: Event) -> Reading:
    match item["type"]:
        case "agent_message":
            return replace(reading, reply=item["text"])
        case "mcp_tool_call":
            return reading.doing(f"{item['server']} {item['tool']}")
        case "file_change":
            return reading.doing(f"edit {Path(item['changes'][0]['path']).name}")
        case "command_execution":
            command = re.sub(r"(?s)^\S+ -l?c (['\"]?)(.*)\1$", r"\2", item["command"])
            needs = refusals.needed(item.get("aggregated_output") or "")
            if needs or item["status"] == "declined":
                reading = reading.refusing(command, needs)
            return reading.doing(command)
    return reading
