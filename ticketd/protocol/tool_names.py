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
    "brief",
    "report",
    "setup",
    "propose",
    "grill_user",
    "bat_wait_question",
)
TOWER_TOOLS = (
    "inbox",
    "answer",
    "escalate",
    "revise",
    "renew",
    "tell",
    "reopen",
    "new",
    "list",
    "show",
    "grill_user",
    "bat_list_questions",
)


def _commands(verbs: str) -> tuple[str, ...]:
    return tuple(f"ticketd {verb}" for verb in verbs.split())


# The same, for an agent that uses its shell.
WORKER_COMMANDS = _commands(
    "ask wait withdraw split resume start finish show brief report new"
)
TOWER_COMMANDS = _commands(
    "inbox answer escalate revise renew tell reopen new list show status log"
)


def tools_for(role: str | None) -> tuple[str, ...]:
    everything = tuple(dict.fromkeys(WORKER_TOOLS + TOWER_TOOLS))
    return {"worker": WORKER_TOOLS, "tower": TOWER_TOOLS}.get(role or "", everything)
