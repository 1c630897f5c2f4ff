"""The command lines that the drivers build."""

import shlex
import tomllib
from pathlib import Path

import pytest

from ticketd.drivers import Job, driver_for
from ticketd.drivers.prompts import TOWER
from ticketd.errors import BadInput
from ticketd.system import words

JOB = Job("T0007", Path("/tree"), Path("/scratch"), brief="The brief")
INPUT = Path("/scratch/input.json")
each_host = pytest.mark.parametrize("host", ["claude", "codex", "gemini"])


def driver(command):
    return driver_for(shlex.split(command))


@each_host
def test_a_prompt_names_the_order_and_holds_none_of_its_text(host):
    launch = driver(f"/opt/bin/{host} --model big").worker(JOB)
    assert launch.argv[0] == f"/opt/bin/{host}"
    assert "--model big" in " ".join(launch.argv)
    assert "ticketd brief T0007" in launch.stdin
    assert JOB.brief not in repr(launch)
    call = driver(host).read_only(TOWER, Path("/a@b/input.json"), "{}", JOB)
    assert "@" not in call.stdin


@pytest.mark.parametrize(
    ("command", "left_out"),
    [
        ("claude -p --permission-mode=auto", "acceptEdits"),
        ("claude --dangerously-skip-permissions", "--permission-mode"),
        ("codex exec -s workspace-write", "danger-full-access"),
        ("codex -c sandbox_mode=read-only", "danger-full-access"),
        ("gemini --approval-mode auto_edit", "yolo"),
    ],
)
def test_the_users_own_flags_win(command, left_out):
    plain = driver(command.split()[0])
    assert left_out in plain.worker(JOB).argv
    assert left_out not in driver(command).worker(JOB).argv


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
        driver(command).read_only(TOWER, INPUT, "{}", JOB)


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
    assert other.read_only(TOWER, INPUT, "{}", JOB).stdin == "{}"


def test_codex_has_no_mcp_server_when_it_may_only_read(tmp_path):
    (tmp_path / "config.toml").write_text('[mcp_servers.mail]\nurl = "http://mail"\n')
    project = {".codex/config.toml": '[mcp_servers.ticketd]\ncommand = "ticketd"\n'}
    job = Job(
        "", Path(), Path(), environ={"CODEX_HOME": str(tmp_path)}, project=project
    )
    tower = driver("codex -c mcp_servers.files.command=files")
    argv = tower.read_only(TOWER, INPUT, "{}", job).argv
    last = [word for word in argv if word.startswith("mcp_servers")][-1]
    servers = tomllib.loads(last)["mcp_servers"]
    enabled = {name: server["enabled"] for name, server in servers.items()}
    assert enabled == {"mail": False, "ticketd": False, "files": False}
    assert "features.plugins=false" in argv


def test_gemini_keeps_the_policies_that_settings_name(own_machine):
    (own_machine / ".gemini").mkdir()
    mine = '{"policyPaths": ["~/mine"]} // A comment'
    (own_machine / ".gemini/settings.json").write_text(mine)
    project = {".gemini/settings.json": '{"policyPaths": ["ours"]}'}
    argv = driver("gemini").worker(Job("T0007", Path(), Path(), project=project)).argv
    given = words.values_of(argv, "--policy")
    assert given[:-1] == ["~/.gemini/policies", "~/mine", "ours"]
