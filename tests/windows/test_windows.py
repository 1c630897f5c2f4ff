"""What only Windows does: open files, code pages, .cmd files, NUL and access lists."""

import json
import os
import subprocess
import sys
import threading

import pytest
import win32security

from tests.support import QUESTION, TICKETD, until
from ticketd.agents.bat import environment
from ticketd.guardian import guardian
from ticketd.store.orders import locate
from ticketd.system import disk, processes

ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


@pytest.fixture
def repo(make_repo):
    made = make_repo("我的 專案").init()
    made.new("匯出發票")
    return made


@pytest.fixture
def npm_shim(tmp_path, monkeypatch):
    """`agent.cmd`, which hands its arguments on as npm's shims do."""
    folder = tmp_path / "npm global"
    folder.mkdir()
    (folder / "echo.py").write_text(ECHO)
    (folder / "agent").write_text("#!/bin/sh\n")
    (folder / "agent.cmd").write_text(f'@"{sys.executable}" "%~dp0echo.py" %*\n')
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


def test_an_answer_waits_for_a_reader_and_is_refused_whole_if_it_stays(repo):
    repo.ask()
    before, head = repo.text(), repo.head()
    with repo.path().open("rb"):
        refused = repo.json("answer T0001 Q-1 A --by user", code=6)
    assert f"{repo.path().name} is open in another" in refused["error"]["message"]
    assert (repo.text(), repo.head()) == (before, head)
    assert repo.git("status", "--porcelain") == ""

    reader = repo.path().open("rb")

    def close_once_it_is_in_the_way():
        until(lambda: list(repo.root.glob("workorders/*ticketd-tmp")))
        threading.Timer(0.3, reader.close).start()

    threading.Thread(target=close_once_it_is_in_the_way).start()
    repo.answer()
    assert repo.order().questions[0].answer


@pytest.mark.parametrize("code_page", ["cp950", "cp1252"])
def test_text_survives_any_code_page(repo, code_page):
    text = "要四捨五入嗎？ 简体 é ✓"
    repo.write("問 題.json", json.dumps({"question": text}, ensure_ascii=False))
    env = {"PYTHONIOENCODING": code_page}
    source = str(repo.root / "問 題.json")
    ask = ["-C", str(repo.root), "ask", "T0001", "--file", source]
    repo.run(ask, env=env, cwd=repo.root.parent)
    assert text in repo.run("inbox", env=env).out


def test_nul_is_no_terminal(repo):
    repo.ask()
    command = [TICKETD, "answer", "T0001", "Q-1", "A", "--by", "user"]
    done = subprocess.run(
        command, cwd=repo.root, stdin=subprocess.DEVNULL, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert repo.order().questions[0].answer


def test_a_cmd_file_gets_its_arguments_as_text(npm_shim, tmp_path):
    words = ["a b", "x&echo>made", "(a|b)^", 'key="v"', "C:\\dir\\", ""]
    done = subprocess.run(
        processes.runnable(["agent", *words]), cwd=tmp_path, capture_output=True
    )
    assert json.loads(done.stdout) == words
    assert not (tmp_path / "made").exists()
    for word in ("%PATH%", "two\nlines"):
        with pytest.raises(OSError, match="cannot be given"):
            processes.runnable(["agent", word])


def test_run_starts_a_cmd_file_and_a_daemon_that_outlives_it(repo, npm_shim):
    ran = repo.run(["run", "T0001", "--", "agent", "a&b"])
    assert ran.json == ["a&b"]
    assert "unfinished" in ran.err
    home = repo.home()
    assert guardian.of_order(home, locate(home, "T0001")).look().exit_code == 0
    assert repo.json("daemon stop")["stopped"]


def test_the_bat_helper_works_by_its_backslash_path(repo):
    repo.start_daemon()
    repo.ask(questions=QUESTION)
    variables = environment.variables("worker", "T0001")
    environ = os.environ | {name: value for name, value in variables.items() if value}
    script = environ["BAT_HELPER_DIR"] + "\\bat-terminal.mjs"
    command = [environ["BAT_HELPER_NODE"], script, "--answer", f"q-{0:08}-{0:016}"]
    done = subprocess.run(
        processes.runnable([*command, "--notify-id", "other"]),
        cwd=repo.root,
        env=environ,
        input=b"",
        capture_output=True,
    )
    assert (done.returncode, done.stderr.split()[:2]) == (4, [b"answer:", b"NOT_OWNER"])


def test_a_private_file_is_given_no_access_for_all_users(tmp_path):
    disk.write_private(tmp_path / "token", b"secret\n")
    assert (tmp_path / "token").read_bytes() == b"secret\n"
    security = win32security.GetFileSecurity(
        str(tmp_path / "token"), win32security.DACL_SECURITY_INFORMATION
    )
    rules = security.GetSecurityDescriptorDacl()
    allowed = {
        win32security.ConvertSidToStringSid(rules.GetAce(index)[2])
        for index in range(rules.GetAceCount())
    }
    everyone, users, signed_in = "S-1-1-0", "S-1-5-32-545", "S-1-5-11"
    assert allowed
    assert not allowed & {everyone, users, signed_in}
