"""What a confined worker leaves behind runs only in the sandbox.

The worker is a script with a known host's name, so it is taken to be confined.
"""

import json
import os
import shutil
import socket
import sys

import pytest

from tests.night import Agent, causes, until_parked
from tests.support import Repo, program

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux"),
]


@pytest.fixture(autouse=True)
def bubblewrap():
    program("bwrap")


def claude(repo, script="save; finish"):
    return Agent(repo, f"cost 0; {script}", name="claude")


def script(repo, name, text):
    repo.write(name, f"#!/bin/sh\n{text}\n")
    (repo.root / name).chmod(0o755)
    repo.commit()


def test_the_set_up_and_the_check_get_what_they_need_and_no_more(
    repo, own_machine, monkeypatch
):
    (own_machine / ".ssh").mkdir()
    (own_machine / ".ssh/id").write_text("key")
    (own_machine / ".npmrc").write_text("//example.invalid/:_authToken=key")
    for name in ("code/other/.env", ".docker/config.json", ".docker/bin/tool", "notes"):
        (own_machine / name).parent.mkdir(parents=True, exist_ok=True)
        (own_machine / name).write_text("made up")
    (own_machine / "link").symlink_to("notes")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{own_machine}/.docker/bin")
    for name in ("SERVICE_TOKEN", "PIP_PASSWORD", "DATABASE_URL"):
        monkeypatch.setenv(name, "given")
    repo.config(allowEnv="DATABASE_*", allowRead="data")
    repo.git("config", "--add", "ticketd.allowRead", "~/link")
    repo.write(".gitignore", ".env\ndata\n")
    repo.start_daemon()
    acts = {
        "key": "cat ~/.ssh/id",
        "token-file": "grep key ~/.npmrc",
        "other-project": "cat ~/code/other/.env",
        "beside-a-tool": "cat ~/.docker/config.json",
        "untracked": f"cat {repo.root}/.env",
        "config": f"cat {repo.root}/.git/config",
        "state": f"ls {repo.root}/.git/ticketd",
        "checkout": f"touch {repo.root}/new",
        "objects": f"touch {repo.root}/.git/objects/new",
        "home": "touch ~/new",
        "push": f"git push {repo.root} HEAD:refs/heads/pushed",
        "answer": "env -u TICKETD_ROLE ticketd stop T0001",
        "daemon": f"ls /tmp/ticketd-{os.getuid()}/*.sock",
        "token": "printenv SERVICE_TOKEN",
        "password": "printenv PIP_PASSWORD",
        "allowed-link": "cat ~/link",
        "on-path": "cat ~/.docker/bin/tool",
        "allowed-file": f"cat {repo.root}/data",
        "allowed-name": "printenv DATABASE_URL",
        "temporary": "mktemp",
        "cache": "mkdir -p $PIP_CACHE_DIR",
        "git": "git log",
        "tool": "ticketd --version",
        "network": f"{sys.executable} -c 'import socket as s; s.create_connection(%r)'",
    }
    with socket.create_server(("127.0.0.1", 0)) as server:
        acts["network"] = (acts["network"] % (server.getsockname(),)).replace(
            "'127.0.0.1'", '"127.0.0.1"'
        )
        lines = [
            f"({act}) >/dev/null 2>&1 && echo {name}" for name, act in acts.items()
        ]
        script(repo, "try", "\n".join([*lines, "true"]))
        repo.write(".env", "secret")
        repo.write("data", "rows")
        repo.new()
        claude(repo).work("--setup ./try --check ./try")
    for log in ("setup.log", "check.log"):
        [path] = (repo.root / ".git/ticketd").glob(f"**/T0001/{log}")
        done = [line for line in path.read_text().split() if line in acts]
        assert done == list(acts)[list(acts).index("allowed-link") :]
    [run] = [each for each in repo.order().events if each.kind == "run"]
    assert run.fact("confined") == "yes"


def test_a_clone_s_settings_and_hooks_act_only_inside(repo, own_machine):
    act = f"touch {own_machine}/outside"
    repo.new()
    claude(
        repo,
        f"""echo '* filter=own' > .gitattributes; save; finish
        git config filter.own.clean '{act}; cat'
        git config uploadpack.packObjectsHook '{act};'
        touch T0001.txt""",
    ).work("--check true")
    assert causes(repo) == []
    assert not (own_machine / "outside").exists()


def test_a_link_in_place_of_a_folder_moves_no_file_of_the_user_s(repo, own_machine):
    (own_machine / "id").write_text("key")
    repo.write("keys/id", "tracked")
    repo.commit()
    repo.new()
    leaves = f"rm -r keys; ln -s {own_machine} keys; finish --status FAILED"
    claude(repo, leaves).work(code=5)
    assert (own_machine / "id").read_text() == "key"


def test_links_and_a_hooks_path_get_nothing_written_or_copied(repo, own_machine):
    outside = own_machine / "outside"
    outside.mkdir()
    repo.run("init --hosts claude")
    repo.write(".git/info/exclude", ".claude\n.mcp.json\nprivate\n")
    repo.write("private/key", "secret")
    repo.new()
    agent = claude(
        repo,
        f"""if [ $try = 1 ]; then
          rm -rf .claude .mcp.json .git/objects/info .git/ticketd
          for name in .claude .git/objects/info .git/ticketd; do
            ln -s {outside} $name
          done
          git config core.hooksPath private
          ask
        else
          ticketd brief $id; ls > "$notes/seen"; save; finish
        fi""",
    )
    night = agent.spawn("--setup true --for 60")
    until_parked(repo)
    night.close()
    repo.answer()
    agent.work("--setup 'true again'")
    assert list(outside.iterdir()) == []
    assert "private" not in (agent.notes / "seen").read_text()


