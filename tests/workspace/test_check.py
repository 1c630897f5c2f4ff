"""The check vouches for a commit."""

import io
import json
import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.night import Agent, causes, warnings
from ticketd.guardian import transcript

pytestmark = pytest.mark.slow

PYTHON = shlex.quote(sys.executable)


def script(repo, name, text):
    repo.write(name, f"#!/bin/sh\n{text}\n")
    (repo.root / name).chmod(0o755)
    repo.commit()


def test_an_ignored_file_does_not_get_in_and_the_worker_is_told(repo):
    repo.write(".gitignore", "lib/\n")
    script(repo, "check", "[ ! -f app.sh ] || sh app.sh")
    repo.new()
    agent = Agent(
        repo,
        """mkdir -p lib; echo true > lib/money.sh
        [ $try = 1 ] || git add -f lib; save app.sh '. lib/money.sh'; finish""",
    )
    agent.work("--check ./check")
    assert causes(repo) == ["the check exited with 2"]
    assert "which git ignores: lib/money.sh" in agent.brief(attempt=2)


def test_output_reaches_the_brief_and_no_commit(repo):
    script(repo, "check", "[ ! -f bad ] || { echo to''ken-123; exit 1; }")
    repo.new()
    agent = Agent(repo, "if [ $try = 1 ]; then save bad; else rm bad; save; fi; finish")
    agent.work("--check ./check")
    assert "token-123" in agent.brief(attempt=2)
    assert "token-123" not in repo.git("log", "--all", "-p")


def test_a_check_that_changes_tracked_files_has_failed(repo):
    script(repo, "check", "[ ! -f code ] || echo tidy > code")
    repo.new()
    agent = Agent(repo, "[ $try = 1 ] && save code messy || save code tidy; finish")
    agent.work("--check ./check")
    assert causes(repo) == ["the check has changed tracked files: code"]
    assert "    -messy\n    +tidy" in agent.brief(attempt=2)


def test_the_digest_warns_of_an_emptied_check_and_of_deleted_tests(repo):
    repo.write("tests/test_money.py", "def test_rounding(): pass\n")
    script(repo, "check", "true")
    repo.new()
    Agent(repo, "git rm -rq tests; save check '#!/bin/sh'; finish").work(
        "--check ./check"
    )
    assert "edits the check itself: check" in warnings(repo)
    assert "deletes tests: tests/test_money.py" in warnings(repo)


def test_work_says_where_the_check_runs_and_that_the_base_is_behind(repo):
    repo.write("web/index.html", "Hello\n")
    repo.commit()
    repo.git("branch", "upstream")
    repo.git("reset", "-q", "--soft", "HEAD~1")
    repo.git("branch", "--set-upstream-to", "upstream")
    command = Agent(repo).command("--check true")
    said = repo.run(command, cwd=repo.root / "web").err
    assert "run in the project's root, not in web/" in said
    assert "main is 1 behind its upstream" in said


