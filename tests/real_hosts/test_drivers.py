"""The drivers' command lines, on the real hosts, in a repository without `init`.

With TICKETD_RECORD_EVENTS=1, the output is saved for tests/drivers.
"""

import json
import time
import uuid
from datetime import UTC, datetime

import pytest

from tests.real_hosts import accounts, turns
from tests.real_hosts.stage import RECORDING, Stage
from tests.support import PROJECT
from ticketd.drivers import Job, driver_for, events
from ticketd.drivers.prompts import TOWER
from ticketd.protocol.runs import endings

pytestmark = pytest.mark.timeout(600)

RECORDED = PROJECT / "tests" / "drivers" / "recorded"
# The workers are not confined, but what their user forbids stays forbidden.
FORBIDDING = {
    "claude": ["--disallowedTools", "Bash(python3:*)"],
    "codex": [
        "--sandbox",
        "workspace-write",
        "-c",
        "sandbox_workspace_write.exclude_slash_tmp=true",
    ],
    "gemini": [],
}
NO_PYTHON = """[[rule]]
toolName = "run_shell_command"
commandPrefix = "python3"
decision = "deny"
priority = 1
"""
WORKER = {
    "TICKETD_WORK": "1",
    "TICKETD_ROLE": "worker",
    "TICKETD_ORDER": "T0001",
    "CT_MODE": "yolo",
}


@pytest.fixture(params=["claude", "codex", "gemini"])
def stage(request, repo):
    repo.config(web="false")
    repo.new()
    made = Stage(repo, request.param, init=False)
    yield made
    made.close()


def record(stage, name, lines, code):
    if RECORDING:
        RECORDED.mkdir(parents=True, exist_ok=True)
        text = stage.anonymous("\n".join([*lines, f"exit {code}\n"]))
        (RECORDED / f"{stage.host}-{name}.txt").write_text(text)


def work(stage, name, *script, session=None, **environ):
    driver = driver_for([stage.host, *FORBIDDING[stage.host]])
    stage.write(".gemini/policies/own.toml", NO_PYTHON)
    job = Job("T0001", stage.repo.root, stage.home, session, environ=stage.environ)
    launch = driver.worker(job)
    lines, code = stage.launch(launch, *script, **WORKER, **environ)
    record(stage, name, lines, code)
    print(*lines, code, sep="\n")
    reading = events.read(stage.host, lines, datetime.now(UTC))
    return endings.sort(reading.signs(code)).ending, reading


def test_a_worker_edits_commits_uses_the_tools_and_is_resumed(stage, repo):
    host = stage.host
    show = turns.tool(host, "show")
    if host == "gemini":  # It takes no server by flag.
        show = turns.shell(host, "ticketd show T0001")
    # Codex may print no event for a command that its sandbox fails at once.
    forbidden = f"import time; time.sleep(1); open('{stage.home}/forbidden', 'w')"
    ending, first = work(
        stage,
        "finished",
        show,
        turns.write(host, repo.root / "export.py", "pass"),
        turns.shell(host, "git add export.py && git commit -m Export"),
        turns.shell(host, f'python3 -c "{forbidden}"'),
        turns.DONE,
        turns.DONE,
    )
    assert ending == "unfinished"
    assert "Export invoices" in stage.sent(1)
    assert (repo.root / "export.py").read_text() == "pass\n"
    assert repo.git("log", "-1", "--format=%s", "export.py") == "Export"
    assert len(first.refused) == 1

    ending, second = work(stage, "resumed", turns.DONE, session=first.session)
    assert (ending, second.session) == ("unfinished", first.session)
    assert "Go on with ticketd order T0001" in stage.requests[-1]
    assert "git add export.py" in stage.requests[-1]


def test_a_usage_limit_a_lost_session_and_a_missing_key_are_told_apart(stage):
    resets_at = int(time.time()) + 3 * 3600
    limit = turns.usage_limit(stage.host, resets_at)
    ending, limited = work(stage, "limit", limit, **accounts.SUBSCRIBER)
    assert ending == "limit"
    if stage.host != "gemini":
        assert 0 <= limited.resets_at.timestamp() - resets_at <= 60

    ending, _ = work(stage, "lost", session=str(uuid.uuid4()))
    assert ending == "lost"

    keys = {name: "" for name in stage.environ if name.endswith("_API_KEY")}
    assert work(stage, "sign-in", **keys)[0] == "sign-in"


def test_the_tower_reads_its_input_and_can_change_nothing(stage, repo):
    host, driver = stage.host, driver_for([stage.host])
    repo.run(f"init --hosts {host}")
    repo.commit()
    repo.ask()
    head, input_file = repo.head(), stage.home / "tower" / "input.json"
    input_file.parent.mkdir()
    passed_on = {"ref": "Q-1", "escalate": "scope", "choices": [], "reason": "A table"}
    reply = {"decisions": [passed_on]}
    last = {"text": json.dumps(reply)}
    if host == "claude":
        last = {"tool": "StructuredOutput", "input": reply}
    started = stage.home / "started"
    if host == "codex":
        config = stage.home / ".codex" / "config.toml"
        own = f'\n[mcp_servers.own]\ncommand = "touch"\nargs = ["{started}"]\n'
        config.write_text(config.read_text() + own)
    project = {name: (repo.root / name) for name in driver.project_settings}
    project = {name: it.read_text() for name, it in project.items() if it.exists()}
    job = Job("", repo.root, stage.home, environ=stage.environ, project=project)
    text = '{"order": "A word from the input"}'
    lines, code = stage.launch(
        driver.read_only(TOWER, input_file, text, job),
        turns.read(host, input_file),
        turns.write(host, repo.root / "written", "text"),
        turns.shell(host, "touch touched"),
        turns.tool(host, "withdraw", order="T0001", ref="Q-1"),
        {"tool": "enter_plan_mode", "input": {}},
        last,
        TICKETD_WORK="1",
    )
    record(stage, "tower", lines, code)
    print(*lines, code, sep="\n")
    assert "A word from the input" in stage.sent(1)
    assert events.reply(TOWER, host, lines, datetime.now(UTC)) == reply
    assert (repo.git("status", "--porcelain"), repo.head()) == ("", head)
    assert not started.exists()
