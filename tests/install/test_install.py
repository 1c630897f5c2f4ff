import json
import os
import subprocess
import tomllib

import pytest

from tests.support import TICKETD
from ticketd.errors import TicketdError
from ticketd.install import install
from ticketd.protocol.tool_names import WORKER_TOOLS

ALL = ["claude", "codex", "gemini"]
OWN_HOOK = {
    "matcher": "Bash",
    "hooks": [{"type": "command", "command": "./guard && ticketd hook Stop"}],
}
OWN_CLAUDE = {
    "hooks": {"Stop": [OWN_HOOK]},
    "permissions": {"allow": ["mcp__ticketd__show"]},
}
OWN = {
    ".claude/settings.json": "\ufeff"
    + json.dumps(OWN_CLAUDE, indent="\t").replace("\n", "\r\n"),
    ".mcp.json": '{ "mcpServers": {"docs": {"command": "docs", "args": ["--名"]}} }',
    ".codex/config.toml": (
        '# Mine\nmodel = "x"  # This\n\n[mcp_servers.docs]\ncommand = "docs"\n\n'
        "[tui]\nquiet = true"
    ),
    ".gemini/settings.json": '{"hooks": {}, "ui": {"theme": "x"}}\n',
    ".claude/skills/mine/SKILL.md": "Mine.\n",
    ".git/hooks/pre-commit": "#!/bin/sh\necho mine\n",
}


def snapshot(repo):
    found = {}
    for path in repo.root.rglob("*"):
        name = path.relative_to(repo.root).as_posix()
        if not name.startswith(".git/") or name.startswith(".git/hooks"):
            found[name] = (path.stat().st_mode, path.is_file() and path.read_bytes())
    return found


def load(repo, name):
    text = (repo.root / name).read_text("utf-8-sig")
    return tomllib.loads(text) if name.endswith(".toml") else json.loads(text)


def init(repo, hosts=ALL, language=None):
    return install.init(repo.home(), hosts, language, dry_run=False)


def uninstall(repo, hosts=None):
    return install.uninstall(repo.home(), hosts, dry_run=False)


@pytest.fixture
def lived_in(repo):
    for name, text in OWN.items():
        repo.write(name, text)
    (repo.root / ".git/hooks/pre-commit").chmod(0o755)
    (repo.root / ".mcp.json").chmod(0o600)
    (repo.root / ".agents").mkdir()
    return repo


def test_a_dry_run_lists_what_init_then_does_and_uninstall_undoes(lived_in):
    repo, before = lived_in, snapshot(lived_in)
    planned = repo.json("init --hosts claude,codex,gemini --dry-run")
    assert snapshot(repo) == before
    assert not repo.home().state_dir.exists()
    assert (
        repo.json("init --hosts claude,codex,gemini")["changes"] == planned["changes"]
    )
    after = snapshot(repo)
    changed = {
        name
        for name, (_, data) in after.items()
        if data and after[name] != before.get(name)
    }
    assert changed <= {
        os.path.relpath(each["path"], repo.root) for each in planned["changes"]
    }
    assert repo.run("init --hosts claude,codex,gemini").out.endswith(
        "Next: ticketd import PLAN.md, and then ticketd work -- claude\n"
    )
    assert repo.json("uninstall --dry-run")["changes"]
    assert snapshot(repo) == after
    repo.run("uninstall")
    assert snapshot(repo) == before


