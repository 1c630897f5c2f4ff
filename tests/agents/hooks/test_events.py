"""The events in events/ were recorded from the real hosts by tests/real_hosts."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from tests.support import received, until
from ticketd.agents.hooks import events
from ticketd.channel import stall_flags
from ticketd.ops import orders
from ticketd.ops.answering import decide, messages
from ticketd.protocol.model import By, Status
from ticketd.store.orders import locate
from ticketd.supervisor import workers

RECORDED = {
    path.stem: json.loads(path.read_text())
    for path in Path(__file__).with_name("events").glob("*.json")
}
WORKER = {"CT_MODE": "yolo", "TICKETD_ROLE": "worker", "TICKETD_ORDER": "T0001"}
KINDS = {
    "claude": {
        "question": "PreToolUse AskUserQuestion",
        "tool": "PostToolUse Bash",
        "stop": "Stop",
        "dialog": "Notification permission_prompt",
    },
    "codex": {
        "question": "PreToolUse request_user_input",
        "tool": "PostToolUse Bash",
        "stop": "Stop",
        "dialog": "PermissionRequest Bash",
    },
    "gemini": {
        "question": "BeforeTool ask_user",
        "tool": "AfterTool run_shell_command",
        "stop": "AfterAgent",
        "dialog": "Notification ToolPermission",
    },
}
each_host = pytest.mark.parametrize("host", KINDS)


@pytest.fixture(autouse=True)
def worker(repo, monkeypatch):
    orders.start(repo.home(), repo.new())
    for name, value in WORKER.items():
        monkeypatch.setenv(name, value)


def event(repo, host, kind, **changes):
    return (
        RECORDED[host][KINDS[host].get(kind, kind)] | {"cwd": str(repo.root)} | changes
    )


def spawn(repo, given, options="", **env):
    return repo.spawn(f"hook {given['hook_event_name']} {options}", given, env=env)


def fire(repo, given, options="", **env):
    ran = spawn(repo, given, options, **env).result()
    assert not ran.err
    return ran.json if ran.out else None


def respond(repo, given):
    """Skips the check for anything to do. It is quicker than a process."""
    with redirect_stdout(io.StringIO()) as printed:
        events.respond(given["hook_event_name"], given, str(repo.root), 0)
    return json.loads(printed.getvalue() or "null")


def context(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


def denial(reply):
    if specific := reply.get("hookSpecificOutput"):
        assert (specific["hookEventName"], specific["permissionDecision"]) == (
            "PreToolUse",
            "deny",
        )
        return specific["permissionDecisionReason"]
    assert reply["decision"] in ("block", "deny")
    return reply["reason"]


def revise(repo, text):
    decide.revise(
        repo.home(), "T0001", 1, decide.decision(repo.home(), ["B"], text, By.USER)
    )


def questions(repo, *given, host="claude"):
    return event(repo, host, "question", tool_input={"questions": list(given)})


def choice(text, *labels, **more):
    return {
        "question": text,
        "header": "H",
        "options": [{"label": each} for each in labels],
        **more,
    }


@each_host
def test_the_hosts_question_becomes_an_ask_and_gets_its_answer(repo, host):
    given = event(repo, host, "question")
    running = spawn(repo, given)
    asked = until(lambda: repo.order().questions)[0].asked
    assert (asked.header, asked.recommended) == ("Rounding", "A")
    assert asked.options[1].description == "As the old export does"
    repo.answer(letters="B", text="Cents are cut", by="tower")
    reply = running.result().json
    if host == "claude":
        specific = reply["hookSpecificOutput"]
        assert specific["permissionDecision"] == "allow"
        assert specific["updatedInput"] == given["tool_input"] | {
            "answers": {asked.text: "Truncate"}
        }
    assert "[B] Truncate — Cents are cut (tower)" in (
        context if host == "claude" else denial
    )(reply)
    assert repo.order().question(1).delivered


@each_host
def test_before_its_time_runs_out_it_denies_with_the_command_that_goes_on(repo, host):
    given = event(repo, host, "question")
    assert "ticketd wait T0001 Q-1" in denial(fire(repo, given, "--for 0.1"))
    repo.answer()
    assert "As the ledger does" in json.dumps(respond(repo, given))
    assert len(repo.order().questions) == 1


@pytest.mark.parametrize(
    ("asked", "letters", "exact"),
    [
        ([choice("Which?", "x", "y", "z", multiSelect=True)], "AC", {"Which?": "x, z"}),
        ([choice(" Which? ", "x, y", "Other")], "A", {" Which? ": "x, y"}),
        ([choice("Which?", "x", "y")], "", {"Which?": "Because"}),
        ([choice("Which?", "x", "y")], "C", {"Which?": "Because"}),
        ([choice("Which?", "x, y", "z", multiSelect=True)], "A", None),
        ([choice("Which?", "x", "y"), choice("Which?", "p", "q")], "B", None),
        ([choice("Which?", "x", "y"), choice("Which?", "x", "y")], "B", None),
    ],
)
def test_answers_that_claude_could_misread_come_as_a_denial(
    repo, asked, letters, exact
):
    respond(repo, questions(repo, *asked))
    for each in repo.order().questions:
        repo.answer(number=each.number, letters=letters, text="Because")
    reply = respond(repo, questions(repo, *asked))
    if exact:
        assert reply["hookSpecificOutput"]["updatedInput"]["answers"] == exact
    else:
        assert denial(reply).count("Because (user)") == len(repo.order().questions)


def test_nothing_of_a_question_is_dropped(repo):
    previewed = choice("Layout?") | {
        "options": [
            {"label": "Wide", "description": "Roomy", "preview": "```\n#  #\n```"}
        ]
    }
    sure, name = (
        {"question": "Sure?", "type": "yesno"},
        {"question": "Name?", "type": "text"},
    )
    respond(repo, questions(repo, previewed, sure, name, host="gemini"))
    options = [
        [(one.label, one.description) for one in each.asked.options]
        for each in repo.order().questions
    ]
    assert options == [
        [("Wide", "Roomy\n\n```\n#  #\n```")],
        [("Yes", None), ("No", None)],
        [],
    ]


def test_no_dialog_opens_when_the_question_cannot_wait(repo):
    assert "the limit" in denial(
        respond(repo, questions(repo, choice("?" * 5000, "x", "y")))
    )
    assert "TICKETD_ORDER" in denial(
        fire(repo, event(repo, "claude", "question"), TICKETD_ORDER="")
    )
    repo.edit("status:", "worker_question_timeout: 0\nstatus:")
    for _ in range(2):
        assert "T0001 is BLOCKED" in denial(
            respond(repo, event(repo, "claude", "question"))
        )


@pytest.mark.parametrize(
    "env", [{"CT_MODE": ""}, {"CT_MODE": "ask"}, {"TICKETD_ROLE": "tower"}]
)
def test_with_a_person_at_hand_dialogs_are_left_alone(repo, env):
    assert fire(repo, event(repo, "claude", "question"), **env) is None
    assert fire(repo, event(repo, "claude", "dialog"), **env) is None
    assert not repo.order().questions
    assert not stall_flags.current(repo.home())


@each_host
def test_a_busy_worker_gets_each_answer_and_revision_once(repo, host):
    given = event(repo, host, "tool")
    repo.ask()
    assert respond(repo, given) is None
    repo.answer()
    reply = fire(repo, given)
    assert reply["hookSpecificOutput"]["hookEventName"] == given["hook_event_name"]
    assert "As the ledger does (user)" in context(reply)
    assert respond(repo, given) is None
    revise(repo, "On second thoughts")
    assert respond(repo, given | {"agent_id": "a1"}) is None
    assert "replaces the earlier one: [B] Truncate — On second thoughts" in context(
        fire(repo, given)
    )
    assert not repo.order().question(1).revised


@pytest.mark.parametrize(
    ("host", "text", "whole"),
    [
        ("claude", "x" * 7990, False),
        ("claude", "字" * 5400, True),
        ("codex", "字" * 5400, False),
        ("codex", "List<int>", True),
        ("gemini", "List<int>", False),
    ],
    ids=lambda value: str(value)[:9],
)
def test_what_a_host_would_cut_or_escape_gets_no_receipt(repo, host, text, whole):
    repo.ask()
    repo.answer(text=text)
    for kind in ("tool", "SessionStart startup"):
        said = context(respond(repo, event(repo, host, kind)))
        assert (text in said) == whole
        assert ("ticketd wait T0001 --for 0" in said) != whole
        assert repo.order().question(1).delivered == whole


def test_codex_would_escape_an_objection_so_that_gets_no_receipt(repo):
    repo.ask()
    repo.answer(text="R&D")
    assert "ticketd wait" in denial(respond(repo, event(repo, "codex", "stop")))
    assert not repo.order().question(1).delivered


@each_host
@pytest.mark.parametrize("kind", ["tool", "stop", "SessionStart startup"])
def test_a_message_arrives_once(repo, host, kind):
    messages.tell(repo.home(), "T0001", "Leave the PDF alone", By.USER)
    said = json.dumps(respond(repo, event(repo, host, kind)))
    assert "M-1, message from the user:\\n  Leave the PDF alone" in said
    assert respond(repo, event(repo, host, "tool")) is None


def test_codexs_default_question_tools_are_intercepted(repo):
    def call(tool, **given):
        changes = {"tool_name": tool, "tool_input": given}
        return denial(respond(repo, event(repo, "codex", "question", **changes)))

    call(
        "request_user_input_async", questions=[{"title": "DB?", "options": ["x", "y"]}]
    )
    call("send_message_to_user_async", message="May I drop **old_invoices**?")
    assert "`report` tool" in call("send_message_to_user_async", message="See /a?b=1")
    assert [
        (each.asked.text, each.asked.recommended) for each in repo.order().questions
    ] == [
        ("DB?", "A"),
        ("May I drop **old_invoices**?", None),
    ]


@each_host
def test_a_new_session_gets_the_questions_back(repo, host):
    repo.ask(questions=[{"question": text} for text in ("Seen?", "Unseen?", "Open?")])
    repo.answer(letters="", text="First")
    received(repo.home(), "T0001", [1], 0)
    repo.answer(number=2, letters="", text="Second")
    said = context(fire(repo, event(repo, host, "SessionStart startup")))
    assert all(
        each in said
        for each in (
            "ticketd brief T0001",
            "First",
            "Second",
            "Open?",
            "ticketd wait T0001 Q-3",
        )
    )
    assert [each.delivered for each in repo.order().questions] == [True, True, False]


def test_a_new_tower_learns_what_waits(repo):
    repo.ask()
    assert "T0001 Q-1" in context(
        fire(repo, event(repo, "claude", "SessionStart startup"), TICKETD_ROLE="tower")
    )


@each_host
def test_stopping_with_a_question_open_is_objected_to_once(repo, host):
    stop = event(repo, host, "stop")
    repo.ask()
    assert (
        respond(repo, event(repo, host, f"{KINDS[host]['stop']} stop_hook_active"))
        is None
    )
    assert "ticketd wait T0001 Q-1" in denial(fire(repo, stop))
    assert respond(repo, stop) is None
    repo.answer()
    assert "As the ledger does" in denial(respond(repo, stop))
    repo.ask(questions={"question": "Another?"})
    orders.finish(repo.home(), "T0001", Status.BLOCKED)
    assert respond(repo, stop) is None


@each_host
def test_a_session_that_nothing_can_wake_is_held_until_its_answer(repo, host):
    repo.ask()
    stopping = spawn(repo, event(repo, host, "stop"), "--for 600")
    until(lambda: (repo.root / ".git" / "ticketd" / "seen").exists())
    assert stopping.process.poll() is None
    repo.answer()
    assert "As the ledger does" in denial(stopping.result().json)


def test_under_work_no_hook_waits(repo):
    under_work = {"TICKETD_WORK": "1", "CLAUDE_CODE_ENTRYPOINT": "cli"}
    asking = fire(repo, event(repo, "claude", "question"), "--for 600", **under_work)
    assert "may end its turn" in denial(asking)
    stop = event(repo, "claude", "stop")
    assert fire(repo, stop, "--for 600", **under_work) is None
    assert repo.run("hook Wake", stop, env=under_work).err == ""


def test_the_role_and_order_survive_geminis_strict_environment(repo, monkeypatch):
    home = repo.home(GITHUB_SHA="0" * 40)
    environ = workers.environment(home, locate(home, "T0001"))
    for name in WORKER:
        monkeypatch.delenv(name)
    kept = {key: environ[key] for key in environ if key.startswith("GEMINI_CLI_")}
    reply = fire(repo, event(repo, "gemini", "SessionStart startup"), **kept)
    assert "worker of ticketd order T0001" in context(reply)


@each_host
def test_a_permission_dialog_shows_until_the_worker_moves(repo, host):
    respond(repo, event(repo, host, "tool"))
    assert fire(repo, event(repo, host, "dialog")) is None
    assert "permission" in stall_flags.current(repo.home())["T0001"]
    assert fire(repo, event(repo, host, "tool")) is None
    assert not stall_flags.current(repo.home())


def test_only_the_main_agent_interviews(repo):
    given = event(repo, "claude", "PreToolUse mcp__ticketd__grill_user agent_id")
    assert "main agent" in denial(fire(repo, given, CT_MODE=""))
    assert fire(repo, given | {"agent_id": None}) is None


@pytest.mark.parametrize(
    ("arguments", "stdin", "env"),
    [
        ("", "", {}),
        ("Stop", "[1", {}),
        ("Stop --new-flag", [], {}),
        ("NextYearsEvent", {}, {}),
        ("Stop", {}, {"TICKETD_ORDER": "../T9"}),
        ("Stop", {"cwd": "/no/such/place"}, {}),
        (
            "PreToolUse",
            {"tool_name": "AskUserQuestion", "tool_input": {"questions": [7]}},
            {},
        ),
    ],
)
def test_its_own_failure_never_blocks_the_host(repo, arguments, stdin, env):
    assert repo.run(f"hook {arguments}", stdin, env=env).out == ""


@pytest.mark.parametrize("kind", ["tool", "PreToolUse Bash"])
def test_with_nothing_to_do_it_loads_next_to_nothing(repo, tmp_path, kind):
    repo.git("worktree", "add", "-q", str(tmp_path / "tree"))
    respond(repo, event(repo, "claude", "SessionStart startup"))
    given = event(repo, "claude", kind, cwd=str(tmp_path / "tree" / "workorders"))
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "ticketd",
        "hook",
        given["hook_event_name"],
    ]
    done = subprocess.run(
        command, input=json.dumps(given), capture_output=True, text=True, env=os.environ
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, done.stdout) == (0, "")
    assert "ticketd.agents.hooks.entry" in loaded
    assert not loaded & {
        "click",
        "subprocess",
        "dataclasses",
        "ticketd.agents.hooks.events",
    }
