"""The events of Claude Code."""

import json
import re
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from ticketd.drivers.confined import refusals
from ticketd.drivers.events.reading import Event, Reading, tool_action
from ticketd.protocol.runs.endings import Usage

# Only a result has a cost, and a run that is stopped prints none. Its tokens are priced
# in US dollars for a million of input, by a word in the model's name.
_PRICES = {"haiku": 1, "sonnet": 3, "": 5}
_INPUT_WEIGHTS = {
    "input_tokens": 1,
    "cache_creation_input_tokens": 1.25,
    "cache_read_input_tokens": 0.1,
}
_OUTPUT_WEIGHT = 5
_COUNTS_FROM_ZERO = (2, 1, 221)  # The last version that is known to, on resume.
_SESSION_INPUT = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")


def read(reading: Reading, event: Event, now: datetime) -> Reading:
    match event["type"], event.get("subtype"):
        case "system", "init":
            version = re.findall(r"\d+", event.get("claude_code_version", "999"))
            from_zero = tuple(map(int, version)) <= _COUNTS_FROM_ZERO
            return replace(reading, session=event["session_id"], from_zero=from_zero)
        case "system", "api_retry":
            status = f"status {event.get('error_status')}"
            return reading.retrying(f"api_retry: {event.get('error')}, {status}", now)
        case "system", "permission_denied":
            return reading.refusing(_denied(reading, event))
        case "rate_limit_event", _ if event["rate_limit_info"]["status"] == "rejected":
            seconds = event["rate_limit_info"]["resetsAt"]
            reset = datetime.fromtimestamp(seconds, now.tzinfo)
            return replace(reading, resets_at=reset)
        case "assistant", _ if event.get("error"):
            return replace(reading, complaint=str(event["error"]))
        case "assistant", _:
            return _read_message(reading, event["message"])
        case "user", _ if needs := refusals.needed(_shell_output(event)):
            return reading.refusing(reading.action, needs)
        case "result", _:
            return _read_result(reading, event, now)
    return reading


def _shell_output(event: Event) -> str:
    """A failed tool's result is a string. Of the others, only a command's counts."""
    result = event["tool_use_result"]
    if isinstance(result, str):
        return result
    return str(event["message"]["content"][0]["content"]) if "stdout" in result else ""


def _denied(reading: Reading, denial: Event) -> str:
    if "tool_input" in denial:
        return tool_action(denial["tool_name"], denial["tool_input"])
    return reading.action


def _read_message(reading: Reading, message: Event) -> Reading:
    for block in message["content"]:
        if block["type"] == "tool_use":
            reading = reading.doing(tool_action(block["name"], block["input"]))
    if "usage" in message:
        reading = _count(reading, message)
    return reading.going_on()


def _count(reading: Reading, message: Event) -> Reading:
    """Each block of a message is an event, and repeats the message's usage."""
    name, before = message.get("id", ""), reading.own
    if name and reading.last_message and reading.last_message[0] == name:
        before = reading.last_message[1]
    usage, model = message["usage"], message.get("model", "")
    output = usage.get("output_tokens") or 0
    weighted = sum((usage.get(key) or 0) * each for key, each in _INPUT_WEIGHTS.items())
    price = next(each for word, each in _PRICES.items() if word in model) / 1e6
    own = Usage(
        (before.input or 0) + _input(usage),
        (before.output or 0) + output,
        (before.usd or 0) + price * (weighted + _OUTPUT_WEIGHT * output),
        estimated=True,
    )
    return replace(reading, own=own, total=Usage(), last_message=(name, before))


def _input(usage: Event) -> int:
    return sum(int(usage.get(key) or 0) for key in _INPUT_WEIGHTS)


def _read_result(reading: Reading, event: Event, now: datetime) -> Reading:
    for denial in event.get("permission_denials", []):
        reading = reading.refusing(_denied(reading, denial))
    if reading.session:
        reading = _read_totals(reading, event)
    text = event.get("result") or " ".join(event.get("errors", []))
    if event.get("structured_output"):
        text = json.dumps(event["structured_output"])
    if not event["is_error"]:
        return replace(reading.ended(now), reply=text)
    # A failed run still has the subtype `success`.
    status = event.get("api_error_status")
    codes = [event.get("subtype"), event.get("terminal_reason"), reading.complaint]
    codes.append(status and f"status {status}")
    named = ", ".join(each for each in codes if each not in (None, "", "success"))
    return reading.ended(now, f"{text[:1000]} ({named})")


def _read_totals(reading: Reading, result: Event) -> Reading:
    total = Usage(usd=result.get("total_cost_usd"))
    if usage := result.get("usage"):
        total = Usage(_input(usage), usage.get("output_tokens"), total.usd)
        reading = replace(reading, own=replace(total, usd=None))
    if models := result.get("modelUsage"):
        total = replace(_sum(models), usd=total.usd)
    if models := result.get("model_usage_since_last_result"):
        reading = replace(reading, own=_sum(models))
    return replace(reading, total=total)


def _sum(models: Event) -> Usage:
    def of(*keys: str) -> Any:
        return sum(each.get(key, 0) for each in models.values() for key in keys)

    return Usage(of(*_SESSION_INPUT), of("outputTokens"), of("costUSD"))
