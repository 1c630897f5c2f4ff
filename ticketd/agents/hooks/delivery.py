"""Brings a worker its news, with receipts only for what arrives whole."""

from ticketd.agents.hooks import wording
from ticketd.ops import handover
from ticketd.ops.home import OrderFile
from ticketd.ops.sessions.hook_agent import HookAgent
from ticketd.protocol import messages
from ticketd.protocol.model import Order

# Claude Code swaps over 10,000 characters for a preview, and Codex cuts the middle out
# of over 2,500 tokens, which it counts as 10,000 bytes.
_ROOM = 8_000
# The characters that a host turns into entities, by event.
_ESCAPED = {
    ("codex", "Stop"): "<>&",
    ("gemini", "AfterTool"): "<>",
    ("gemini", "SessionStart"): "<>",
}


def arrives_whole(agent: HookAgent, text: str) -> bool:
    escaped = _ESCAPED.get((agent.host, agent.event.get("hook_event_name", "")), "")
    if any(char in text for char in escaped):
        return False
    if agent.host == "codex":
        return len(text.encode(errors="replace")) <= _ROOM
    return len(text.encode("utf-16-le", "replace")) // 2 <= _ROOM


def news(agent: HookAgent, file: OrderFile, order: Order) -> str:
    """What has no receipt yet or, if the host would spoil that, how to fetch it."""
    answers = [each for each in order.questions if each.undelivered]
    said = messages.undelivered(order)
    if order.stopped or not (answers or said):
        return ""
    text = wording.news(order, answers, said)
    if not arrives_whole(agent, text):
        return wording.to_be_fetched(order)
    agent.shown.append(handover.of_all(file, order))
    return text
