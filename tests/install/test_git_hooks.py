"""The hooks, under the real git."""

import os
import shutil
import socket
import subprocess
import sys

import pytest
import yaml

from tests.lint.scenes import ORDER, PATH, VIOLATIONS, answer, commit, question
from tests.support import PROJECT, program
from ticketd.channel import wire
from ticketd.errors import Refused
from ticketd.install import git_hooks
from ticketd.store import lock
from ticketd.system import address

CLEAN = ORDER + answer(2) + question(3)
BAD = VIOLATIONS["placeholder-answer"]


@pytest.fixture
def repo(repo):
    commit(repo, ORDER)
    return repo


@pytest.fixture
def hooked(repo):
    git_hooks.install(repo.home())
    return repo


def git(repo, *args, cwd=None):
    """Its exit code and all that it printed."""
    done = subprocess.run(
        ["git", *args], cwd=cwd or repo.root, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def stopped(repo, rule, *args, cwd=None):
    head = repo.head()
    code, said = git(repo, *args, cwd=cwd)
    assert "Traceback" not in said, said
    return code != 0 and f"[{rule}]" in said and repo.head() == head


def script(repo, path, text, mode=0o755):
    repo.write(path, text)
    (repo.root / path).chmod(mode)


def snapshot(*folders):
    paths = (
        path for folder in folders for path in folder.rglob("*") if not path.is_dir()
    )
    return {
        path: (
            path.lstat().st_mode,
            path.is_symlink() and os.readlink(path),
            path.read_bytes(),
        )
        for path in paths
    }


def with_origin(repo):
    origin = repo.root.with_name("origin.git")
    repo.git("clone", "-q", "--bare", ".", str(origin))
    repo.git("remote", "add", "origin", str(origin))
    repo.git("fetch", "-q", "origin")
    return origin


WAYS = {
    "staged": ("commit", "-m", "x"),
    "all": ("commit", "-am", "x"),
    "only": ("commit", "--only", "-m", "x", PATH),
    "amend": ("commit", "-a", "--amend", "-m", "x"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.slow
def test_each_way_to_commit_stops_each_violation_and_passes_clean_work(hooked, way):
    def write(text):
        hooked.write(PATH, text)
        if way == "staged":
            hooked.git("add", PATH)

    for rule, text in VIOLATIONS.items():
        write(text)
        assert stopped(hooked, rule, *WAYS[way]), rule
    write(CLEAN)
    assert git(hooked, *WAYS[way])[0] == 0
    assert hooked.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_merge_and_push_stop_each_violation_and_pass_clean_work(hooked):
    with_origin(hooked)
    for rule, text in {**VIOLATIONS, None: CLEAN}.items():
        hooked.git("checkout", "-qB", "side", "main")
        commit(hooked, text)
        hooked.git("checkout", "-q", "main")
        if rule is None:
            break
        assert stopped(hooked, rule, "push", "origin", "side"), rule
        if rule != "answered-in-advance":
            assert stopped(hooked, rule, "merge", "--no-ff", "--no-edit", "side"), rule
            hooked.git("merge", "--abort")
    hooked.git("merge", "--no-ff", "--no-edit", "side")
    hooked.git("tag", "-am", "One", "v1")
    hooked.git("push", "origin", "main", "side", "v1")
    hooked.git("push", "origin", ":side")


def test_a_merge_may_bring_an_answered_question_but_a_forced_push_may_lose_none(hooked):
    with_origin(hooked)
    hooked.git("checkout", "-qb", "side")
    commit(hooked, ORDER + question(3))
    commit(hooked, ORDER + question(3) + answer(3))
    hooked.git("checkout", "-q", "main")
    hooked.git("merge", "--no-ff", "--no-edit", "side")
    hooked.git("push", "origin", "main")
    assert stopped(hooked, "record-deleted", "push", "--force", "origin", "main^:main")


def test_old_errors_unstaged_work_the_lock_and_ct_home_do_not_matter(
    hooked, make_repo, monkeypatch
):
    commit(hooked, BAD)
    hooked.write(PATH, BAD + question(3))
    hooked.git("add", PATH)
    hooked.write(PATH, "---\nunstaged")
    monkeypatch.setenv("CT_HOME", str(make_repo("other").init().root))
    with lock.acquire(hooked.root / ".git/ticketd-locks/write.lock", 0):
        hooked.git("commit", "-m", "x")
    assert (hooked.root / PATH).read_text() == "---\nunstaged"


def test_a_commit_from_a_stale_index_is_stopped(hooked):
    hooked.answer(number=2)
    hooked.git("read-tree", "HEAD^")
    assert stopped(hooked, "stale-index", "commit", "-m", "x")


def test_a_linked_worktree_is_checked_too(hooked, tmp_path):
    hooked.git("worktree", "add", "-q", str(tmp_path / "side"))
    (tmp_path / "side" / PATH).write_text(BAD)
    assert stopped(
        hooked,
        "placeholder-answer",
        "commit",
        "-am",
        "x",
        cwd=tmp_path / "side" / "workorders",
    )


def test_ticketds_own_commits_pass_when_they_run_the_hooks(hooked):
    hooked.config(runHooks="true")
    hooked.ask()
    hooked.answer(number=3)
    assert hooked.order().question(3).answer


def test_a_commit_without_an_order_starts_no_python(hooked, tmp_path):
    script(hooked, ".git/python", f'#!/bin/sh\necho "$@" >> {tmp_path}/started\n')
    hooked.write(".git/ticketd-hooks/python", f"{hooked.root}/.git/python\n")
    hooked.write(".git/ticketd-locks/daemon.lock", "")
    hooked.write("workorders/_tower-state.md", "x")
    hooked.write("docs/PART1.md", "x")
    hooked.commit()
    assert not (tmp_path / "started").exists()
    hooked.write(PATH, CLEAN)
    hooked.commit()
    assert "pre-commit" in (tmp_path / "started").read_text()


@pytest.mark.parametrize("left", ["nothing", "a Python without ticketd"])
def test_commits_work_once_ticketd_is_removed(hooked, monkeypatch, left):
    script(hooked, ".git/python", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    hooked.write(
        ".git/ticketd-hooks/python",
        "/gone\n" if left == "nothing" else f"{hooked.root}/.git/python\n",
    )
    monkeypatch.setenv("PATH", f"{os.path.dirname(program('git'))}:/usr/bin:/bin")
    hooked.write(PATH, BAD)
    code, said = git(hooked, "commit", "-am", "x")
    assert code == 0
    assert "were not checked" in said


@pytest.mark.parametrize("way", ["commit", "merge"])
def test_a_running_daemon_is_told(hooked, way):
    if way == "merge":
        hooked.git("checkout", "-qb", "side")
        commit(hooked, CLEAN)
        hooked.git("checkout", "-q", "main")
    path = address.unix_socket(hooked.root / ".git").path
    path.parent.mkdir(mode=0o700, exist_ok=True)
    hooked.write(".git/ticketd-locks/daemon.lock", "")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        listener.settimeout(60)
        hooked.git("merge", "side") if way == "merge" else commit(hooked, CLEAN)
        connection = listener.accept()[0]
        with connection, connection.makefile("rb") as lines:
            assert wire.decode(lines.readline())["method"] == "changed"


EXISTING = {
    "shell": (
        '#!/usr/bin/env bash\nset -eu\nexec "$(dirname "$0")/helper" "$(basename "$0")"'
    ),
    "no shebang": '"$(dirname "$0")/helper" pre-commit\n',
    "python": (
        f"#!{sys.executable}\nimport os\n"
        "os.system(os.path.dirname(__file__) + '/helper pre-commit')\n"
    ),
    "link": '#!/bin/sh\n"$(dirname "$0")/helper" pre-commit\n',
}


@pytest.mark.parametrize("kind", EXISTING)
def test_an_existing_hook_goes_on_running_and_is_restored(repo, kind):
    folder = repo.root / ".git/hooks"
    script(repo, ".git/hooks/helper", '#!/bin/sh\necho "ran $1"\n')
    script(
        repo,
        ".git/hooks/" + ("target" if kind == "link" else "pre-commit"),
        EXISTING[kind],
        0o750,
    )
    if kind == "link":
        (folder / "pre-commit").symlink_to("target")
    before, home = snapshot(folder), repo.home()
    planned = git_hooks.install(home, dry_run=True)
    assert snapshot(folder) == before
    assert git_hooks.install(home) == planned
    assert git_hooks.install(home) == []
    assert all(each.runs for each in git_hooks.status(home))
    repo.write(PATH, BAD)
    assert stopped(repo, "placeholder-answer", "commit", "-am", "x")
    assert (
        git(repo, "commit", "--only", "--allow-empty", "-m", "x")[1].count(
            "ran pre-commit"
        )
        == 1
    )
    planned = git_hooks.uninstall(home, dry_run=True)
    assert git_hooks.uninstall(home) == planned
    assert snapshot(folder) == before
    assert not (repo.root / ".git/ticketd-hooks").exists()


def test_an_existing_hook_keeps_its_stdin_its_verdict_and_its_off_switch(repo):
    with_origin(repo)
    script(
        repo,
        ".git/hooks/pre-push",
        '#!/bin/sh\nwhile read -r ref rest; do echo "saw $ref for $1"; done\nexit 1\n',
    )
    script(repo, ".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n", 0o644)
    git_hooks.install(repo.home())
    repo.git("commit", "--allow-empty", "-m", "x")
    code, said = git(repo, "push", "origin", "main")
    assert code != 0
    assert said.count("saw ") == said.count("saw refs/heads/main for origin") == 1


def test_a_hook_that_goes_by_its_name_is_left_alone(repo):
    script(
        repo, ".git/hooks/pre-commit", "#!/usr/bin/env ruby\nrun File.basename($0)\n"
    )
    assert [
        each.path.name
        for each in git_hooks.install(repo.home())
        if each.action == "skipped"
    ] == ["pre-commit"]
    assert [each.name for each in git_hooks.status(repo.home()) if not each.runs] == [
        "pre-commit"
    ]


def test_status_follows_hooks_path(hooked):
    hooked.git("config", "core.hooksPath", ".githooks")
    assert all(
        "core.hooksPath" in each["problem"] for each in hooked.json("hooks status")
    )
    assert ".githooks/pre-commit" in hooked.run("hooks install").out
    assert str(hooked.root) not in (hooked.root / ".githooks/pre-commit").read_text()
    hooked.write(PATH, BAD)
    assert stopped(hooked, "placeholder-answer", "commit", "-am", "x")
    (hooked.root / ".githooks/pre-push").chmod(0o644)
    assert [each.name for each in git_hooks.status(hooked.home()) if not each.runs] == [
        "pre-push"
    ]
    hooked.run("hooks uninstall")
    assert not (hooked.root / ".git/hooks/pre-commit").exists()
    assert not (hooked.root / ".githooks").exists()
    assert hooked.git("config", "core.hooksPath") == ".githooks"
    hooked.git("config", "core.hooksPath", os.devnull)
    with pytest.raises(Refused):
        git_hooks.install(hooked.home())


def test_huskys_layout(repo):
    """Husky 9 points git at stubs in .husky/_, which give the file one level up to `sh
    -e`.
    """
    repo.git("config", "core.hooksPath", ".husky/_")
    repo.write(".husky/pre-commit", "echo ran the tests\n")
    git_hooks.install(repo.home())
    assert all("npx husky" in each.problem for each in git_hooks.status(repo.home()))
    for name in git_hooks.NAMES:
        script(repo, f".husky/_/{name}", f'#!/bin/sh\nexec sh -e .husky/{name} "$@"\n')
    assert all(each.runs for each in git_hooks.status(repo.home()))
    assert not any(each.runs for each in git_hooks.status(repo.home(HUSKY="0")))
    repo.write(PATH, BAD)
    assert stopped(repo, "placeholder-answer", "commit", "-am", "x")
    repo.write(PATH, CLEAN)
    assert "ran the tests" in git(repo, "commit", "-am", "x")[1]
    git_hooks.uninstall(repo.home())
    assert (repo.root / ".husky/pre-commit").read_text() == "echo ran the tests\n"


@pytest.mark.slow
def test_the_real_pre_commit_framework(repo):
    """With the manifest's hooks, but the ticketd that is installed here: a test
    downloads nothing.
    """

    def framework(*args):
        return subprocess.run(
            [program("pre-commit"), *args],
            cwd=repo.root,
            capture_output=True,
            text=True,
        )

    manifest = PROJECT / ".pre-commit-hooks.yaml"
    assert framework("validate-manifest", str(manifest)).returncode == 0
    local = [
        each | {"language": "system"} for each in yaml.safe_load(manifest.read_text())
    ]
    commit(
        repo,
        yaml.dump({"repos": [{"repo": "local", "hooks": local}]}),
        path=".pre-commit-config.yaml",
    )
    framework("install")
    repo.git("rm", "-q", PATH)
    assert stopped(repo, "record-deleted", "commit", "-m", "x")
    repo.git("reset", "-q", "--hard")
    repo.write(PATH, CLEAN)
    assert git(repo, "commit", "-am", "x")[1].count("Passed") == 2

    git_hooks.install(repo.home())
    framework("install")
    assert all(each.runs for each in git_hooks.status(repo.home()))
    repo.write(PATH, ORDER)
    assert (
        git(repo, "commit", "-am", "x")[1].count("Nothing was committed") == 2
    )  # Once by each.
    framework("uninstall")
    assert stopped(repo, "record-deleted", "commit", "-am", "x")


def test_pre_receive_audits_a_push_in_quarantine(repo):
    origin = with_origin(repo)
    shutil.copy(git_hooks.shipped() / "pre-receive", origin / "hooks")
    commit(repo, CLEAN)
    repo.git("push", "origin", "main")
    good = repo.head()
    commit(repo, CLEAN.replace(answer(2), ""))
    assert stopped(repo, "record-deleted", "push", "origin", "main")
    assert stopped(repo, "record-deleted", "push", "origin", "main:refs/heads/new")
    assert stopped(repo, "record-deleted", "push", "--force", "origin", f"{good}^:main")
    assert repo.git("ls-remote", "--heads", "origin").split() == [
        good,
        "refs/heads/main",
    ]
    repo.git("-C", str(origin), "config", "ticketd.program", "/gone/ticketd")
    assert "cannot be audited" in git(repo, "push", "origin", "main")[1]