def test_what_the_set_up_starts_lives_until_the_check_ends(repo, tmp_path):
    script(repo, "setup", f"sleep 600 & echo $! > pid; echo $! >> {tmp_path}/pids")
    script(repo, "check", "[ ! -e earlier ] && touch earlier && kill -0 $(cat pid)")
    repo.write(".gitignore", "pid\nearlier\n")
    repo.commit()
    repo.new()
    Agent(repo).work("--setup ./setup --check ./check")
    assert causes(repo) == []
    for pid in (tmp_path / "pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            assert psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE


def test_two_checks_that_need_one_port_both_pass(repo, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    repo.write(
        "check.py",
        f"""import glob, os, socket, sys, time
if not glob.glob("T*.txt"):
    sys.exit()
clash = {str(tmp_path / "clash")!r}
try:
    server = socket.create_server(("127.0.0.1", {port}))
except OSError:
    open(clash, "w")
    raise
while not os.path.exists(clash):
    time.sleep(0.05)
""",
    )
    repo.commit()
    repo.new()
    repo.new("Second")
    agent = Agent(repo)
    agent.work(f'--check "{PYTHON} check.py"')
    assert sorted(agent.starts) == ["T0001", "T0002"]


def test_a_tree_that_has_passed_is_not_checked_again(repo, tmp_path):
    script(repo, "check", f"echo ran >> {tmp_path}/runs")
    repo.new()
    Agent(repo, "finish").work("--check ./check")
    assert (tmp_path / "runs").read_text() == "ran\n"
    assert "no change" in repo.run("digest").out


def test_a_talkative_check_is_written_in_few_steps(tmp_path, monkeypatch):
    writer, steps = transcript.TranscriptWriter(tmp_path / "log"), []
    append = writer._append
    monkeypatch.setattr(writer, "_append", lambda data: steps.append(append(data)))
    writer.copy(io.BytesIO(b"ok\n" * 60_000))
    assert transcript.read(tmp_path / "log")[0] == b"ok\n" * 60_000
    assert len(steps) < 10


def breaks_the_module(repo):
    repo.write("src/money.py", "CENTS = 100\n")
    repo.write(".gitignore", ".venv/\n__pycache__/\n")
    repo.commit()
    repo.new()
    file = "src/money.py"
    return Agent(repo, f"[ $try = 1 ] && save {file} 1/0 || save {file} 1; finish")


def test_a_python_path_into_the_checkout_is_refused_until_there_is_a_set_up(repo):
    agent = breaks_the_module(repo)
    env = {"PYTHONPATH": str(repo.root / "src")}
    check = "--check \"python -c 'import money'\""
    said = repo.run(agent.command(check), env=env, code=2).err
    assert "PYTHONPATH" in said and "--setup" in said
    assert agent.starts == []
    repo.run(agent.command(f"--setup true {check}"), env=env)
    assert causes(repo) == ["the check exited with 1"]


def test_an_editable_install_of_the_checkout_is_refused_until_the_set_up_cures_it(repo):
    script(
        repo,
        "setup",
        "python -m venv --without-pip .venv\n"
        'echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/money.pth"',
    )
    agent = breaks_the_module(repo)
    subprocess.run(["./setup"], cwd=repo.root, check=True)
    env = {"PATH": f"{repo.root}/.venv/bin{os.pathsep}{os.environ['PATH']}"}
    check = "--check \"python -c 'import money'\""
    said = repo.run(agent.command(check), env=env, code=2).err
    assert "editable install" in said and "--setup" in said
    foreseen = repo.run(agent.command(f"--dry-run {check}"), env=env, code=2).err
    assert foreseen in said
    said = repo.run(agent.command(f'--setup "pip install -e ." {check}'), code=2).err
    assert "your own Python environment" in said
    repo.run(agent.command(f"--setup ./setup {check}"), env=env)
    assert causes(repo) == ["the check exited with 1"]


def test_the_checkouts_node_modules_do_not_hide_a_break(repo):
    repo.write("packages/money/index.js", "exports.cents = 100\n")
    repo.write("packages/money/package.json", json.dumps({"name": "money"}))
    repo.write(".gitignore", "node_modules/\n")
    script(repo, "setup", "mkdir -p node_modules; ln -s ../packages/money node_modules")
    subprocess.run(["./setup"], cwd=repo.root, check=True)
    repo.new()
    file = "packages/money/index.js"
    agent = Agent(repo, f"[ $try = 1 ] && save {file} x.y || save {file} 1; finish")
    check = """--check "node -e 'require(\\"money\\")'" """
    said = repo.run(agent.command(f"--setup ./setup {check}")).err
    assert "already" not in said
    assert causes(repo) == ["the check exited with 1"]


def test_a_parents_node_modules_that_leads_to_the_checkout_is_refused(repo, tmp_path):
    (tmp_path / "above/node_modules").mkdir(parents=True)
    (tmp_path / "above/node_modules/money").symlink_to(repo.root)
    repo.config(workspaces=tmp_path / "above")
    repo.new()
    said = Agent(repo).work("--check true", code=2).err
    assert "node_modules" in said and "npm ci" in said


def test_a_key_that_cannot_sign_is_found_at_the_start_and_a_stop_stops(repo, tmp_path):
    repo.new()
    signer = tmp_path / "signer"
    signer.write_text("#!/bin/sh\necho 'the key is locked' >&2; exit 2\n")
    signer.chmod(0o755)
    repo.git("config", "commit.gpgSign", "true")
    repo.git("config", "gpg.program", str(signer))
    agent = Agent(repo)
    assert "git cannot sign a commit" in agent.work(code=2).err
    signer.write_text("#!/bin/sh\nexec sleep 600\n")
    began = time.monotonic()
    assert "its time is up" in agent.work("--for 1", code=4).out
    assert time.monotonic() - began < 19  # The prompt alone would be given 20.
    assert agent.starts == []
