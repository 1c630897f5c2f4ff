"""The tools that each role is offered."""

WORKER_TOOLS = (
    "ask",
    "wait",
    "withdraw",
    "split",
    "resume",
    "start",
    "finish",
    "show",
    "grill_user",
    "bat_wait_question",
)
TOWER_TOOLS = (
    "inbox",
    "answer",
    "escalate",
    "revise",
    "renew",
    "new",
    "list",
    "show",
    "grill_user",
    "bat_list_questions",
)


def tools_for(role: str | None) -> tuple[str, ...]:
    everything = tuple(dict.fromkeys(WORKER_TOOLS + TOWER_TOOLS))
    return {"worker": WORKER_TOOLS, "tower": TOWER_TOOLS}.get(role or "", everything)