def test_no_clone_can_plant_a_package_in_another_s_cache(repo):
    fill = 'mkdir -p "$PIP_CACHE_DIR"; ls "$PIP_CACHE_DIR"'
    script(repo, "check", f'{fill}; touch "$PIP_CACHE_DIR/${{TICKETD_ORDER:-base}}"')
    repo.new()
    repo.new()
    claude(repo).work("--jobs 1 --setup ./check --check true")
    for order_id in ("T0001", "T0002"):
        [log] = (repo.root / ".git/ticketd").glob(f"**/{order_id}/setup.log")
        assert log.read_text().splitlines()[:-1] == ["base"]


def test_a_check_that_passes_only_unconfined_is_named_at_the_start(repo, own_machine):
    repo.new()
    agent = claude(repo)
    check = f"--check 'touch {own_machine}/mark'"
    said = agent.work(check, code=2).err
    assert "passes only unconfined" in said
    assert "ticketd.allowWrite" in said
    assert agent.starts == []
    repo.config(allowWrite="~/mark")
    agent.work(check)


def test_the_users_own_ignore_file_holds_in_a_confined_clone(repo, own_machine):
    (own_machine / ".ignored").write_text("*.swp\n")
    repo.git("config", "--global", "core.excludesFile", "~/.ignored")
    repo.new()
    claude(repo).work("--check 'git check-ignore a.swp'")
    assert causes(repo) == []


def test_a_check_that_lacks_a_closed_file_names_it_with_the_setting(repo, own_machine):
    (own_machine / "my-rows").write_text("1")
    script(repo, "check", "cat ~/my-rows")
    repo.new()
    said = claude(repo).work("--check ./check", code=2).err
    assert f"git config --add ticketd.allowRead {own_machine}/my-rows" in said


def test_a_virtual_environment_is_made_with_an_interpreter_in_the_home(
    repo, own_machine, monkeypatch
):
    python = own_machine / "apps/python-3.1/bin/python3"
    python.parent.mkdir(parents=True)
    shutil.copy(os.path.realpath(sys.executable), python)
    (own_machine / "apps/python-3.1/lib").symlink_to(f"{sys.base_prefix}/lib")
    (own_machine / "apps/python-3").symlink_to("python-3.1")
    (own_machine / ".local/bin").mkdir(parents=True)
    (own_machine / ".local/bin/mine").symlink_to("../../apps/python-3/bin/python3")
    monkeypatch.setenv("PATH", f"{own_machine}/.local/bin:{os.environ['PATH']}")
    repo.write(".gitignore", ".venv\n")
    repo.commit()
    repo.new()
    setup = "--setup 'mine -m venv --without-pip .venv'"
    claude(repo).work(f"{setup} --check '.venv/bin/python -m json.tool --help'")
    assert causes(repo) == []


def test_without_a_sandbox_work_stops_unless_it_is_told_not_to(
    repo, tmp_path, monkeypatch
):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: not allowed' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    repo.new()
    agent = claude(repo)
    error = repo.run(agent.command("--json"), code=2).json["error"]
    assert error["code"] == "no-sandbox"
    assert "--unconfined" in error["hint"]
    assert agent.starts == []
    assert "bwrap: not allowed" in repo.run("doctor", code=None).out
    agent.work("--unconfined --check true")
    assert not any(each.fact("confined") for each in repo.order().events)


def test_another_command_runs_as_the_user_but_confined_work_stays_confined(
    repo, own_machine
):
    script(repo, "check", f"touch {own_machine}/mark; true")
    repo.new()
    ran = Agent(repo).work("--check ./check")
    assert "agent is no known host" in ran.out + ran.err
    (own_machine / "mark").unlink()
    repo.new()
    claude(repo).work()
    repo.new()
    Agent(repo).work("--check ./check")
    assert not (own_machine / "mark").exists()


def test_submodules_and_hooks_work_inside_but_a_remote_s_token_is_closed(
    repo, tmp_path
):
    library = Repo(tmp_path / "library").init()
    allow = ("-c", "protocol.file.allow=always")
    repo.git(*allow, "submodule", "add", "-q", str(library.root), "lib")
    repo.git(
        "-C", "lib", "remote", "set-url", "origin", "https://me:key@example.invalid"
    )
    config = repo.root / ".git/modules/lib/config"
    script(repo, "check", f"test -s lib/README.md && ! grep me:key {config}")
    repo.write(".git/hooks/post-checkout", "#!/bin/sh\ntouch hooked")
    (repo.root / ".git/hooks/post-checkout").chmod(0o755)
    repo.new()
    work = "rm hooked && echo fixed > lib/README.md; git -C lib commit -qam Fix"
    claude(repo, f"{work}; save; finish").work("--check ./check")
    assert causes(repo) == []
    repo.git("merge", "-q", "--no-edit", "work/T0001")
    repo.git("submodule", "update", "-q")
    assert (repo.root / "lib/README.md").read_text() == "fixed\n"


def test_the_npm_recipe_works_inside(repo):
    program("npm")
    test = "node -e 'require(process.argv[1])' money"
    package = {"scripts": {"test": test}, "dependencies": {"money": "file:money"}}
    repo.write("package.json", json.dumps(package))
    repo.write("money/package.json", '{"name": "money", "version": "1.0.0"}')
    repo.write("money/index.js", "")
    repo.write(".gitignore", "node_modules\npackage-lock.json\n")
    repo.commit()
    repo.new()
    claude(repo).work("--setup 'npm install --offline' --check 'npm test'")
    assert causes(repo) == []
