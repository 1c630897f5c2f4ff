"""The two tools of BAT's own MCP server, for Control Tower's skills."""

from ticketd.agents.bat import calls
from ticketd.agents.bat.texts import MOST_WAIT_MS
from ticketd.agents.mcp.call import Call, Tool
from ticketd.agents.mcp.schemas import array, of, one_of, record, shape, text
from ticketd.protocol.views import Json

_STATE = {
    "questionId": text(),
    "status": one_of(("pending", "answered", "cancelled", "expired", "lost")),
    "endReason": text(),
    "answer": shape(choice=of("integer"), text=text()),
    "answeredAt": of("integer"),
}


def _wait(call: Call) -> Json:
    milliseconds = min(call.get("timeoutMs", MOST_WAIT_MS), MOST_WAIT_MS)
    return calls.wait(call.home, call.get("questionId"), milliseconds, call.cancelled)


def _list(call: Call) -> Json:
    return {
        "questions": calls.questions(
            call.home, call.get("terminalId") or None, call.get("status") == "all"
        )
    }


TOOLS = (
    Tool(
        "bat_wait_question",
        "For Control Tower's workers only: wait for a question that was sent"
        " with bat-notify.mjs --ask, and renew its lease. While the status is pending,"
        " call it again. For a question from the ask tool, use wait.",
        record(
            {
                "questionId": text("The id that --ask printed."),
                "timeoutMs": of(
                    "integer",
                    f"From 0 to {MOST_WAIT_MS}, which is the default.",
                    minimum=0,
                ),
            },
            ["questionId"],
        ),
        shape(**_STATE, changed=of("boolean"), waitedMs=of("integer")),
        _wait,
        read_only=True,
    ),
    Tool(
        "bat_list_questions",
        "For Control Tower's Tower only:"
        " the questions that were sent with bat-notify.mjs --ask, oldest first."
        " The inbox tool has every open question, however it was asked.",
        record(
            {
                "terminalId": text("Only those from or to this terminal."),
                "status": one_of(("pending", "all"), "Default: pending."),
            }
        ),
        shape(
            questions=array(
                shape(
                    **_STATE, workorder=text(), question=text(), options=array(text())
                )
            )
        ),
        _list,
        read_only=True,
    ),
)
