"""The real hosts, with the settings that `init` wrote, take questions to their answers."""

import json

import pytest

from tests.real_hosts.stage import Stage
from ticketd.channel import stall_flags
from ticketd.ops.deciding import decide
from ticketd.protocol.model import By

pytestmark = pytest.mark.timeout(600)

REASON = "The old export cuts the cents off"
OPTIONS = [
    {"label": "Half up (Recommended)", "description": "As the ledger does"},
    {"label": "Truncate", "description": "As the old export does"},
]
QUESTION = {"question": "Round half up, or truncate?", "options": OPTIONS}
OWN_QUESTION = QUESTION | {"header": "Rounding"}
OWN_TOOL = {
    "claude": {
        "tool": "AskUserQuestion",
        "input": {"questions": [OWN_QUESTION | {"multiSelect": False}]},
    },
    "codex": {
        "tool": "message_user.request_user_input",
        "input": {"questions": [OWN_QUESTION | {"id": "rounding"}]},
    },
    "gemini": {
        "tool": "ask_user",
        "input": {"questions": [OWN_QUESTION | {"type": "choice"}]},
    },
}
PREFIX = {
    "claude": "mcp__ticketd__",
    "codex": "mcp__ticketd.",
    "gemini": "mcp_ticketd_",
}
# Codex runs only hooks that a person has trusted, and has this flag for automation.
HEADLESS = {
    "claude": "-p Go",
    "codex": "exec --dangerously-bypass-hook-trust --sandbox workspace-write Go",
    "gemini": "-m gemini-2.5-pro -p Go",
}
INTERACTIVE = {
    "claude": "--permission-mode default Go",
    "codex": "--dangerously-bypass-hook-trust Go",
    "gemini": "-m gemini-2.5-pro -i Go",
}
NEEDS_PERMISSION = {
    "claude": {"tool": "Bash", "input": {"command": "touch made"}},
    "codex": {
        "tool": "exec_command",
        "input": {
            "cmd": "touch made",
            "sandbox_permissions": "require_escalated",
            "justification": "May I?",
        },
    },
    "gemini": {"tool": "run_shell_command", "input": {"command": "touch made"}},
}
DONE = {"text": "Done."}


@pytest.fixture(params=["claude", "codex", "gemini"])
def stage(request, repo):
    repo.record_wakes()
    repo.config(web="false")
    repo.start_daemon()
    made = Stage(repo, request.param)
    yield made
    made.close()


def tool(stage, name, **arguments):
    return {"tool": PREFIX[stage.host] + name, "input": arguments}


def test_a_headless_worker_asks_over_mcp_and_finishes(stage, repo):
    repo.new()
    turns = [
        tool(stage, "ask", questions=[QUESTION]),
        tool(stage, "wait"),
        tool(stage, "finish"),
        DONE,
    ]
    stage.start(HEADLESS[stage.host], *turns, run="T0001 --worktree")
    assert stage.question().asked.text == QUESTION["question"]
    assert "worker of ticketd order T0001" in stage.sent(0)
    assert "ticketd-interview" in stage.sent(0)
    repo.answer(letters="B", text=REASON, by="tower")
    assert REASON in stage.sent(2)
    stage.expect(lambda: stage.ended)
    assert repo.order().status == "DONE"
    assert repo.order().question(1).delivered
    assert stage.expect(lambda: repo.wakes[1:] and repo.wakes) == [
        "T0001 question",
        "T0001 done",
    ]


def test_the_hosts_own_question_tool_is_answered_without_a_dialog(stage, repo):
    stage.start(INTERACTIVE[stage.host], OWN_TOOL[stage.host], DONE)
    asked = stage.question().asked
    assert [(each.label, each.description) for each in asked.options] == [
        tuple(each.values()) for each in OPTIONS
    ]
    assert asked.recommended == "A"
    repo.answer(letters="B", text=REASON, by="tower")
    assert REASON in stage.sent(1)
    assert repo.order().question(1).delivered
    if stage.host == "claude":
        assert json.dumps('"Round half up, or truncate?"="Truncate"')[
            1:-1
        ] in stage.sent(1)


@pytest.mark.parametrize("stage", ["claude"], indirect=True)
def test_a_wait_that_the_hook_gives_up_goes_on_with_the_command_it_names(stage, repo):
    settings = repo.root / ".claude" / "settings.json"
    settings.write_text(settings.read_text().replace("--for 540", "--for 1"))
    command = "ticketd wait T0001 Q-1 --for 100"
    stage.start(
        INTERACTIVE["claude"],
        OWN_TOOL["claude"],
        {"tool": "Bash", "input": {"command": command}},
        DONE,
    )
    assert f"`{command}`" in stage.sent(1)
    repo.answer(letters="B", text=REASON)
    assert REASON in stage.sent(2)


def test_stopping_with_a_question_open_is_objected_to_once_and_the_exit_is_reported(
    stage, repo
):
    stage.start(
        HEADLESS[stage.host], tool(stage, "ask", questions=[QUESTION]), DONE, DONE
    )
    assert "has no answer yet, so there is no need to ask again" in stage.sent(2)
    stage.expect(lambda: stage.ended)
    assert len(stage.requests) == 3
    assert "exited" in stall_flags.current(repo.home())["T0001"]
    assert stage.expect(lambda: repo.wakes[1:] and repo.wakes) == [
        "T0001 question",
        "T0001 needs help",
    ]


def test_a_permission_dialog_is_reported_and_a_revision_reaches_the_busy_worker(
    stage, repo
):
    repo.new()
    repo.ask()
    repo.answer()
    stage.start(
        INTERACTIVE[stage.host], NEEDS_PERMISSION[stage.host], DONE, run="T0001"
    )
    assert "As the ledger does" in stage.sent(0)
    assert (
        "permission" in stage.expect(lambda: stall_flags.current(repo.home()))["T0001"]
    )
    home = repo.home()
    decide.revise(home, "T0001", 1, decide.decision(home, ["B"], REASON, By.USER))
    stage.expect(lambda: "Allow once" in stage.screen or "1. Yes" in stage.screen)
    stage.press("Enter")
    assert REASON in stage.sent(1)
    assert not stall_flags.current(repo.home())


@pytest.mark.parametrize("stage", ["codex"], indirect=True)
def test_two_workers_at_once_each_get_their_own_order(stage, repo):
    for folder in (
        repo.root,
        stage.home,
    ):  # With hooks to trust, it would wait for a person.
        (folder / ".codex" / "hooks.json").unlink()
    for turn, title in ((1, "The first order"), (3, "The second order")):
        stage.start("Go", tool(stage, "show"), DONE, run=repo.new(title))
        assert title in stage.sent(turn)


@pytest.mark.parametrize("stage", ["claude"], indirect=True)
def test_a_subagent_cannot_interview_the_user(stage, repo):
    task = {
        "description": "Ask",
        "prompt": "Ask",
        "subagent_type": "general-purpose",
        "run_in_background": False,
    }
    round_ = {
        "branch": "Rounding",
        "questions": [{"id": "grill_how", "header": "How", "question": "How?"}],
    }
    stage.start(
        HEADLESS["claude"],
        {"tool": "Agent", "input": task},
        tool(stage, "grill_user", **round_),
        DONE,
        DONE,
    )
    assert "grill_user is for the main agent" in stage.sent(2)
    assert not repo.order().questions
