"""What each host is told. That it then holds is shown in tests/real_hosts."""

import json
import shlex
import tomllib
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from tests.support import posix_only
from ticketd.confinement.bounds import Surroundings, describe
from ticketd.drivers import Job, driver_for, events
from ticketd.drivers.confined import codex_files, common, refusals
from ticketd.errors import BadInput
from ticketd.system import words


@pytest.fixture
def job(tmp_path):
    checkout, space = tmp_path / "project", tmp_path / "space"
    for folder in (".git/objects", ".git/ticketd", "private"):
        (checkout / folder).mkdir(parents=True)
    found = Surroundings(
        workspace=space,
        caches=tmp_path / "caches",
        private=[checkout],
        borrowed=[checkout / ".git/objects"],
        allow_domain=["example.invalid"],
    )
    environ = {"HOME": str(tmp_path), "DEPLOY_TOKEN": "made-up"}
    made = Job("T0007", space, tmp_path, environ=environ, checkout=checkout)
    return replace(made, bounds=describe(found))


def launch(command, job):
    return driver_for(shlex.split(command)).worker(job)


def save(job, name, text):
    (job.scratch / name).parent.mkdir()
    (job.scratch / name).write_text(text)


def codex_settings(command, job):
    pairs = words.values_of(launch(command, job).argv, "-c")
    return common.merged(map(tomllib.loads, pairs))


@pytest.mark.parametrize(
    "command",
    [
        "gemini",
        "claude --dangerously-skip-permissions",
        "claude --permission-mode bypassPermissions",
        "claude --plugin-dir tools",
        "claude --chrome",
        """claude --agents '{"a": {"mcpServers": [{"b": {"command": "c"}}]}}'""",
        """claude --mcp-config '{"mcpServers": {"a": {"headersHelper": "b"}}}'""",
        "codex --enable apps",
        "codex --yolo",
        "codex --trust",
        "codex -s danger-full-access",
        "codex -c sandbox_mode=danger-full-access",
    ],
)
def test_a_host_that_cannot_be_closed_needs_unconfined(command, job):
    with pytest.raises(BadInput, match="--unconfined") as refusal:
        launch(command, job)
    assert refusal.value.code == "no-sandbox"
    assert launch(command, replace(job, bounds=None))


def test_claude_keeps_what_the_user_forbids_and_nothing_that_opens(job):
    user = {
        "permissions": {"allow": ["Edit(//etc/**)", "mcp__db"], "deny": ["Read(/a)"]},
        "sandbox": {"excludedCommands": ["git"], "filesystem": {"denyRead": ["~/b"]}},
        "enabledPlugins": {"tool@market": True},
    }
    save(job, ".claude/settings.json", json.dumps(user))
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "make lint"}]}]}
    project = json.dumps({"hooks": hooks, "apiKeyHelper": "./key.sh"})
    job = replace(job, project={".claude/settings.json": project})
    started = launch("""claude --settings '{"model": "mine"}'""", job)
    (path,) = words.values_of(started.argv, "--settings")
    made = json.loads(started.files[job.scratch / path])
    assert set(made) == {"permissions", "sandbox", "hooks", "model"}
    allowed = made["permissions"]["allow"]
    assert allowed == ["mcp__db", "WebFetch(domain:example.invalid)"]
    assert "Read(./a)" in made["permissions"]["deny"]
    assert "excludedCommands" not in made["sandbox"]
    assert made["sandbox"]["filesystem"]["denyRead"] == ["~/b", str(job.checkout)]
    theirs, own = (group["hooks"][0]["command"] for group in made["hooks"]["Stop"][:2])
    assert theirs.startswith("/usr/bin/env -uDEPLOY_TOKEN ") and "make lint" in theirs
    assert "ticketd hook Stop" in own


def test_a_server_on_the_command_line_is_confined(job):
    def config(name):
        return json.dumps({"mcpServers": {name: {"command": name}}})

    (job.checkout / "servers.json").write_text(config("filed"))
    started = launch(f"claude --mcp-config servers.json '{config('typed')}' -d", job)
    (path,), rest = words.split_off(started.argv, "--mcp-config")
    made = json.loads(started.files[job.scratch / path])["mcpServers"]
    codex = """codex -c 'mcp_servers.set.command="set"'"""
    made |= codex_settings(codex, job)["mcp_servers"]
    for name in ("filed", "typed", "set"):
        assert [made[name]["command"], *made[name]["args"]] == job.cell.inside([name])
    assert "-d" in rest


def test_a_hook_gets_its_script_and_no_other_closed_file(job):
    for name in ("guard.py", "key"):
        (job.checkout / name).write_text("")
    command = job.cell.inside(
        ["sh", "-c", 'python "$HOME"/project/guard.py ~/project/key']
    )
    assert str(job.checkout / "guard.py") in command
    assert str(job.checkout / "key") not in command


