"""ticketd's hooks beside the real git-lfs, lefthook, husky and pre-commit."""

import subprocess

import pytest

from tests.lint.scenes import ORDER, PATH, VIOLATIONS, commit
from tests.support import program
from ticketd.checks import doctor
from ticketd.install import git_hooks, lefthook

BAD = VIOLATIONS["placeholder-answer"]
LEFTHOOK = """\
pre-commit:
  commands:
    mine:
      run: echo ran their check
pre-push:
  commands:
    mine:
      run: cat
      use_stdin: true
"""
PRE_COMMIT = """\
repos:
- repo: local
  hooks:
  - {id: mine, name: ran their check, entry: "true", language: system}
"""
# The tool's file, its content, and the command that installs its hooks.
MANAGERS = {
    "lefthook": ("lefthook.yml", LEFTHOOK, ["install"]),
    "husky": (".husky/pre-commit", "echo ran their check\n", []),
    "pre-commit": (".pre-commit-config.yaml", PRE_COMMIT, ["install"]),
}


@pytest.fixture
def repo(repo):
    commit(repo, ORDER)
    origin = repo.root.with_name("origin.git")
    repo.git("clone", "-q", "--bare", ".", str(origin))
    repo.git("remote", "add", "origin", origin.as_uri())
    repo.git("fetch", "-q", "origin")
    return repo


def call(repo, name, *args):
    """Whether it succeeded, and all that it printed."""
    done = subprocess.run(
        [program(name), *args], cwd=repo.root, capture_output=True, text=True
    )
    return done.returncode == 0, done.stdout + done.stderr


def problems(repo):
    return {each.problem for each in git_hooks.status(repo.home())} - {None}


def assert_both_work(repo):
    assert not problems(repo)
    repo.write(PATH, BAD)
    passed, said = call(repo, "git", "commit", "-am", "Bad")
    assert (passed, said.count("[placeholder-answer]")) == (False, 1), said
    repo.write(PATH, ORDER)
    repo.write("README.md", repo.head())
    passed, said = call(repo, "git", "commit", "-am", "Good")
    assert passed and "ran their check" in said, said


@pytest.mark.parametrize("first", ["ticketd", "the manager"])
@pytest.mark.parametrize("manager", MANAGERS)
@pytest.mark.slow
def test_both_work_and_go_on_working_when_the_manager_reinstalls(repo, manager, first):
    path, content, arguments = MANAGERS[manager]
    if first == "ticketd":
        git_hooks.install(repo.home())
    commit(repo, content, path=path)
    assert call(repo, manager, *arguments)[0]
    if first == "ticketd" and manager != "pre-commit":
        assert problems(repo)
        assert all(each.endswith("ticketd hooks install") for each in problems(repo))
    if problems(repo):
        git_hooks.install(repo.home())
        repo.git("commit", "--allow-empty", "-am", "Hooks")
    assert_both_work(repo)
    assert call(repo, manager, *arguments)[0]
    assert_both_work(repo)
    assert git_hooks.install(repo.home()) == []

    git_hooks.uninstall(repo.home())
    assert (repo.root / path).read_text() == content
    repo.write(PATH, BAD)
    passed, said = call(repo, "git", "commit", "-am", "Unchecked")
    assert passed and "ran their check" in said, said


@pytest.mark.slow
def test_lefthook_keeps_the_check_after_an_edit_in_a_push_and_in_a_worktree(repo):
    commit(repo, LEFTHOOK, path="lefthook.yml")
    git_hooks.install(repo.home())
    call(repo, "lefthook", "install")
    repo.write("lefthook.yml", "# Edited\n" + (repo.root / "lefthook.yml").read_text())
    repo.commit()
    assert_both_work(repo)
    passed, said = call(repo, "git", "push", "-u", "origin", "main")
    assert passed, said
    repo.git("worktree", "add", "-q", "../side")
    repo.write(f"../side/{PATH}", BAD)
    assert "[placeholder" in call(repo, "git", "-C", "../side", "commit", "-am", "x")[1]
    commit(repo, BAD)
    passed, said = call(repo, "git", "push")
    assert not passed and "[placeholder-answer]" in said


def test_with_an_rc_of_the_users_the_advised_line_lasts(repo):
    commit(repo, "rc: ./.lefthookrc\n" + LEFTHOOK, path="lefthook.yml")
    commit(repo, "export A=1\n", path=".lefthookrc")
    assert git_hooks.install(repo.home())[-1].note.endswith(lefthook.BY_HAND)
    call(repo, "lefthook", "install")
    (problem,) = problems(repo)
    commit(repo, problem.rpartition("install: ")[2] + "\n", path=".lefthookrc")
    call(repo, "lefthook", "install")
    assert_both_work(repo)


@pytest.mark.parametrize(
    "steps",
    ["ticketd lfs", "lfs ticketd", "ticketd lfs uninstall", "older lfs ticketd"],
)
@pytest.mark.slow
def test_a_push_takes_the_large_files_along(repo, steps):
    program("git-lfs")
    repo.git("lfs", "install", "--skip-repo")
    for step in steps.split():
        if step == "ticketd":
            git_hooks.install(repo.home())
        elif step == "uninstall":
            git_hooks.uninstall(repo.home())
        elif step == "older":
            made = "#!/bin/sh\n# Created by ticketd.\n# >>> ticketd\n# <<< ticketd\n"
            repo.write(".git/hooks/pre-push", made)
        else:
            repo.git("lfs", "track", "*.bin")
            repo.write("model.bin", "Large")
            repo.commit()
            assert bool(git_hooks.lfs_fault(repo.home())) == ("older" in steps)
    assert git_hooks.lfs_fault(repo.home()) is None
    repo.git("push", "origin", "main")
    stored = (repo.root.with_name("origin.git") / "lfs/objects").glob("*/*/*")
    assert [each.read_text() for each in stored] == ["Large"]
    commit(repo, BAD)
    assert call(repo, "git", "push", "origin", "main")[0] == ("uninstall" in steps)


def test_doctor_says_what_to_do_when_git_lfs_install_stops(repo):
    program("git-lfs")
    git_hooks.install(repo.home())
    assert "Hook already exists" in call(repo, "git", "lfs", "install")[1]
    repo.git("lfs", "track", "*.bin")
    repo.write("model.bin", "Large")
    repo.commit()
    checks = doctor.repository(repo.home())
    [check] = [each for each in checks if each.subject == "git hooks"]
    assert check.verdict == "ok"
    repo.git(*check.fix.rpartition("run: git ")[2].split())


def test_lines_added_to_ticketds_pre_push_get_the_refs_after_lfs(repo):
    program("git-lfs")
    git_hooks.install(repo.home())
    repo.git("lfs", "install", "--skip-repo")
    repo.git("lfs", "track", "*.bin")
    repo.write("model.bin", "Large")
    repo.commit()
    with (repo.root / ".git/hooks/pre-push").open("a") as hook:
        hook.write('read -r ref rest; echo "saw $ref"\n')
    assert "saw refs/heads/main" in call(repo, "git", "push", "origin", "main")[1]
