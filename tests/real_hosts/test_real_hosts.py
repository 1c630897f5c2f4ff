"""The real hosts, set up by `init`, take questions to their answers."""

import json

import pytest

from tests.real_hosts import turns
from tests.real_hosts.turns import DONE, FLAGS
from tests.support import TICKETD
from ticketd.channel import stall_flags
from ticketd.ops.answering import decide, messages
from ticketd.protocol.model import By

pytestmark = pytest.mark.timeout(600)

REASON = "The old export cuts the cents off"
MARKUP = "R&D has a List<int>"
QUOTES = 'It\'s "as before"'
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
        "tool": "functions.request_user_input_async",
        "input": {
            "questions": [
                {
                    "title": QUESTION["question"],
                    "options": [each["label"] for each in OPTIONS],
                }
            ]
        },
    },
    "gemini": {
        "tool": "ask_user",
        "input": {"questions": [OWN_QUESTION | {"type": "choice"}]},
    },
}
HEADLESS = {
    "claude": "-p Go",
    "codex": f"exec {FLAGS['codex']} --sandbox workspace-write Go",
    "gemini": "-p Go",
}
INTERACTIVE = {
    "claude": f"{FLAGS['claude']} Go",
    "codex": f"{FLAGS['codex']} Go",
    "gemini": "-i Go",
}


def tool(stage, name, **arguments):
    return turns.tool(stage.host, name, **arguments)


def needs_permission(host):
    if host == "codex":
        asking = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
        return turns.shell(host, "touch made", **asking)
    return turns.shell(host, "touch made")


def test_a_headless_worker_asks_over_mcp_and_finishes(stage, repo):
    repo.record_wakes()
    repo.new()
    script = [
        tool(stage, "ask", questions=[QUESTION]),
        tool(stage, "wait"),
        tool(stage, "finish"),
        DONE,
    ]
    stage.start(HEADLESS[stage.host], *script, run="T0001 --worktree")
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
    assert [each.label for each in asked.options] == [e["label"] for e in OPTIONS]
    assert asked.recommended == "A"
    repo.answer(letters="B", text=MARKUP, by="tower")
    assert MARKUP in stage.sent(1)
    assert repo.order().question(1).delivered
    if stage.host == "claude":
        assert json.dumps('"Round half up, or truncate?"="Truncate"')[
            1:-1
        ] in stage.sent(1)


@pytest.mark.parametrize("stage", ["claude"], indirect=True)
def test_a_question_that_the_hook_gives_up_on_lets_the_turn_end(stage, repo):
    settings = repo.root / ".claude" / "settings.json"
    settings.write_text(settings.read_text().replace("--for 540", "--for 1"))
    stage.start(INTERACTIVE["claude"], OWN_TOOL["claude"], DONE, DONE)
    assert "may end its turn" in stage.sent(1)
    repo.answer(letters="B", text=REASON)
    stage.expect(lambda: REASON in stage.requests[-1])


def test_a_headless_worker_is_held_until_its_answer_and_its_exit_is_reported(
    stage, repo
):
    repo.record_wakes()
    asking = tool(stage, "ask", questions=[QUESTION])
    # In GitHub Actions, Gemini CLI strips the environment of hooks and servers.
    stage.start(HEADLESS[stage.host], asking, DONE, DONE, DONE, GITHUB_SHA="0" * 40)
    stage.sent(1)
    stage.expect(lambda: "stop_hook_active" in stage.events.read_text())
    repo.answer(letters="B", text=QUOTES)
    assert json.dumps(QUOTES)[1:-1] in stage.sent(2)
    assert "is unfinished and has no open question" in stage.sent(3)
    stage.expect(lambda: stage.ended)
    assert len(stage.requests) == 4
    assert "exited" in stall_flags.current(repo.home())["T0001"]
    stage.expect(lambda: repo.wakes == ["T0001 question", "T0001 needs help"])


@pytest.mark.parametrize("length", [2500, 5400])
def test_a_message_has_a_receipt_only_once_it_has_arrived_whole(stage, repo, length):
    text = f"<{'字' * length}>"
    messages.tell(repo.home(), repo.new(), text, By.USER)
    fetch = tool(stage, "wait", seconds=0)
    stage.start(HEADLESS[stage.host], fetch, tool(stage, "finish"), DONE, run="T0001")
    arrived = json.dumps(json.loads(stage.sent(1)), ensure_ascii=False)
    assert text in arrived
    stage.expect(lambda: repo.order().status == "DONE")


@pytest.mark.parametrize("stage", ["codex", "gemini"], indirect=True)
def test_the_server_gets_what_it_needs_to_push_and_to_reach_bat(stage, repo):
    logger = f'#!/bin/sh\n[ "$1" = mcp ] && env > ~/environment\nexec {TICKETD} "$@"\n'
    stage.write("bin/ticketd", logger)
    (stage.home / "bin" / "ticketd").chmod(0o755)
    path = f"{stage.home}/bin:{stage.environ['PATH']}"
    names = ("SSH_AUTH_SOCK", "BAT_REMOTE_TOKEN", "BAT_TERMINAL_ID", "TICKETD_BAT")
    stage.start(HEADLESS[stage.host], DONE, PATH=path, **dict.fromkeys(names, "dummy"))
    stage.sent(0)
    given = (stage.home / "environment").read_text().splitlines()
    assert {f"{name}=dummy" for name in names} <= set(given)


@pytest.mark.parametrize("stage", ["codex"], indirect=True)
def test_a_wait_ends_before_codex_lets_its_model_go_on(stage, repo):
    repo.ask(repo.new())
    stage.start(HEADLESS["codex"], tool(stage, "wait"), DONE, run="T0001")
    result = json.loads(stage.sent(1))["input"][-1]
    assert "No answer yet" in json.dumps(result)


@pytest.mark.parametrize("stage", ["codex"], indirect=True)
def test_enter_alone_in_codexs_form_answers_nothing(stage, repo):
    asked = {"id": "grill_rounding", "header": "Rounding", "recommended": 1}
    round_ = tool(stage, "grill_user", branch="Money", questions=[QUESTION | asked])
    stage.play(round_, DONE)
    stage.open(["codex", "--no-daemon", FLAGS["codex"], "Go"])
    for field in ("Anything else?", "No answer yet", "in your own words"):
        stage.enter(field)
    assert "has not answered yet" in stage.sent(1)
    assert repo.order().question(1).answer is None


def test_a_permission_dialog_is_reported_and_a_revision_reaches_the_busy_worker(
    stage, repo
):
    repo.new()
    repo.ask()
    repo.answer()
    stage.start(
        INTERACTIVE[stage.host], needs_permission(stage.host), DONE, run="T0001"
    )
    assert "As the ledger does" in stage.sent(0)
    assert (
        "permission" in stage.expect(lambda: stall_flags.current(repo.home()))["T0001"]
    )
    home = repo.home()
    decide.revise(home, "T0001", 1, decide.decision(home, ["B"], REASON, By.USER))
    stage.enter("Allow once", "1. Yes")
    assert REASON in stage.sent(1)
    assert not stall_flags.current(repo.home())


@pytest.mark.parametrize("stage", ["codex"], indirect=True)
def test_two_workers_at_once_each_get_their_own_order(stage, repo):
    # With hooks to trust, it would wait for a person.
    for folder in (repo.root, stage.home):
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