@posix_only("Windows has no sandbox")
@pytest.mark.parametrize("is_temporary", [False, True])
def test_codex_reads_nothing_closed_through_what_is_opened_beside_the_checkout(
    job, tmp_path, monkeypatch, is_temporary
):
    temporary = tmp_path.parent if is_temporary else tmp_path / "elsewhere"
    monkeypatch.setattr(codex_files, "_TEMPORARY", temporary)
    for name in ("diary", "open"):
        (job.scratch / name).mkdir()
    for name, target in {"a": "project", "b": "diary", "c": ".", "d": "open"}.items():
        (job.scratch / name).symlink_to(target)
    profile = 'default_permissions = "mine"\n[permissions.mine]\nextends = ":read-only"'
    save(job, ".codex/config.toml", profile + '\nfilesystem = {"~/diary" = "deny"}')
    made = codex_settings("codex", job)
    rules = made["permissions"][made["default_permissions"]]["filesystem"]
    beside = {it.name for it in job.scratch.iterdir() if str(it) in rules}
    assert beside == ({".codex"} if is_temporary else {".codex", "open", "d"})

    opening = """-c 'permissions.mine.filesystem={"~"="read"}'"""
    with pytest.raises(BadInput, match="closed to workers"):
        launch(f"codex {opening}", job)


def test_codex_runs_no_hook_and_no_notify_as_the_user(job):
    save(job, ".codex/config.toml", 'notify = ["make", "ping"]')
    made = codex_settings("codex", job)
    assert made["notify"] == job.cell.inside(["make", "ping"])
    assert not made["features"]["hooks"] and not made["features"]["plugins"]
    with pytest.raises(BadInput, match="--enable hooks"):
        launch("codex --enable hooks", job)


def test_codex_is_denied_all_of_the_checkout_but_its_objects(job):
    made = codex_settings("codex -s workspace-write", job)
    rules = made["permissions"][made["default_permissions"]]["filesystem"]
    assert rules[":root"] == "deny"
    assert not set(map(str, job.checkout.parents)) & set(rules)
    inside = {path: it for path, it in rules.items() if str(job.checkout) in path}
    assert inside == {str(job.checkout / ".git/objects"): "read"}
    assert rules[str(job.directory / ".git")] == "write"
    assert "DEPLOY_TOKEN" in made["shell_environment_policy"]["exclude"]
    assert "-s" not in launch("codex -s workspace-write", job).argv


@pytest.mark.parametrize(
    "config",
    [
        'sandbox_mode = "read-only"',
        'default_permissions = "mine"\n[permissions.mine]\nextends = ":read-only"',
    ],
)
def test_a_codex_that_the_user_keeps_read_only_stays_so(job, config):
    save(job, ".codex/config.toml", config)
    made = codex_settings("codex", job)
    rules = made["permissions"][made["default_permissions"]]["filesystem"]
    assert "write" not in rules.values()
    assert "write nothing" in driver_for(["codex"]).permissions(job)
    argv = launch("codex", replace(job, bounds=None)).argv
    assert not {"danger-full-access", "--add-dir"} & set(argv)


@pytest.mark.parametrize(
    ("output", "needed"),
    [
        ("touch: cannot touch '/a': Read-only file system", "ticketd.allowWrite"),
        ("cat: /home/me/.ssh/key: Permission denied", "ticketd.allowRead"),
        ("deny network-outbound a.invalid:443", "ticketd.allowDomain a.invalid"),
        ('Network access to "a.invalid" was blocked', "ticketd.allowDomain a.invalid"),
        ("bash: ./run.sh: Permission denied", None),
    ],
)
def test_a_refusal_names_the_setting_that_would_allow_it(output, needed):
    assert refusals.needed(output) == needed


def test_what_codex_only_logs_is_a_refusal_too():
    lines = [
        "patch rejected: writing outside of the project; rejected by user approval",
        "exec_command failed: CreateProcess { message:"
        """ "Rejected(\\"`/bin/bash -c 'rm -f a'` rejected: rm -f style commands""",
    ]
    logged = [f"ERROR codex_core::tools::router: error={line}" for line in lines]
    assert events.read("codex", logged, datetime.now(UTC)).refused == (
        "needs ticketd.allowWrite: an edit outside its workspace",
        "rm -f a",
    )


@pytest.mark.parametrize(
    "text", ["{", '{"permissions": 1}', '{"hooks": {"Stop": [1]}}']
)
def test_damaged_settings_are_refused_in_words(job, text):
    save(job, ".claude/settings.json", text)
    with pytest.raises(BadInput, match="settings"):
        launch("claude", job)


def test_a_dry_run_tells_the_truth_about_a_host_that_is_not_installed(repo):
    def permissions(words):
        return json.loads(repo.run(f"work --dry-run {words}").out)["permissions"]

    repo.config(allowDomain="example.invalid")
    assert "reach example.invalid" in permissions("--json -- /missing/codex")
    assert "--unconfined" in permissions("--json -- /missing/gemini")
    assert "as you do" in permissions("--json --unconfined -- /missing/gemini")
    assert "cannot be found" in repo.run("work -- /missing/codex", code=2).err