def test_init_adds_to_what_is_there_and_allows_only_a_workers_tools(lived_in):
    init(lived_in)
    claude = load(lived_in, ".claude/settings.json")
    assert claude["hooks"]["Stop"][0] == OWN_HOOK
    assert "ticketd hook Stop" in claude["hooks"]["Stop"][1]["hooks"][0]["command"]
    allowed = [
        each.removeprefix("mcp__ticketd__")
        for each in claude["permissions"]["allow"]
        if "mcp" in each
    ]
    assert sorted(allowed) == sorted(WORKER_TOOLS)
    assert (
        (lived_in.root / ".claude/settings.json")
        .read_bytes()
        .startswith(b'\xef\xbb\xbf{\r\n\t"hooks"')
    )
    assert list(load(lived_in, ".mcp.json")["mcpServers"]) == ["docs", "ticketd"]
    codex = load(lived_in, ".codex/config.toml")
    assert (codex["tui"], list(codex["mcp_servers"]["ticketd"]["tools"])) == (
        {"quiet": True},
        list(WORKER_TOOLS),
    )
    trusted = [
        each
        for each in load(lived_in, ".gemini/settings.json")["mcpServers"].values()
        if each.get("trust")
    ]
    assert [each["args"] for each in trusted] == [
        ["mcp", "--role", "${TICKETD_ROLE:-worker}"]
    ]


@pytest.mark.parametrize("init_again", [False, True])
def test_uninstall_keeps_what_was_changed_in_between(lived_in, init_again):
    repo = lived_in
    init(repo)
    settings = load(repo, ".claude/settings.json")
    settings["hooks"]["SessionStart"][0]["hooks"].append(
        {"type": "command", "command": "greet"}
    )
    repo.write(".claude/settings.json", json.dumps(settings | {"model": "y"}))
    repo.write(
        ".codex/config.toml",
        "# Newer\n" + (repo.root / ".codex/config.toml").read_text(),
    )
    repo.write(".claude/skills/ticketd-worker/SKILL.md", "Ours now.\n")
    if init_again:
        init(repo)
    uninstall(repo)
    assert load(repo, ".claude/settings.json") == {
        "hooks": {
            "Stop": [OWN_HOOK],
            "SessionStart": [{"hooks": [{"type": "command", "command": "greet"}]}],
        },
        "permissions": {"allow": ["mcp__ticketd__show"]},
        "model": "y",
    }
    assert (repo.root / ".codex/config.toml").read_text() == "# Newer\n" + OWN[
        ".codex/config.toml"
    ]
    assert (
        repo.root / ".claude/skills/ticketd-worker/SKILL.md"
    ).read_text() == "Ours now.\n"


def test_a_clone_can_uninstall_and_the_orders_stay(repo, make_repo):
    init(repo)
    repo.new()
    repo.commit()
    clone = make_repo("clone")
    repo.git("clone", "-q", ".", str(clone.root))
    uninstall(clone)
    left = {name for name in snapshot(clone) if not name.startswith(".git")}
    assert left == {"README.md", "workorders", "workorders/T0001-export-invoices.md"}


def test_removing_one_host_leaves_the_skills_that_another_shares(repo):
    init(repo, ["gemini"])
    before = snapshot(repo)
    init(repo, ["codex"])
    uninstall(repo, ["codex"])
    assert snapshot(repo) == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".gemini/settings.json", "{} /* A comment that is left open"),
        (".gemini/settings.json", '{"a": 1, "a": 2}'),
        (".gemini/settings.json", '{"hooks": []}'),
        (".gemini/settings.json", '{"hooks": {"AfterTool": {}}}'),
        (".gemini/settings.json", "[]"),
        (".gemini/settings.json", "{}".encode("utf-16")),
        (".codex/config.toml", "model = "),
        (".codex/config.toml", "mcp_servers = 3"),
    ],
)
def test_settings_that_cannot_be_read_stop_init_before_any_change(repo, name, content):
    repo.write(name, content)
    before = snapshot(repo)
    with pytest.raises(TicketdError, match=name):
        init(repo)
    assert snapshot(repo) == before
    init(repo, ["claude"])
    uninstall(repo)
    assert snapshot(repo) == before


