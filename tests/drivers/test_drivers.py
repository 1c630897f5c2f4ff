"""The files in recorded/ come from the real hosts: see tests/real_hosts."""

import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ticketd.drivers import Ending, Job, driver_for
from ticketd.drivers.prompts import TOWER
from ticketd.errors import BadInput

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
JOB = Job("T0007", Path("/tree"), Path("/scratch"), brief="The brief")
INPUT = Path("/scratch/input.json")
each_host = pytest.mark.parametrize("host", ["claude", "codex", "gemini"])


def recorded(host, name):
    path = Path(__file__).with_name("recorded") / f"{host}-{name}.txt"
    *lines, last = path.read_text("utf-8").splitlines()
    return lines, int(last.removeprefix("exit "))


def read(host, name):
    return driver_for([host]).read(*recorded(host, name), NOW)


def driver(command):
    return driver_for(shlex.split(command))


@each_host
@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("finished", Ending.FINISHED),
        ("limit", Ending.LIMIT),
        ("lost", Ending.SESSION_LOST),
        ("sign-in", Ending.SIGN_IN),
    ],
)
def test_each_ending_is_told_from_the_others(host, name, ending):
    reading = read(host, name)
    assert reading.ending == ending
    assert bool(reading.detail) == (ending != Ending.FINISHED)


@each_host
def test_a_run_gives_its_session_last_action_cost_and_refusals(host):
    first, second = read(host, "finished"), read(host, "resumed")
    assert first.session and first.session == second.session
    assert "python3 -c" in first.action
    (refused,) = first.refused
    assert ("git commit" if host == "codex" else "python3 -c") in refused
    if driver_for([host]).reports_cost:
        assert 0 < first.cost_usd < second.cost_usd
    else:
        assert first.cost_usd is None


@each_host
def test_a_run_can_be_followed_line_by_line(host):
    lines, code = recorded(host, "finished")
    reading = None
    for line in lines:
        reading = driver_for([host]).read([line], None, NOW, reading)
    assert driver_for([host]).read([], code, NOW, reading) == read(host, "finished")


@each_host
def test_a_run_that_is_cut_off_has_crashed_and_keeps_its_session(host):
    lines, _ = recorded(host, "finished")
    cut = [*lines[:-1], lines[-1][:30], '{"type": "assistant"}', "\x1b[31mKilled\x07"]
    reading = driver_for([host]).read(cut, 137, NOW)
    assert (reading.ending, reading.detail) == (Ending.CRASHED, "exit code 137: Killed")
    assert reading.session == read(host, "finished").session


def test_a_limit_has_its_reset_time_where_the_host_names_one():
    assert read("claude", "limit").resets_at > NOW
    assert read("gemini", "limit").resets_at is None
    failed = '{"type": "turn.failed", "error": {"message": "usage limit. %s"}}'
    for words, expected in [
        ("Try again at 12:27 PM.", f"{NOW.astimezone():%Y-%m-%d} 12:28"),
        ("Or try again at Mar 3rd, 2026 1:05 AM.", "2026-03-03 01:06"),
    ]:
        reading = driver("codex").read([failed % words], 1, NOW)
        assert f"{reading.resets_at:%Y-%m-%d %H:%M}" == expected


@each_host
def test_the_towers_json_is_found_and_prose_is_not_taken_for_it(host):
    (decision,) = driver(host).reply(TOWER, recorded(host, "tower")[0], NOW)[
        "decisions"
    ]
    assert decision["escalate"] == "scope"
    assert driver(host).reply(TOWER, recorded(host, "finished")[0], NOW) is None


@each_host
def test_a_prompt_names_the_order_and_holds_none_of_its_text(host):
    launch = driver(f"/opt/bin/{host} --model big").worker(JOB)
    assert launch.argv[0] == f"/opt/bin/{host}"
    assert "--model big" in " ".join(launch.argv)
    assert "ticketd brief T0007" in launch.stdin
    assert JOB.brief not in repr(launch)
    assert "@" not in driver(host).read_only(TOWER, Path("/a@b/input.json"), "{}").stdin


@pytest.mark.parametrize(
    ("command", "left_out"),
    [
        ("claude -p --permission-mode=auto", "acceptEdits"),
        ("claude --dangerously-skip-permissions", "--permission-mode"),
        ("codex exec -s danger-full-access", "workspace-write"),
        ("codex -c sandbox_mode=read-only", "workspace-write"),
        ("gemini --yolo", "auto_edit"),
    ],
)
def test_the_users_own_flags_win(command, left_out):
    plain = driver(command.split()[0])
    assert left_out in plain.worker(JOB).argv
    assert left_out not in driver(command).worker(JOB).argv
    assert driver(command).permissions() != plain.permissions()


def test_codex_commits_only_without_its_sandbox():
    assert not driver("codex").can_commit
    assert driver("codex --sandbox=danger-full-access").can_commit


@pytest.mark.parametrize(
    "command", ["claude --verbose Go", "claude -c", "codex exec Go", "gemini -p Go"]
)
def test_a_prompt_or_session_of_the_users_is_refused(command):
    with pytest.raises(BadInput, match="cannot have"):
        driver(command).worker(JOB)


@pytest.mark.parametrize(
    "command", ["claude --allowedTools Bash", "codex -s workspace-write", "gemini -y"]
)
def test_the_tower_takes_no_wider_permissions(command):
    with pytest.raises(BadInput, match="may only read"):
        driver(command).read_only(TOWER, INPUT, "{}")


@pytest.mark.parametrize(
    ("command", "gets_a_prompt"),
    [
        ("claude", True),
        ("claude --add-dir a b --model opus", True),
        ("claude --model opus Go", False),
        ("claude --continue", False),
        ("claude -p", False),
        ("codex -m big --search", True),
        ("codex resume --last", False),
        ("gemini -y", True),
        ("gemini -i Go", False),
        ("aider", False),
    ],
)
def test_a_terminal_session_gets_a_prompt_only_if_it_has_none(command, gets_a_prompt):
    argv = driver(command).interactive("Start", [])
    assert (argv[-1] == "Start") == gets_a_prompt


def test_any_other_command_gets_its_input_on_stdin():
    other = driver("./agent.sh --fast")
    assert other.needs_brief and not other.reports_cost
    assert other.worker(JOB).argv == ["./agent.sh", "--fast"]
    assert other.worker(JOB).stdin == JOB.brief
    assert other.read_only(TOWER, INPUT, "{}").stdin == "{}"
    assert other.read(["no such table", ""], 1, NOW).detail.endswith("1: no such table")
    printed = ["Here:", "```json", '{ "decisions": [', "]}", "```"]
    assert other.reply(TOWER, printed, NOW) == {"decisions": []}
