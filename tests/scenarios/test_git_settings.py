"""No setting of the user's git changes what ticketd reads."""

import os
import shutil
import subprocess

import pytest

from tests.lint.scenes import ORDER, VIOLATIONS, commit
from tests.support import QUESTION, posix_only, program
from ticketd.install import git_hooks

pytestmark = posix_only("git runs hooks through sh")

ODD = """
[color]
    ui = always
    diff = always
    status = always
    branch = always
[column]
    ui = always
[commit]
    cleanup = strip
    verbose = true
    gpgSign = true
[core]
    abbrev = 4
    commentChar = T
    quotePath = true
    pager = false
    editor = false
[diff]
    external = false
    noprefix = true
    mnemonicPrefix = true
    relative = true
    renames = copies
    orderFile = ~/.gitconfig
[format]
    pretty = oneline
[gpg]
    format = ssh
[grep]
    patternType = fixed
[i18n]
    commitEncoding = ISO-8859-1
    logOutputEncoding = UTF-16
[log]
    showSignature = true
    showRoot = false
    decorate = full
    date = relative
    follow = true
    abbrevCommit = true
[safe]
    bareRepository = explicit
[status]
    short = true
    branch = true
    showStash = true
    showUntrackedFiles = no
[user]
    useConfigOnly = true
"""
BAD = VIOLATIONS["placeholder-answer"]
TASK = "tasks/T0001-a.md"


@pytest.fixture
def odd_git(own_machine):
    key = own_machine / "key"
    subprocess.run([program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", key])
    with (own_machine / ".gitconfig").open("a") as file:
        file.write(f"{ODD}    signingKey = {key}\n")


def is_stopped(repo, *args):
    done = subprocess.run(["git", *args], cwd=repo.root, capture_output=True)
    return done.returncode != 0 and b"[placeholder-answer]" in done.stderr


def test_the_round_trip(repo, odd_git):
    repo.config(dir="工單")
    repo.run("init --hosts none")
    repo.run("new 發票")
    repo.run("ask T0001", QUESTION | {"question": "四捨五入？"})
    repo.run("answer T0001 Q-1 A --by user", "照帳本")
    assert "照帳本" in repo.run("wait T0001").out
    assert repo.json("lint") == repo.json("audit") == []
    assert "照帳本" in repo.run("log --json").out
    assert all(each["runs"] for each in repo.json("hooks status"))

    # The numbers that only the history still has stay taken.
    repo.git("rm", "-qr", "工單")
    repo.git("commit", "--no-verify", "-qm", "Clear out")
    shutil.rmtree(repo.home().state_dir)
    assert repo.new() == "T0002"
    repo.ask("T0002")
    repo.answer("T0002")
    assert "D002" in (repo.root / "工單/_decision-log.md").read_text()

    assert "Clear out (ticketd tests)" in repo.run("audit", code=1).out
    repo.write("工單/T0003-a.md", BAD.replace("T0001", "T0003"))
    repo.git("add", "-A")
    assert repo.json("lint --staged", code=1)
    assert is_stopped(repo, "commit", "-m", "x")


def test_a_bare_repository_that_must_be_named_still_checks(repo, odd_git, tmp_path):
    commit(repo, ORDER, path=TASK)
    origin = tmp_path / "origin.git"
    repo.git("clone", "-q", "--bare", ".", str(origin))
    repo.git(f"--git-dir={origin}", "config", "ticketd.dir", "tasks")
    shutil.copy(git_hooks.shipped() / "pre-receive", origin / "hooks")
    repo.config(dir="tasks")
    git_hooks.install(repo.home())
    repo.write(TASK, BAD)
    assert is_stopped(repo, "commit", "-am", "x")
    git_hooks.uninstall(repo.home())
    commit(repo, BAD, path=TASK)
    assert is_stopped(repo, "push", str(origin), "main")
    unnamed = repo.run("audit", code=2, cwd=origin)
    assert "bare repository" in unnamed.err
    assert repo.json("audit", cwd=origin, env={"GIT_DIR": str(origin)}) == []


def test_a_safe_directory_of_another_users_still_checks(repo, monkeypatch):
    repo.config(dir="tasks")
    commit(repo, ORDER, path=TASK)
    git_hooks.install(repo.home())
    repo.git("config", "--global", "safe.directory", str(repo.root))
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    repo.write(TASK, BAD)
    assert is_stopped(repo, "commit", "-am", "x")
    repo.git("commit", "--no-verify", "-qam", "x")
    assert repo.json("audit", code=1)[0]["rule"] == "placeholder-answer"


@pytest.mark.parametrize(
    ("version", "lacks"),
    [
        ("2.30.2", '*" --path-format"*) echo --path-format=absolute; exit;;'),
        (
            "2.34.1",
            '*" --pathspec-file-nul "*) echo "error: unknown option" >&2; exit 129;;',
        ),
    ],
)
def test_a_git_that_is_too_old_is_refused_by_name(repo, tmp_path, version, lacks):
    cases = f'*" version ") echo git version {version}; exit;; {lacks}'
    script = f'#!/bin/sh\ncase " $* " in {cases} esac\nexec {program("git")} "$@"\n'
    repo.write("../bin/git", script)
    (tmp_path / "bin/git").chmod(0o755)
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    refused = repo.run("new Title", code=6, env={"PATH": path})
    assert f"git {version} is too old" in refused.err
    assert repo.git("status", "--porcelain") == ""