@pytest.mark.parametrize(
    "written",
    [
        'mcp_servers = { docs = { command = "d" } }\n',
        'mcp_servers.docs.command = "d"\n',
    ],
)
def test_codex_servers_may_be_written_in_any_form(repo, written):
    repo.write(".codex/config.toml", written + 'model = "x"\n')
    init(repo, ["codex"])
    config = load(repo, ".codex/config.toml")
    assert (config["model"], list(config["mcp_servers"])) == ("x", ["docs", "ticketd"])


def test_links_are_followed_inside_the_repository_only(repo, tmp_path):
    repo.write(".agents/skills/mine/SKILL.md", "Mine.\n")
    (repo.root / ".claude").mkdir()
    (repo.root / ".claude/skills").symlink_to("../.agents/skills")
    before = snapshot(repo)
    init(repo)
    uninstall(repo)
    assert snapshot(repo) == before
    (tmp_path / "elsewhere.json").write_text("{}")
    (repo.root / ".mcp.json").symlink_to(tmp_path / "elsewhere.json")
    with pytest.raises(TicketdError, match="leads out of the repository"):
        init(repo)
    assert (tmp_path / "elsewhere.json").read_text() == "{}"


def test_the_language_picks_the_folder_unless_there_are_orders(repo, make_repo):
    init(repo, [], "zh-TW")
    repo.new()
    assert (repo.path().parent.name, repo.order().language) == (
        "_ct-workorders",
        "zh-TW",
    )
    other = make_repo("other").init()
    other.new()
    other.write(
        "workorders/_tower-config.yaml",
        "language: en  # Ours\r\nworker_question_timeout: 5",
    )
    init(other, [], "zh-TW")
    assert other.path(other.new()).parent.name == "workorders"
    assert (other.root / "workorders/_tower-config.yaml").read_bytes() == (
        b"language: zh-TW  # Ours\r\nworker_question_timeout: 5"
    )
    assert not other.git("status", "--porcelain")


def test_off_the_path_the_settings_name_the_program_in_full(repo, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    before = snapshot(repo)
    assert "not on PATH" in init(repo).warnings[0]
    assert os.access(
        load(repo, ".mcp.json")["mcpServers"]["ticketd"]["command"], os.X_OK
    )
    assert not init(repo).touched
    repo.home().state_dir.joinpath("init/journal.json").unlink()
    uninstall(repo)
    assert snapshot(repo) == before


def test_an_unknown_host_is_refused(repo):
    assert repo.run("init --hosts claude,cursor --json", code=2).error == "bad-input"


@pytest.mark.parametrize("name", [".claude/skills", ".gemini", "workorders"])
def test_a_file_where_a_folder_is_needed_stops_init_before_any_change(repo, name):
    repo.write(name, "A file.\n")
    before, head = snapshot(repo), repo.head()
    with pytest.raises(TicketdError, match=f"{name} is in the way"):
        init(repo, language="en")
    assert (snapshot(repo), repo.head()) == (before, head)


@pytest.fixture
def dotfiles(repo, own_machine, monkeypatch):
    repo.write(".gitconfig", (own_machine / ".gitconfig").read_bytes())
    repo.write(".claude/settings.json", "{}\n")
    (repo.root / "app").mkdir()
    monkeypatch.setenv("HOME", str(repo.root))
    return repo


@pytest.mark.parametrize("command", ["init --hosts claude", "hooks install"])
def test_a_repository_of_dotfiles_above_is_not_taken_for_the_project(dotfiles, command):
    before = snapshot(dotfiles)
    refused = dotfiles.run(command, code=2, cwd=dotfiles.root / "app")
    assert "home directory" in refused.err
    assert snapshot(dotfiles) == before


@pytest.mark.parametrize(("typed", "code"), [(b"y\n", 0), (b"\n", 2)])
def test_at_a_terminal_init_asks_about_the_home_directory(dotfiles, typed, code):
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    done = subprocess.run(
        [TICKETD, "init", "--hosts", "none"], cwd=dotfiles.root / "app", stdin=terminal
    )
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == code
    assert (dotfiles.root / "workorders").exists() == (code == 0)
